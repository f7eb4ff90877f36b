#include "widgets/inspector/code_lookup.h"

#include "engine/script/unfinished_code.h"
#include "widgets/common/plain_text.h"
#include <QSet>

// The tracer has a function called emit, which Qt defines away.
#pragma push_macro("emit")
#undef emit
#include "engine/function/library.h"
#pragma pop_macro("emit")

namespace millrace {

namespace {

/// The types whose methods are offered after a value, since its type is not known from the text.
constexpr std::array methodOwners = {"Tensor", "Dataset", "RaggedTensor", "SparseTensor", "str", "dict", "list"};

QString bareParameter(const QString& parameter) { return parameter.section('=', 0, 0).section(':', 0, 0).trimmed(); }

QStringList parameterList(const std::vector<std::string_view>& parameters) {
  QStringList list;
  for (const std::string_view parameter : parameters) {
    list << toQString(parameter).simplified();
  }
  return list;
}

/// With `isShared`, only those of the top level.
QList<CodeName> namesBoundIn(const QString& code, bool isShared) {
  const std::string text = code.toStdString();
  QList<CodeName> names;
  for (const BoundName& bound : boundNamesOf(text)) {
    if (isShared && !bound.isTopLevel) {
      continue;
    }
    CodeName name{toQString(bound.name), std::nullopt, toQString(bound.source)};
    if (bound.kind == BoundName::Kind::Function) {
      name.parameters = parameterList(bound.parameters);
      name.help = isShared ? "From the definitions." : "Defined here.";
    } else if (bound.source.empty()) {
      name.help = bound.kind == BoundName::Kind::Parameter ? "A parameter." : "A local name.";
    }
    names << name;
  }
  return names;
}

/// The library's spelling of a dotted name, after the imports.
std::string libraryPath(const QString& dotted, const QString& sources) {
  const std::string text = sources.toStdString();
  QStringList parts = dotted.split('.');
  for (const BoundName& bound : boundNamesOf(text)) {
    if (bound.kind == BoundName::Kind::Imported && toQString(bound.name) == parts.front()) {
      parts = toQString(bound.importPath).split('.', Qt::SkipEmptyParts) + parts.mid(1);
      break;
    }
  }
  if (!parts.isEmpty()) {
    parts.front().replace("tensorflow", "tf").replace("numpy", "np");
  }
  return parts.join('.').toStdString();
}

QList<CodeName> libraryMembers(const std::string& path, bool areMethods) {
  QList<CodeName> names;
  for (const std::string& member : library().membersOf(path)) {
    const std::string full = path.empty() ? member : fmt::format("{}.{}", path, member);
    CodeName name{toQString(member), std::nullopt,
                  library().findConstant(full) != nullptr ? "A constant." : "A module."};
    if (const FunctionDescriptor* function = library().findFunction(full)) {
      name.help = toQString(areMethods ? fmt::format("Of a {}. {}", path, function->help) : function->help);
      if (!function->isProperty) {
        name.parameters = parameterList(parametersOfSignature(function->signature)).mid(areMethods ? 1 : 0);
      }
    } else if (path.empty() && member != "tf" && library().isModule(full)) {
      continue;
    }
    if (!member.starts_with('_')) {
      names << name;
    }
  }
  return names;
}

/// Every name that could stand in place of the last part of `dotted`.
QList<CodeName> siblingsOf(const QString& dotted, const QString& code, const QString& definitions) {
  if (!dotted.contains('.')) {
    return namesBoundIn(code, false) + namesBoundIn(definitions, true) + libraryMembers("", false);
  }
  const std::string path = libraryPath(dotted.section('.', 0, -2), definitions + '\n' + code);
  if (!path.empty() && library().isModule(path)) {
    return libraryMembers(path, false);
  }
  QList<CodeName> methods;
  if (!path.starts_with("tf.")) {
    for (const char* owner : methodOwners) {
      methods << libraryMembers(owner, true);
    }
  }
  return methods;
}

std::optional<CodeName> lookUpDotted(const QString& dotted, const QString& code, const QString& definitions) {
  const QString last = dotted.section('.', -1);
  for (const CodeName& name : siblingsOf(dotted, code, definitions)) {
    if (name.name == last) {
      return name;
    }
  }
  return std::nullopt;
}

std::optional<QString> dottedNameBefore(const QString& code, qsizetype position) {
  const std::string before = code.left(position).toStdString();
  const auto dotted = dottedNameAtEnd(before);
  return dotted ? std::optional(toQString(*dotted)) : std::nullopt;
}

} // namespace

Completions completionsAt(const QString& code, qsizetype position, const QString& definitions) {
  const std::optional<QString> typed = dottedNameBefore(code, position);
  if (!typed) {
    return {};
  }
  const QString& dotted = *typed;
  QList<CodeName> candidates = siblingsOf(dotted, code, definitions);
  if (const auto call = dotted.contains('.') ? std::nullopt : openCallAt(code, position, definitions)) {
    for (const QString& parameter : *call->function.parameters) {
      if (!parameter.startsWith('*')) {
        candidates.append(
            {bareParameter(parameter) + '=', std::nullopt, "An argument of " + call->function.name + ": " + parameter});
      }
    }
  }
  Completions result{dotted.section('.', -1), {}};
  QList<CodeName> containing;
  QSet<QString> seen;
  for (const CodeName& candidate : candidates) {
    if (seen.contains(candidate.name)) {
      continue;
    }
    seen << candidate.name;
    if (candidate.name == result.prefix) {
      result.names.prepend(candidate);
    } else if (candidate.name.startsWith(result.prefix)) {
      result.names << candidate;
    } else if (dotted.contains('.') && candidate.name.contains(result.prefix, Qt::CaseInsensitive)) {
      containing << candidate;
    }
  }
  result.names << containing;
  return result;
}

std::optional<CodeName> nameEndingAt(const QString& code, qsizetype position, const QString& definitions) {
  const std::optional<QString> dotted = dottedNameBefore(code, position);
  return dotted ? lookUpDotted(*dotted, code, definitions) : std::nullopt;
}

std::optional<OpenCall> openCallAt(const QString& code, qsizetype position, const QString& definitions) {
  const std::string before = code.left(position).toStdString();
  const std::optional<UnclosedCall> call = unclosedCallAtEnd(before);
  if (!call) {
    return std::nullopt;
  }
  const std::optional<CodeName> function = lookUpDotted(toQString(call->callee), code, definitions);
  if (!function || !function->parameters) {
    return std::nullopt;
  }
  const QString named = toQString(call->keyword);
  for (qsizetype i = 0; i < function->parameters->size(); ++i) {
    const QString parameter = bareParameter(function->parameters->at(i));
    if (named.isEmpty() ? std::cmp_equal(i, call->argument) || parameter.startsWith('*') : parameter == named) {
      return OpenCall{*function, i};
    }
  }
  return OpenCall{*function};
}

} // namespace millrace

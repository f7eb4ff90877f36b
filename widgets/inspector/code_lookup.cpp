#include "widgets/inspector/code_lookup.h"

#include "widgets/common/plain_text.h"
#include <QRegularExpression>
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

/// The text with each string and comment overwritten by quotes. One that is still open leaves a backquote at the end.
QString withoutLiterals(QString text) {
  static const QRegularExpression literal(
      R"re(("""|''')(?s:.*?)(?:\1|(\z))|(["'])(?:\\.|(?!\3)[^\\\n])*+(?:\3|(\\?\z))?|#.*+(\z)?)re");
  const QString original = text;
  for (const QRegularExpressionMatch& match : literal.globalMatch(original)) {
    text.replace(match.capturedStart(), match.capturedLength(), QString(match.capturedLength(), '"'));
    if (match.hasCaptured(2) || match.hasCaptured(4) || match.hasCaptured(5)) {
      text.back() = '`';
    }
  }
  return text;
}

QString trailingName(const QString& text) {
  qsizetype start = text.size();
  while (start > 0 && (text[start - 1].isLetterOrNumber() || text[start - 1] == '_' || text[start - 1] == '.')) {
    --start;
  }
  return text.mid(start);
}

/// Splits at the commas outside brackets.
QStringList listedItems(const QString& text) {
  QStringList items{QString()};
  int depth = 0;
  for (const QChar c : text) {
    depth += QStringView(u"([{").contains(c) ? 1 : QStringView(u")]}").contains(c) ? -1 : 0;
    if (c == ',' && depth == 0) {
      items << QString();
    } else {
      items.back() += c;
    }
  }
  for (QString& item : items) {
    item = item.simplified();
  }
  return items;
}

QStringList parametersIn(const QString& signature) {
  QStringList parameters = listedItems(signature);
  parameters.removeAll(QString());
  return parameters;
}

QString bareParameter(const QString& parameter) { return parameter.section('=', 0, 0).section(':', 0, 0).trimmed(); }

/// With `isShared`, only those of the top level.
QList<CodeName> namesBoundIn(const QString& code, bool isShared) {
  static const QRegularExpression binding(
      R"(^( *)def +(\w+) *\(((?:[^()]|\([^()]*\))*)\)|^( *)(\w[\w, ]*?) *=(?!=)(.*)|\blambda ([\w, ]+):|\bfor ([\w, ]+?) in\b)"
      R"(|^(?:from \S+ )?import (?:\S+ as )?(\w+))",
      QRegularExpression::MultilineOption);
  QList<CodeName> names;
  const auto addAll = [&](const QString& list, const QString& help) {
    for (const QString& item : parametersIn(list)) {
      names.append({bareParameter(item).remove('*'), std::nullopt, help});
    }
  };
  const QString plain = withoutLiterals(code);
  for (const QRegularExpressionMatch& match : binding.globalMatch(plain)) {
    const auto original = [&](int group) { return code.mid(match.capturedStart(group), match.capturedLength(group)); };
    if (isShared && match.capturedLength(1) + match.capturedLength(4) > 0) {
      continue;
    }
    if (match.hasCaptured(2)) {
      names.append(
          {match.captured(2), parametersIn(original(3)), isShared ? "From the definitions." : "Defined here."});
      addAll(isShared ? QString() : match.captured(3), "A parameter.");
    } else if (match.hasCaptured(5)) {
      addAll(match.captured(5), original(0).trimmed());
    } else if (match.hasCaptured(9)) {
      addAll(match.captured(9), original(0));
    } else if (!isShared) {
      addAll(match.captured(7) + match.captured(8), "A local name.");
    }
  }
  return names;
}

/// The library's spelling of a dotted name, after the imports.
std::string libraryPath(const QString& dotted, const QString& sources) {
  static const QRegularExpression import(R"(^(?:from (\S+) )?import ([\w.]+)(?: as (\w+))?)",
                                         QRegularExpression::MultilineOption);
  QStringList parts = dotted.split('.');
  for (const QRegularExpressionMatch& match : import.globalMatch(sources)) {
    if (match.captured(match.hasCaptured(3) ? 3 : 2) == parts.front()) {
      parts = (match.captured(1) + '.' + match.captured(2)).split('.', Qt::SkipEmptyParts) + parts.mid(1);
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
        name.parameters = parametersIn(toQString(function->signature)).mid(areMethods ? 1 : 0);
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

} // namespace

Completions completionsAt(const QString& code, qsizetype position, const QString& definitions) {
  const QString before = withoutLiterals(code.left(position));
  const QString dotted = trailingName(before);
  if (before.endsWith('`') || (!dotted.isEmpty() && dotted.front().isDigit())) {
    return {};
  }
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
  const QString dotted = trailingName(withoutLiterals(code.left(position)));
  const QString last = dotted.section('.', -1);
  for (const CodeName& name : siblingsOf(dotted, code, definitions)) {
    if (name.name == last) {
      return name;
    }
  }
  return std::nullopt;
}

std::optional<OpenCall> openCallAt(const QString& code, qsizetype position, const QString& definitions) {
  const QString before = withoutLiterals(code.left(position));
  qsizetype open = before.size() - 1;
  for (int depth = 0; open >= 0 && (depth > 0 || before[open] != '('); --open) {
    depth += QStringView(u")]}").contains(before[open])                ? 1
             : depth > 0 && QStringView(u"([{").contains(before[open]) ? -1
                                                                       : 0;
  }
  const auto function = open > 0 ? nameEndingAt(code, open, definitions) : std::nullopt;
  if (!function || !function->parameters || before.left(open).endsWith("def " + function->name)) {
    return std::nullopt;
  }
  static const QRegularExpression keyword(R"(^(\w+) ?=(?!=))");
  const QStringList written = listedItems(before.mid(open + 1));
  const QString named = keyword.match(written.back()).captured(1);
  for (qsizetype i = 0; i < function->parameters->size(); ++i) {
    const QString parameter = bareParameter(function->parameters->at(i));
    if (named.isEmpty() ? i == written.size() - 1 || parameter.startsWith('*') : parameter == named) {
      return OpenCall{*function, i};
    }
  }
  return OpenCall{*function};
}

} // namespace millrace

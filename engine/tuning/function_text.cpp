#include "engine/tuning/function_text.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/runtime/op_names.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

using NodeKind = Syntax::Kind;

/// What the functions of some stages say, counted.
struct Wording {
  explicit Wording(const std::vector<const proto::Stage*>& stages) {
    for (const proto::Stage* stage : stages) {
      for (const proto::Argument& argument : stage->arguments()) {
        const ParsedSource source("argument", argument.source());
        const bool isFunction =
            (stage->op() == ops::map || stage->op() == ops::filter) && argument.name() == functionArgumentOf(*stage);
        for (const Syntax& statement : source.root.children) {
          noteNumbers(statement, isFunction ? numbers : settings);
          if (isFunction && texts_.emplace(source.source.textOf(statement.span)).second) {
            noteWords(statement);
          }
        }
      }
    }
  }

  std::map<std::string, int> names;
  /// Loops and conditions that depend on a name.
  int decisions = 0;
  int shapeReads = 0;
  std::set<std::int64_t> numbers;
  std::set<std::int64_t> settings;

private:
  static void noteNumbers(const Syntax& code, std::set<std::int64_t>& found) {
    visitSyntax(code, [&](const Syntax& node) {
      if (const auto* number = node.constant.get<std::int64_t>(); number != nullptr && node.is(NodeKind::Constant)) {
        found.insert(*number);
      }
      return !node.is(NodeKind::Keyword) || !isAmong(node.text, "axis axes perm");
    });
  }

  void noteWords(const Syntax& code) {
    std::set<const Syntax*> outer;
    for (const Syntax* name : freeNames(code)) {
      if (name->text != "tf" && !isPythonBuiltin(name->text)) {
        outer.insert(name);
        ++names[name->text];
      }
    }
    visitSyntax(code, [&](const Syntax& node) {
      const bool decides =
          node.is(NodeKind::If) || node.is(NodeKind::Conditional) || node.is(NodeKind::While) || node.is(NodeKind::For);
      decisions += decides && std::ranges::any_of(freeNames(node[node.is(NodeKind::For) ? 1 : 0]),
                                                  [&](const Syntax* name) { return outer.contains(name); })
                       ? 1
                       : 0;
      shapeReads +=
          (node.is(NodeKind::Attribute) || node.is(NodeKind::Name)) && isAmong(node.text, "shape get_shape size len")
              ? 1
              : 0;
      return true;
    });
  }

  std::set<std::string> texts_;
};

/// A `def` that ends its source, and whose statements each begin a line.
class PlainDef {
public:
  explicit PlainDef(const std::string& source) : source_("function", source) {
    const std::vector<Syntax>& all = source_.root.children;
    if (all.empty() || !all.back().is(NodeKind::Function) || !all.back()[2].children.empty() ||
        !std::ranges::all_of(body(), [&](const Syntax& statement) { return trimmed(marginOf(statement)).empty(); })) {
      unsupported("it is no plain def");
    }
  }

  const std::string& text() const { return source_.source.text(); }
  std::string_view textOf(const Syntax& part) const { return source_.source.textOf(part.span); }
  const Syntax& node() const { return source_.root.children.back(); }
  const std::vector<Syntax>& body() const { return node()[1].children; }
  std::size_t lineStartOf(const Syntax& part) const { return text().rfind('\n', part.span.begin) + 1; }
  std::size_t lineEndOf(const Syntax& part) const {
    return std::min(text().find('\n', part.span.end - 1), text().size() - 1) + 1;
  }
  std::string marginOf(const Syntax& part) const {
    return text().substr(lineStartOf(part), part.span.begin - lineStartOf(part));
  }

  /// In order of their first mention, its parameters and the variables of its first `count` statements.
  std::vector<std::string> variables(std::size_t count) const {
    std::vector<std::string> names;
    for (const Syntax& parameter : node()[0].children) {
      names.push_back(parameter.text.substr(std::min(parameter.text.find_first_not_of('*'), parameter.text.size())));
    }
    for (const Syntax& statement : std::span(body()).first(count)) {
      std::ranges::copy_if(boundNames(statement), std::back_inserter(names),
                           [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
    }
    return names;
  }

private:
  ParsedSource source_;
};

/// What the statements need of a variable: nothing, all of it, or a dict of the items that they name.
std::string neededPartOf(const std::string& name, std::span<const Syntax> statements, const PlainDef& definition) {
  std::set<std::string> items;
  bool needsAll = false;
  for (const Syntax& statement : statements) {
    const bool replaces =
        statement.is(NodeKind::Assign) && statement[1].is(NodeKind::Name) && statement[1].text == name;
    visitSyntax(replaces ? statement[0] : statement, [&](const Syntax& node) {
      const bool isItem = node.is(NodeKind::Subscript) && node[0].is(NodeKind::Name) && node[0].text == name &&
                          node[1].is(NodeKind::Constant) && node[1].constant.as<Text>() != nullptr;
      if (isItem) {
        items.insert(fmt::format("{}: {}", definition.textOf(node[1]), definition.textOf(node)));
      }
      needsAll = needsAll || (node.is(NodeKind::Name) && node.text == name);
      return !isItem;
    });
    needsAll = needsAll || (!replaces && changedNames(statement).contains(name));
    if (replaces) {
      break;
    }
  }
  return needsAll ? name : items.empty() ? "" : "{" + joined({items.begin(), items.end()}) + "}";
}

} // namespace

std::string preludeOf(const std::vector<const proto::Stage*>& stages) {
  std::vector<std::string> statements;
  for (const proto::Stage* stage : stages) {
    const proto::Argument* argument = findArgument(*stage, functionArgumentOf(*stage));
    const ParsedSource source("function", argument != nullptr ? argument->source() : "");
    for (std::size_t i = 0; i + 1 < source.root.children.size(); ++i) {
      const std::string text = std::string(trimmed(source.source.textOf(source.root[i].span))) + "\n";
      if (std::ranges::count(statements, text) == 0) {
        statements.push_back(text);
      }
    }
  }
  return statements.empty() ? "" : joined(statements, "") + "\n";
}

void requireNoSpeltValues(const std::vector<const proto::Stage*>& before, const std::vector<const proto::Stage*>& after,
                          const std::string& addedDefinitions, bool readsShapes) {
  const Wording was(before);
  Wording is(after);
  const ParsedSource added("definitions", addedDefinitions);
  for (const Syntax* name : freeNames(added.root)) {
    ++is.names[name->text];
  }
  for (const auto& [name, count] : was.names) {
    if (is.names[name] < count) {
      unsupported("the new function would spell out today's value of {}", name);
    }
  }
  for (const std::int64_t number : is.numbers) {
    if (number > 1 && !was.numbers.contains(number) && !was.settings.contains(number)) {
      unsupported("the new function would spell out the size {}, which may change", number);
    }
  }
  if (is.decisions < was.decisions || (readsShapes && is.shapeReads < was.shapeReads)) {
    unsupported("the new function would fix a condition, a loop or a shape as it is today");
  }
}

std::vector<std::pair<std::string, std::string>> halvesOf(const std::string& source, const std::string& secondPrefix) {
  const PlainDef definition(source);
  const std::span body(definition.body());
  std::vector<std::pair<std::string, std::string>> halves;
  for (std::size_t cut = 1; cut < body.size() && !containsSyntax(body[cut - 1], NodeKind::Return); ++cut) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    std::vector<std::string> variables = definition.variables(cut);
    // What was computed last comes first, as an image does before its label.
    std::ranges::stable_partition(variables,
                                  [&](const std::string& name) { return boundNames(body[cut - 1]).contains(name); });
    for (const std::string& name : variables) {
      if (const std::string part = neededPartOf(name, body.subspan(cut), definition); !part.empty()) {
        names.push_back(name);
        values.push_back(part);
      }
    }
    const std::string& text = definition.text();
    const std::size_t end = definition.lineEndOf(body[cut - 1]);
    halves.emplace(halves.begin(),
                   fmt::format("{}{}return {}", text.substr(0, end), definition.marginOf(body[cut]), joined(values)),
                   fmt::format("{}def {}_{}({}):\n{}", text.substr(0, definition.node().span.begin), secondPrefix,
                               definition.node().text, joined(names), text.substr(text.find_first_not_of('\n', end))));
  }
  return halves;
}

std::optional<std::pair<SourceSpan, std::string>> firstConversionOf(const std::string& source,
                                                                    const std::string& operand) {
  const ParsedSource parsed("function", source);
  const Syntax& function = parsed.root.children.back();
  if (!function.is(NodeKind::Function) || function[0].children.size() != 1) {
    return std::nullopt;
  }
  const Syntax& first = function[1][0];
  if (!first.is(NodeKind::Assign) || first.children.size() != 2 || !first[1].is(NodeKind::Name) ||
      first[1].text != function[0][0].text) {
    return std::nullopt;
  }
  std::string value;
  std::size_t at = parsed.source.text().find('=', first[1].span.end) + 1;
  for (const Syntax* name : freeNames(first[0])) {
    if (name->text == first[1].text) {
      value.append(parsed.source.textOf({nullptr, std::exchange(at, name->span.end), name->span.begin}))
          .append(operand);
    }
  }
  return std::pair(first.span, std::string(trimmed(value.append(parsed.source.textOf({nullptr, at, first.span.end})))));
}

std::string withComputedArguments(const std::string& source, const std::string& parameter,
                                  const std::vector<std::string>& lines, const std::string& value, bool skipsFirst) {
  const ParsedSource parsed("function", source);
  const Syntax& last = parsed.root.children.back();
  const bool isLambda = last.is(NodeKind::Expression) && last[0].is(NodeKind::Function);
  const Syntax& function = isLambda ? last[0] : last;
  const std::string added = parameter + " " + joined(lines, " ");
  std::vector<std::string> names;
  visitSyntax(function, [&](const Syntax& node) {
    const bool isNamed = node.is(NodeKind::Name) || node.is(NodeKind::Parameter);
    if (!function.is(NodeKind::Function) ||
        (isNamed && (node.text == parameter || added.find(" " + node.text + " = ") != std::string::npos))) {
      unsupported("its function cannot be extended");
    }
    return true;
  });
  for (const Syntax& old : function[0].children) {
    if (!isIdentifier(names.emplace_back(old.text)) || !old[0].is(NodeKind::Empty)) {
      unsupported("its function cannot be extended");
    }
  }
  std::optional<PlainDef> definition;
  if (!isLambda) {
    definition.emplace(source);
  }
  const std::string margin = "\n" + (isLambda ? "    " : definition->marginOf(definition->body().front()));
  const std::string& text = parsed.source.text();
  const std::size_t bodyStart = isLambda     ? 0
                                : skipsFirst ? definition->lineEndOf(definition->body().front())
                                             : text.find(":\n", function.span.begin) + 2;
  return fmt::format("{}def {}({}):{}{}{}{} = {}{}", text.substr(0, last.span.begin),
                     isLambda ? "window_at" : function.text, parameter, margin, joined(lines, margin), margin,
                     joined(names), value,
                     isLambda ? margin + "return " + std::string(parsed.source.textOf(function[1].span))
                              : "\n" + text.substr(bodyStart));
}

std::pair<std::string, std::vector<std::string>> withConstantsHoisted(const std::string& source) {
  const PlainDef definition(source);
  std::vector<std::string> varying = definition.variables(definition.body().size());
  const std::vector<const Syntax*> targets = assignmentTargets(definition.node()[1]);
  std::vector<std::string> names;
  std::string before = definition.text().substr(0, definition.node().span.begin);
  std::string rest;
  std::size_t at = before.size();
  for (const Syntax& statement : definition.body()) {
    const bool isFixed =
        statement.is(NodeKind::Assign) && statement.children.size() == 2 && statement[1].is(NodeKind::Name) &&
        definition.textOf(statement[0]).starts_with("tf.") && statement[0].is(NodeKind::Call) &&
        std::ranges::count(targets, statement[1].text, &Syntax::text) == 1 &&
        std::ranges::count(definition.variables(0), statement[1].text) == 0 &&
        std::ranges::none_of(freeNames(statement[0]),
                             [&](const Syntax* name) { return std::ranges::count(varying, name->text) > 0; });
    if (isFixed && definition.textOf(statement).find("random") == std::string::npos) {
      std::erase(varying, names.emplace_back(statement[1].text));
      const std::size_t end = definition.lineEndOf(statement);
      before += replacedAll(definition.text().substr(statement.span.begin, end - statement.span.begin),
                            "\n" + definition.marginOf(statement), "\n");
      rest += definition.text().substr(at, definition.lineStartOf(statement) - at);
      at = end;
    }
  }
  return {before + "\n" + rest + definition.text().substr(at), names};
}

} // namespace millrace

#include "engine/patching/argument_writer.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/script/outside_code.h"
#include "engine/stages/registry.h"
#include "engine/user_code/line_alignment.h"

namespace millrace {

namespace {

constexpr std::string_view settingPrefix = "givenSetting";
constexpr std::string_view settingsMark = "\n# Settings that the program gives.\n";

bool isFunctionArgument(const proto::Stage& stage, const std::string& name) {
  const StageParameter* parameter = stageNamed(stage.op()).findParameter(name);
  return parameter != nullptr && parameter->type == ParameterType::Function;
}

std::string withoutSpaces(std::string_view text) {
  std::string bare(text.substr(std::min(text.find("def "), text.size())));
  std::erase_if(bare, isAsciiSpace);
  return bare;
}

std::string statementText(const ParsedSource& source, const Syntax& statement) {
  return std::string(trimmed(source.source.textOf(statement.span)));
}

/// A function that was written out anew still says what its author said.
std::string withCommentsOf(const std::string& old, const std::string& text) {
  std::string lost;
  for (const std::string& line : linesOf(old)) {
    const std::size_t hash = trimmed(line).starts_with('#') ? line.find('#') : line.find("  # ");
    const bool isDocstring =
        trimmed(line).starts_with(R"(""")") && trimmed(line).ends_with(R"(""")") && trimmed(line).size() > 6;
    const std::string_view said = isDocstring                 ? trimmed(line)
                                  : hash == std::string::npos ? ""
                                                              : trimmed(std::string_view(line).substr(hash));
    lost += text.find(said) == std::string::npos ? fmt::format("    {}\n", said) : "";
  }
  return std::string(text).insert(text.find('\n') + 1, lost);
}

} // namespace

Document withNamedSettings(Document document, const ProgramText& program) {
  std::string definitions;
  for (proto::Stage& stage : *document.mutable_stages()) {
    const CallSite* site = program.findSite(stage.id());
    if (site == nullptr ||
        !isAmong(stage.op(), "map batch padded_batch window bucket_by_sequence_length from_tensor_slices") ||
        std::ranges::count(site->call->children, Syntax::Kind::Starred, &Syntax::kind) > 0) {
      continue;
    }
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      const Syntax* given = site->argument(stage, argument.name());
      if (given != nullptr && !isFunctionArgument(stage, argument.name()) &&
          site->file->textOf(*given) != argument.source() && argument.source().find('\n') == std::string::npos &&
          argument.source() != "None") {
        const std::string name = fmt::format("{}{}", settingPrefix, std::ranges::count(definitions, '\n'));
        definitions += fmt::format("{} = {}\n", name, argument.source());
        argument.set_source(name);
      }
    }
  }
  *document.mutable_definitions() += std::string(settingsMark) + definitions;
  return document;
}

Document withoutNamedSettings(Document document) {
  const std::size_t start = document.definitions().rfind(settingsMark);
  const std::vector<std::string> lines = linesOf(document.definitions().substr(start + settingsMark.size()));
  for (proto::Stage& stage : *document.mutable_stages()) {
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      for (const std::string& line : lines) {
        if (line.starts_with(argument.source() + " = ")) {
          argument.set_source(line.substr(argument.source().size() + 3));
        }
      }
    }
  }
  document.mutable_definitions()->resize(start);
  return document;
}

ArgumentWriter::ArgumentWriter(ProgramText& program, const Document& before, const Document& after,
                               const std::vector<const proto::Stage*>& rewritten)
    : program_(program), before_(before), after_(after) {
  for (const proto::Stage* stage : rewritten) {
    rewrittenSites_.push_back(&program.siteOf(stage->id()));
  }
  for (const proto::Stage& stage : before.stages()) {
    for (const proto::Argument& argument : stage.arguments()) {
      const ParsedSource source("function", isFunctionArgument(stage, argument.name()) ? argument.source() : "");
      for (const Syntax& statement : source.root.children) {
        const std::string text = *known_.insert(statementText(source, statement)).first;
        if (!statement.is(Syntax::Kind::Function) || std::ranges::count(rewritten, &stage) == 0) {
          continue;
        }
        const bool isLast = &statement == &source.root.children.back();
        if (std::optional<OwnFunction> own = findOwn(statement.text, text)) {
          const CallSite& site = program.siteOf(stage.id());
          own->stageId = isLast ? stage.id() : "";
          own->reference = site.file->textOf(*site.argument(stage, argument.name()));
          own_.push_back(*own);
        } else if (isLast) {
          unsupported("the function of “{}” is not written out in your files", stage.name());
        }
      }
    }
  }
}

std::optional<ArgumentWriter::OwnFunction> ArgumentWriter::findOwn(const std::string& name, std::string_view text) {
  std::optional<OwnFunction> found;
  for (const UserFile* file : program_.filesMentioning(name)) {
    visitSyntax(file->root(), [&](const Syntax& node) {
      // A copy of the program may lie beside it.
      if (node.is(Syntax::Kind::Function) && node.text == name &&
          withoutSpaces(file->textOf(node)) == withoutSpaces(text) &&
          (!found || file == rewrittenSites_.front()->file)) {
        const Syntax* owner = file->parentOf(*file->parentOf(node));
        found = {file, &node, owner != nullptr && owner->is(Syntax::Kind::Class)};
      }
      return true;
    });
  }
  if (found) {
    found->isExclusive = isUsedOnlyByRewritten(*found);
  }
  return found;
}

bool ArgumentWriter::isUsedOnlyByRewritten(const OwnFunction& function) {
  const std::string& name = function.node->text;
  const Syntax& scope = function.file->scopeOf(*function.node);
  const std::string module = std::filesystem::path(function.file->name()).stem().string();
  bool isExclusive = true;
  for (const UserFile* file : program_.filesMentioning(name)) {
    const bool isHome = file == function.file;
    if (!isHome && (scope.is(Syntax::Kind::Function) || !hasWord(replacedAll(file->code(), ".", " "), module))) {
      continue;
    }
    visitSyntax(isHome ? scope : file->root(), [&](const Syntax& node) {
      const bool isUse = node.text == name &&
                         (node.is(Syntax::Kind::Name) ? !function.isMethod
                                                      : node.is(Syntax::Kind::Attribute) &&
                                                            (function.isMethod || !isHome) && node[0].text != "np");
      isExclusive =
          isExclusive && (!isUse || std::ranges::any_of(rewrittenSites_, [&](const CallSite* site) {
            return site->file == file && site->dot() < node.span.begin && node.span.end <= site->call->span.end;
          }));
      return true;
    });
  }
  return isExclusive;
}

std::string ArgumentWriter::freshName(const std::string& wanted, const UserFile& file) {
  std::string rest = file.code();
  for (const OwnFunction& function : own_) {
    if (function.file == &file && function.isExclusive && function.node->text != wanted) {
      rest = replacedAll(rest, file.textOf(*function.node), "");
    }
  }
  std::string name = wanted;
  for (int number = 2; hasWord(rest, name); ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return renamed_.try_emplace(wanted, name).first->second;
}

std::string ArgumentWriter::inUsersWords(std::string_view text, const CallSite& site) const {
  const std::string words = withWordsReplaced(
      text,
      [&](std::string_view before, const std::string& word, std::string_view after) -> std::optional<std::string> {
        for (const proto::Stage* stage :
             word.starts_with(settingPrefix) ? stagesInOrder(before_) : std::vector<const proto::Stage*>()) {
          if (const auto argument = std::ranges::find(stage->arguments(), word, &proto::Argument::source);
              argument != stage->arguments().end()) {
            const CallSite& origin = program_.siteOf(stage->id());
            if (origin.file != site.file || &origin.file->scopeOf(*origin.call) != &site.file->scopeOf(*site.call)) {
              unsupported("the settings of “{}” are not known in that function", stage->name());
            }
            const Syntax& given = *origin.argument(*stage, argument->name());
            const bool standsAlone =
                (trimmed(before).empty() || trimmed(before).find_last_of("(,=") == trimmed(before).size() - 1) &&
                (after.empty() || after.find_first_of("),") == 0);
            return fmt::format(fmt::runtime(standsAlone || given.kind < Syntax::Kind::Unary ? "{}" : "({})"),
                               origin.file->textOf(given));
          }
        }
        return renamed_.contains(word) ? std::optional(renamed_.at(word)) : std::nullopt;
      });
  const bool hasAlias =
      site.file->code().substr(0, site.call->span.begin).find("\nAUTOTUNE = tf.data.") != std::string::npos;
  return hasAlias && words == "tf.data.AUTOTUNE" ? "AUTOTUNE" : words;
}

void ArgumentWriter::addDefinitions(const CallSite& site) {
  const ParsedSource added("definitions", after_.definitions().substr(before_.definitions().size()));
  for (const Syntax& statement : added.root.children) {
    freshName(statement[1].text, *site.file);
    program_.insertLines(*site.file, site.statement(), inUsersWords(statementText(added, statement), site), false);
  }
}

/// Beside the function that it comes from, where it sees the same names; else before the stage's statement.
void ArgumentWriter::place(const std::string& statement, bool isDef, const CallSite& site) {
  const auto home = std::ranges::find_if(own_, [&](const OwnFunction& function) {
    return !function.stageId.empty() && !function.isMethod &&
           (function.file == site.file || (!isDef && function.isExclusive));
  });
  const UserFile& file = home != own_.end() ? *home->file : *site.file;
  const Syntax& neighbour = home != own_.end() ? *home->node : site.statement();
  const std::string gap(file.parentOf(neighbour) == &file.root() ? 2 : 1, '\n');
  const bool isAfter = isDef && home != own_.end();
  program_.insertLines(file, neighbour,
                       isAfter              ? gap + statement
                       : home != own_.end() ? statement + gap
                       : isDef              ? "\n" + statement + "\n"
                                            : statement,
                       isAfter);
}

std::string ArgumentWriter::writeDef(OwnFunction* original, const Syntax& def, const std::string& text,
                                     const CallSite& site) {
  const auto named = [&](const std::string& name) {
    const std::string body = inUsersWords(text.substr(text.find('(')), site);
    return "def " + name + (original != nullptr ? withCommentsOf(original->file->textOf(*original->node), body) : body);
  };
  if (original != nullptr && original->isExclusive) {
    const UserFile& file = *original->file;
    const std::size_t start = file.code().find("def ", original->node->span.begin);
    const std::size_t end = file.code().find_last_not_of(" \n", original->node->span.end - 1) + 1;
    // The last line's comment lies outside the span.
    const std::string rest(trimmed(std::string_view(file.code()).substr(end, file.lineEnd(end) - end)));
    const bool hasRest = !rest.empty() && text.find(rest) != std::string::npos;
    program_.edit(file, {start, hasRest ? file.lineEnd(end) : end,
                         indented(named(original->node->text), file.marginAt(start).value_or(""))});
    original->isReplaced = true;
    return original->stageId.empty() ? original->node->text : original->reference;
  }
  if (original != nullptr && original->isMethod) {
    unsupported("the method {} is used elsewhere too", def.text);
  }
  const std::string name = freshName(def.text, *site.file);
  place(named(name), true, site);
  return name;
}

std::string ArgumentWriter::writeFunction(const proto::Stage& stage, const proto::Argument& argument,
                                          const CallSite& site) {
  const ParsedSource source("function", argument.source());
  const proto::Stage* old = findDocumentStage(before_, stage.id());
  const proto::Argument* oldArgument = old != nullptr ? findArgument(*old, argument.name()) : nullptr;
  std::string expression;
  for (const Syntax& statement : source.root.children) {
    const std::string text = statementText(source, statement);
    const bool isLast = &statement == &source.root.children.back();
    if (known_.contains(text)) {
      const CallSite* oldSite = oldArgument != nullptr && trimmed(oldArgument->source()).ends_with(text)
                                    ? program_.findSite(stage.id())
                                    : nullptr;
      expression = isLast && oldSite != nullptr ? oldSite->file->textOf(*oldSite->argument(*old, argument.name()))
                   : statement.is(Syntax::Kind::Function) ? statement.text
                                                          : text;
    } else if (statement.is(Syntax::Kind::Function)) {
      const auto original = std::ranges::find_if(own_, [&](const OwnFunction& function) {
        return (isLast && function.stageId == stage.id()) || function.node->text == statement.text;
      });
      expression = writeDef(original != own_.end() ? &*original : nullptr, statement, text, site);
    } else if (statement.is(Syntax::Kind::Assign)) {
      freshName(statement[1].text, *site.file);
      place(inUsersWords(text, site), false, site);
    } else {
      expression = inUsersWords(text, site);
    }
  }
  return expression;
}

std::string ArgumentWriter::textOf(const proto::Stage& stage, const proto::Argument& argument, const CallSite& site) {
  return isFunctionArgument(stage, argument.name()) ? writeFunction(stage, argument, site)
                                                    : inUsersWords(argument.source(), site);
}

void ArgumentWriter::removeUnused() {
  for (const OwnFunction& function : own_) {
    const bool isStillUsed = std::ranges::any_of(after_.stages(), [&](const proto::Stage& stage) {
      return std::ranges::any_of(stage.arguments(), [&](const proto::Argument& argument) {
        return !program_.findSite(stage.id()) && hasWord(argument.source(), function.node->text);
      });
    });
    const auto isKept = [&](const OwnFunction& other) {
      return other.node == function.node && (other.isReplaced || other.stageId.empty());
    };
    if (function.isExclusive && !isStillUsed && std::ranges::none_of(own_, isKept) &&
        function.file == rewrittenSites_.front()->file && function.node->children[2].children.empty()) {
      const std::string& code = function.file->code();
      program_.edit(
          *function.file,
          {function.file->lineStart(function.node->span.begin),
           std::min(code.find_first_not_of('\n', function.file->lineEnd(function.node->span.end - 1)), code.size()),
           ""});
    }
  }
}

} // namespace millrace

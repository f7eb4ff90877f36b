#include "engine/patching/change_writer.h"

#include "engine/core/text.h"
#include "engine/patching/anchored_graphs.h"
#include "engine/patching/argument_writer.h"
#include "engine/patching/patch_safety.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

std::string sourceIn(const proto::Stage& stage, const std::string& name) {
  const proto::Argument* argument = findArgument(stage, name);
  return argument != nullptr ? argument->source() : "";
}

/// Its function, or what it is, changes or goes.
bool isRewritten(const proto::Stage& stage, const Document& after) {
  const proto::Stage* now = findDocumentStage(after, stage.id());
  return now == nullptr || now->op() != stage.op() ||
         std::ranges::any_of(stageNamed(stage.op()).parameters, [&](const StageParameter& parameter) {
           return parameter.type == ParameterType::Function &&
                  sourceIn(stage, parameter.name) != sourceIn(*now, parameter.name);
         });
}

std::vector<const proto::Stage*> rewrittenIn(const Document& before, const Document& after) {
  std::vector<const proto::Stage*> stages = stagesInOrder(before);
  std::erase_if(stages, [&](const proto::Stage* stage) { return !isRewritten(*stage, after); });
  return stages;
}

/// The variable, if the call is all of `variable = other.method(…)`.
std::string variableAssignedBy(const CallSite& site) {
  const Syntax& statement = site.statement();
  return statement.is(Syntax::Kind::Assign) && statement.children.size() == 2 && &statement[0] == site.call &&
                 statement[1].is(Syntax::Kind::Name) && site.isMethod && site.receiver().is(Syntax::Kind::Name) &&
                 site.file->marginAt(statement.span.begin)
             ? statement[1].text
             : "";
}

/// What separates a method from the one before it: nothing, or a line break.
std::string gapBefore(const CallSite& site) {
  const std::optional<std::string> margin = site.isMethod ? site.file->marginAt(site.dot()) : std::nullopt;
  const bool isContinued = margin && site.file->code()[site.file->lineStart(site.dot()) - 2] == '\\';
  return margin ? (isContinued ? " \\\n" : "\n") + *margin : "";
}

class ChangeWriter {
public:
  ChangeWriter(ProgramText& program, const Document& before, const Document& after)
      : program_(program), before_(before), after_(after), graphs_(before, after),
        arguments_(program, before, after, rewrittenIn(before, after)) {}

  void write() {
    if (before_.options().SerializeAsString() != after_.options().SerializeAsString()) {
      unsupported("it changes the dataset's options");
    }
    for (const proto::Stage* stage : stagesInOrder(before_)) {
      if (!graphs_.isAnchor(stage->id()) || isRewritten(*stage, after_)) {
        touch(stage->id());
      }
    }
    if (first_ != nullptr) {
      arguments_.addDefinitions(*first_);
    }
    countBlocks();
    const std::vector<AnchoredGraphs::Chain> chains = graphs_.chains();
    for (const proto::Stage* stage : stagesInOrder(before_)) {
      graphs_.isAnchor(stage->id()) ? editInPlace(*stage) : remove(*stage);
      for (const AnchoredGraphs::Chain& chain : chains) {
        if (chain.from == stage->id() && !chain.stages.empty()) {
          insert(chain, chains);
        }
      }
    }
    arguments_.removeUnused();
    requireUnseenBetween();
  }

private:
  static const Syntax* blockOf(const CallSite& site) { return site.file->parentOf(site.statement()); }

  /// Calls in two blocks need not run together, so a change that is spread over them could be made in part.
  void touch(const std::string& id) {
    const CallSite& site = program_.siteOf(id);
    first_ = first_ != nullptr ? first_ : &site;
    if (blockOf(site) != blockOf(*first_)) {
      unsupported("its stages are built in different functions or branches");
    }
    changed_.insert(id);
  }

  std::vector<TextEdit> argumentEdits(const proto::Stage& old, const proto::Stage& now, const CallSite& at) {
    const CallSite& site = program_.siteOf(old.id());
    const Syntax& last = site.call->children.back();
    bool isEmpty = site.call->children.size() == 1;
    const std::size_t end =
        isEmpty ? site.call->span.end - 1 : site.file->code().find_last_not_of(" \n,", site.call->span.end - 2) + 1;
    std::vector<TextEdit> edits;
    for (const StageParameter& parameter : stageNamed(now.op()).parameters) {
      if (sourceIn(old, parameter.name) == sourceIn(now, parameter.name)) {
        continue;
      }
      const proto::Argument* argument = findArgument(now, parameter.name);
      const std::string text = argument != nullptr ? arguments_.textOf(now, *argument, at) : parameter.defaultText;
      if (const Syntax* given = site.argument(old, parameter.name); given == nullptr) {
        // A comment may follow the last argument.
        const std::size_t place =
            site.file->textOf(*site.call).find('#', last.span.end - site.call->span.begin) == std::string::npos
                ? end
                : last.span.end;
        edits.push_back(
            {place, place, fmt::format("{}{}={}", std::exchange(isEmpty, false) ? "" : ", ", parameter.name, text)});
      } else if (const Syntax& keyword = *site.file->parentOf(*given);
                 argument == nullptr && keyword.is(Syntax::Kind::Keyword) && &keyword > &(*site.call)[1]) {
        edits.push_back({site.file->code().rfind(',', site.file->code().rfind(parameter.name, given->span.begin)),
                         given->span.end, ""});
      } else {
        edits.push_back({given->span.begin, given->span.end, text});
      }
    }
    return edits;
  }

  /// From its dot or, for a source, whole.
  std::string callText(const proto::Stage& stage, const CallSite& at) {
    const proto::Stage* old = findDocumentStage(before_, stage.id());
    if (old != nullptr && old->op() == stage.op()) {
      const CallSite& site = program_.siteOf(stage.id());
      std::vector<TextEdit> edits = argumentEdits(*old, stage, at);
      edits.push_back({0, site.dot(), ""});
      return withEdits(std::string_view(site.file->code()).substr(0, site.call->span.end), edits);
    }
    if (stage.op() == ops::assertCardinality) {
      return ".apply(" + assertion_ + ")";
    }
    const StageDescriptor& descriptor = stageNamed(stage.op());
    std::vector<std::string> given;
    for (const StageParameter& parameter : descriptor.parameters) {
      if (const proto::Argument* argument = findArgument(stage, parameter.name)) {
        const bool isFirst = given.empty() && (parameter.defaultText.empty() || stage.op() == ops::range);
        given.push_back((isFirst ? "" : parameter.name + "=") + arguments_.textOf(stage, *argument, at));
      }
    }
    const std::string margin = at.file->marginAt(at.statement().span.begin).value_or("") + "    ";
    constexpr std::size_t longestInOneLine = 100;
    const bool isLong = joined(given).size() > longestInOneLine;
    return fmt::format("{}.{}({}{})", stage.inputs().empty() ? "tf.data.Dataset" : "", stage.op(),
                       isLong ? "\n" + margin : "", joined(given, isLong ? ",\n" + margin : ", "));
  }

  void editInPlace(const proto::Stage& old) {
    const proto::Stage& now = *findDocumentStage(after_, old.id());
    if (old.op() != now.op()) {
      const CallSite& site = program_.siteOf(old.id());
      program_.edit(*site.file,
                    {site.isMethod ? site.dot() : site.call->span.begin, site.call->span.end, callText(now, site)});
    } else if (std::ranges::any_of(stageNamed(old.op()).parameters, [&](const StageParameter& each) {
                 return sourceIn(old, each.name) != sourceIn(now, each.name);
               })) {
      const CallSite& site = program_.siteOf(old.id());
      for (const TextEdit& edit : argumentEdits(old, now, site)) {
        program_.edit(*site.file, edit);
      }
    }
  }

  void remove(const proto::Stage& stage) {
    const CallSite& site = program_.siteOf(stage.id());
    const std::string& code = site.file->code();
    if (!site.isMethod) {
      unsupported("“{}” is not called on its input", stage.name());
    }
    if (variableAssignedBy(site) == site.file->textOf(site.receiver())) {
      program_.removeStatement(*site.file, site.statement());
      return;
    }
    const std::size_t previous = code.find_last_not_of(" \n\t\\", site.dot() - 1) + 1;
    const bool followsComment = code.find('#', site.receiver().span.end) < site.dot();
    program_.edit(*site.file, {followsComment ? site.dot() : previous, site.call->span.end, ""});
  }

  /// The count that is asserted after blocks is asked of the dataset that goes into them.
  void countBlocks() {
    const bool asserts = std::ranges::any_of(after_.stages(), [&](const proto::Stage& stage) {
      return stage.op() == ops::assertCardinality && findDocumentStage(before_, stage.id()) == nullptr;
    });
    if (!asserts) {
      return;
    }
    if (first_ == nullptr) {
      // The function serves a block as it is.
      const std::vector<AnchoredGraphs::Chain> chains = graphs_.chains();
      first_ = &program_.siteOf(std::ranges::find_if(chains, [](const auto& chain) {
                                  return !chain.stages.empty() && chain.stages.back()->op() == ops::batch;
                                })->end.to);
    }
    const UserFile& file = *first_->file;
    const Syntax& input = first_->receiver();
    std::string name = file.textOf(input);
    if (!input.is(Syntax::Kind::Name)) {
      name = arguments_.freshName("examples", file);
      program_.insertLines(file, first_->statement(), name + " = " + file.textOf(input), false);
      program_.edit(file, {input.span.begin, input.span.end, name});
    }
    assertion_ = arguments_.freshName("keep_length", file);
    program_.insertLines(file, first_->statement(),
                         fmt::format("{} = tf.data.experimental.assert_cardinality(len({}))", assertion_, name), false);
  }

  /// After the call that it starts from or before the one that it leads to, wherever it touches no other dataset.
  void insert(const AnchoredGraphs::Chain& chain, const std::vector<AnchoredGraphs::Chain>& all) {
    const auto isSame = [&](const AnchoredGraphs::Chain& other) { return other.stages == chain.stages; };
    if (&*std::ranges::find_if(all, isSame) != &chain) {
      return;
    }
    const auto usable = [&](const CallSite* site) {
      return site != nullptr && (first_ == nullptr || blockOf(*site) == blockOf(*first_)) ? site : nullptr;
    };
    const auto readers = std::ranges::count_if(all, isSame);
    const CallSite* source = readers == std::ranges::count(all, chain.from, &AnchoredGraphs::Chain::from)
                                 ? usable(program_.findSite(chain.from))
                                 : nullptr;
    const CallSite* reader = readers == 1 && chain.end.slot == 0 ? usable(program_.findSite(chain.end.to)) : nullptr;
    reader = reader != nullptr && reader->isMethod ? reader : nullptr;
    if (source == nullptr && reader == nullptr) {
      program_.siteOf(chain.from);
      unsupported("its stages are built in different functions or branches");
    }
    // The examples are counted just before the first changed statement, so no block may come earlier.
    const bool isBefore =
        source == nullptr || (!assertion_.empty() && reader == first_) ||
        (reader != nullptr && (source->isShared != reader->isShared ? source->isShared : !gapBefore(*reader).empty()));
    const CallSite& site = isBefore ? *reader : *source;
    std::vector<std::string> calls;
    for (const proto::Stage* stage : chain.stages) {
      calls.push_back(callText(*stage, site));
      if (stage->op() == ops::cache && findDocumentStage(before_, stage->id()) == nullptr) {
        requireFixedUnderAnyFlag(program_, after_, stage->id());
      }
    }
    changed_.insert(isBefore ? chain.end.to : chain.from);
    const std::string variable = variableAssignedBy(site);
    if (!variable.empty() && (!isBefore || variable == site.file->textOf(site.receiver()))) {
      const std::string start = fmt::format("{0} = {0}", variable);
      program_.insertLines(*site.file, site.statement(), start + joined(calls, "\n" + start), !isBefore);
    } else if (const std::string gap = gapBefore(site); isBefore) {
      program_.edit(*site.file, {site.dot(), site.dot(), joined(calls, gap) + gap});
    } else {
      program_.edit(*site.file, {site.call->span.end, site.call->span.end, gap + joined(calls, gap)});
    }
  }

  /// From the first edit to the last, the datasets are others than they were.
  void requireUnseenBetween() const {
    const auto leadsTo = [&](const std::string& from, const std::string& to) {
      return std::ranges::count(stagesInOrder(before_, to), from, &proto::Stage::id) > 0;
    };
    for (const proto::Stage& stage : before_.stages()) {
      if (std::ranges::any_of(changed_, [&](const std::string& id) { return leadsTo(id, stage.id()); }) &&
          std::ranges::any_of(changed_,
                              [&](const std::string& id) { return id != stage.id() && leadsTo(stage.id(), id); })) {
        if (blockOf(program_.siteOf(stage.id())) != blockOf(program_.siteOf(*changed_.begin()))) {
          unsupported("its stages are built in different functions or branches");
        }
        requireNoOtherReader(program_, before_, stage);
      }
    }
  }

  ProgramText& program_;
  const Document& before_;
  const Document& after_;
  AnchoredGraphs graphs_;
  ArgumentWriter arguments_;
  /// The first call that moves or is rewritten.
  const CallSite* first_ = nullptr;
  /// The stages of `before` at whose calls the elements change.
  std::set<std::string> changed_;
  std::string assertion_;
};

} // namespace

FileTexts writeChange(ProgramText& program, const Document& before, const Document& after) {
  ChangeWriter(program, before, after).write();
  return program.result();
}

} // namespace millrace

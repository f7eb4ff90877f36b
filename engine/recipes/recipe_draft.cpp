#include "engine/recipes/recipe_draft.h"

#include "engine/audit/inspection.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/proposals.h"
#include <re2/re2.h>

namespace millrace {

ExampleCode::ExampleCode(const Dataset& stage, const std::vector<std::string>& names) {
  ElementSpec spec = stage.spec();
  for (LeafSpec& leaf : spec.leaves) {
    leaf.shape = givesBatches(stage) && leaf.shape.rank() > 0 ? leaf.shape.slice(1) : leaf.shape;
  }
  const Structure& structure = spec.structure;
  if (structure.kind == Structure::Kind::Tuple && !structure.keys.empty()) {
    unsupported("the examples are named tuples; make them plain tuples or dicts first");
  }
  isDict = structure.kind == Structure::Kind::Dict;
  if (structure.kind == Structure::Kind::Leaf) {
    parts.push_back({.code = names.front(), .spec = spec});
  }
  const std::vector<bool> targets = targetsOf(spec);
  for (std::size_t child = 0, leaf = 0; child < structure.children.size();
       leaf += structure.children[child++].leafCount()) {
    parts.push_back({isDict                 ? "row[" + pythonQuoted(structure.keys[child]) + "]"
                     : child < names.size() ? names[child]
                                            : fmt::format("part_{}", child),
                     isDict ? structure.keys[child] : "", spec.child(child), leaf,
                     leaf < targets.size() && targets[leaf]});
  }
}

const NamedPart* ExampleCode::find(const std::function<bool(const NamedPart&)>& test) const {
  const auto found = std::ranges::find_if(parts, test);
  return found != parts.end() ? &*found : nullptr;
}

std::string ExampleCode::function(const std::string& name, const std::string& body, const std::string& result) const {
  std::vector<std::string> names;
  std::ranges::transform(parts, std::back_inserter(names), &NamedPart::code);
  const std::string parameters = isDict ? "row" : joined(names);
  return fmt::format("def {}({}):\n{}{}    return {}", name, parameters, isDict ? "    row = dict(row)\n" : "", body,
                     result.empty() ? parameters : result);
}

RecipeDraft::RecipeDraft(Document original, const std::filesystem::path& baseDirectory, std::stop_token stop)
    : document(std::move(original)), environment_(std::make_shared<Environment>(baseDirectory)),
      stop_(std::move(stop)) {
  replan();
}

void RecipeDraft::replan() {
  plan_ = planDocument(document, *environment_, stop_);
  plan_.requireOutput();
  for (const proto::Output& output : document.other_outputs()) {
    const PlannedStage* last = plan_.findStage(output.stage());
    if (last == nullptr) {
      fail(ErrorCode::FailedPrecondition, "no stage is wired to {}", output.name());
    }
    if (last->problem) {
      throw Error(*last->problem);
    }
  }
}

std::vector<std::string> RecipeDraft::chainOf(int output) const {
  const std::string& first = selectionOf(outputDataset(output))->identity().id;
  std::vector<std::string> ids = {lastOf(output)};
  while (ids.front() != first && findDocumentStage(document, ids.front())->inputs_size() == 1) {
    ids.insert(ids.begin(), findDocumentStage(document, ids.front())->inputs(0));
  }
  return ids;
}

std::int64_t RecipeDraft::scan(const DatasetPtr& dataset, std::int64_t mostRows, const RowVisitor& visit,
                               bool* isWhole) const {
  constexpr double seconds = 20;
  std::int64_t rows = 0;
  const bool hasEnded =
      scanRows(plan_, *environment_, dataset, seconds, mostRows, stop_, [&](const auto& leaves, const Origin& origin) {
        ++rows;
        visit(leaves, origin);
      });
  if (isWhole != nullptr) {
    *isWhole = hasEnded;
  }
  if (rows == 0) {
    fail(ErrorCode::FailedPrecondition, "“{}” gave no example to look at", dataset->identity().name);
  }
  return rows;
}

proto::Stage& RecipeDraft::stage(const std::string& id) { return editableStage(document, id); }

std::string RecipeDraft::freeName(const std::string& wanted) const {
  std::string name = wanted;
  for (int number = 2; RE2::PartialMatch(document.definitions(), R"((?m)^(\w+ )?(\w+, )*)" + name + R"(\b)");
       ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

void RecipeDraft::define(const std::string& statements) {
  document.set_definitions(fmt::format("{}\n\n\n{}\n", trimmed(document.definitions()), statements));
  code += statements + "\n\n\n";
}

std::string RecipeDraft::add(const std::string& input, const std::string& name, const std::string& op,
                             const ArgumentSources& arguments) {
  std::string id = uniqueStageName(document, name);
  proto::Stage& added = *document.add_stages();
  added.set_id(id);
  added.set_name(id);
  added.set_op(op);
  if (!input.empty()) {
    added.add_inputs(input);
  }
  for (const auto& [parameter, source] : arguments) {
    setArgument(document, id, parameter, source);
  }
  return id;
}

std::string RecipeDraft::insert(int output, const std::string& input, const std::string& name, const std::string& op,
                                const ArgumentSources& arguments) {
  const proto::Output end = outputsOf(document).at(output);
  std::string reader = output == 0 ? std::string(trainingJobId) : outputNodeId(end.name());
  for (std::string id = end.stage(); id != input; id = stage(id).inputs(0)) {
    reader = id;
  }
  std::string id = add(input, output == 0 ? name : name + "_" + end.name(), op, arguments);
  connectWire(document, {id, reader, 0});
  return id;
}

std::string RecipeDraft::append(int output, const std::string& name, const std::string& op,
                                const ArgumentSources& arguments) {
  const proto::Stage& last = stage(lastOf(output));
  return insert(output, std::string(last.op() == ops::prefetch ? last.inputs(0) : last.id()), name, op, arguments);
}

std::string RecipeDraft::appendMap(int output, const std::string& name, const std::string& function) {
  return append(output, name, ops::map, {{"map_func", function}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
}

std::string RecipeDraft::lastBeforeBatch(int output) const {
  std::vector<std::string> chain = chainOf(output);
  while (chain.size() > 1 &&
         (givesBatches(*datasetOf(chain.back())) || findDocumentStage(document, chain.back())->op() == ops::prefetch)) {
    chain.pop_back();
  }
  return chain.back();
}

std::string RecipeDraft::addExampleMap(int output, const std::string& name, const std::string& function) {
  std::string id = insert(output, lastBeforeBatch(output), name, ops::map,
                          {{"map_func", function}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
  replan();
  return id;
}

void RecipeDraft::shuffle(std::int64_t count) {
  constexpr std::int64_t largestBuffer = 100'000;
  const DatasetPtr selection = selectionOf(outputDataset());
  for (DatasetPtr later = outputDataset(); later != selection; later = later->inputs().front()) {
    if (reshuffles(*later)) {
      return;
    }
  }
  // Examples are smallest before the maps that decode them.
  std::vector<std::string> chain = chainOf(0);
  const auto single =
      std::ranges::find_if(chain, [&](const std::string& id) { return stage(id).op() == ops::unbatch; });
  const std::int64_t known = selection->cardinality();
  insert(0, single != chain.end() ? *single : chain.front(), "shuffle", ops::shuffle,
         {{"buffer_size", std::to_string(std::clamp<std::int64_t>(std::max(known, count), 1000, largestBuffer))},
          {"seed", "1"}});
  replan();
}

void RecipeDraft::batch(std::int64_t size, std::int64_t count) {
  for (int output = 0; output < outputCount(); ++output) {
    if (!givesBatches(*outputDataset(output))) {
      if (output == 0) {
        shuffle(count);
      }
      append(output, "batch", ops::batch, {{"batch_size", std::to_string(size > 0 ? size : 32)}});
      replan();
    }
  }
}

void RecipeDraft::prefetch() {
  for (int output = 0; output < outputCount(); ++output) {
    if (stage(lastOf(output)).op() != ops::prefetch) {
      append(output, "prefetch", ops::prefetch, {{"buffer_size", "tf.data.AUTOTUNE"}});
    }
  }
}

void offerBatchSize(const RecipeDraft& pipeline, RecipeValues& values) {
  if (!givesBatches(*pipeline.outputDataset())) {
    values.fields.push_back(RecipeField::number("Batch size", 32, 1, 65536));
  }
}

std::string listOfTexts(const std::vector<std::string>& texts, const std::string& margin) {
  constexpr std::size_t longestLine = 72;
  std::vector<std::string> lines(1);
  for (const std::string& text : texts) {
    const std::string item = pythonQuoted(text) + ",";
    std::string& line =
        !lines.back().empty() && lines.back().size() + item.size() > longestLine ? lines.emplace_back() : lines.back();
    line += (line.empty() ? "" : " ") + item;
  }
  return lines.size() == 1 ? "[" + lines[0].substr(0, lines[0].size() - (texts.empty() ? 0 : 1)) + "]"
                           : fmt::format("[\n{0}    {1}\n{0}]", margin, joined(lines, "\n    " + margin));
}

std::string floatText(double value) {
  const std::string text = fmt::format("{:.6g}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

} // namespace millrace

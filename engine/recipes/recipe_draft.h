#pragma once

#include "engine/audit/survey.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/io/input_stream.h"
#include "engine/recipes/recipe.h"
#include "engine/runtime/stage_facts.h"

namespace millrace {

/// A top-level part of an example, as a function's code names it.
struct NamedPart {
  bool isLeaf() const { return spec.structure.kind == Structure::Kind::Leaf; }
  /// -1 unless it is one tensor.
  int rank() const {
    return isLeaf() && spec.leaves[0].kind == LeafSpec::Kind::Tensor ? spec.leaves[0].shape.rank() : -1;
  }
  DType dtype() const { return spec.leaves.empty() ? DType::Variant : spec.leaves[0].dtype; }

  /// A parameter, or an item of the parameter `row`.
  std::string code;
  /// Its key, if the example is a dict.
  std::string key;
  /// For one example, also in a batch.
  ElementSpec spec;
  /// Of its first leaf, among those of the example.
  std::size_t leaf = 0;
  bool isTarget = false;
};

/// The parts of a stage's examples, and the frame of a function that takes and gives them.
struct ExampleCode {
  /// `names` are for the parameters of a tuple; further ones get numbers.
  ExampleCode(const Dataset& stage, const std::vector<std::string>& names);

  /// Null if none passes.
  const NamedPart* find(const std::function<bool(const NamedPart&)>& test) const;
  /// `body` is indented lines, which may assign to the parts. Without a `result` it gives them all.
  std::string function(const std::string& name, const std::string& body, const std::string& result = "") const;

  std::vector<NamedPart> parts;
  bool isDict = false;
};

/// A document under a recipe's hands. Outputs go by their place: 0 is the one that is trained on.
class RecipeDraft {
public:
  /// Fails if an output cannot be built. `replan` does so too.
  RecipeDraft(Document original, const std::filesystem::path& baseDirectory, std::stop_token stop);
  /// Datasets are those of the last plan, so call it after stages have changed.
  void replan();

  int outputCount() const { return 1 + document.other_outputs_size(); }
  std::string lastOf(int output) const { return outputsOf(document).at(output).stage(); }
  const DatasetPtr& datasetOf(const std::string& id) const { return plan_.findStage(id)->dataset; }
  const DatasetPtr& outputDataset(int output = 0) const { return datasetOf(lastOf(output)); }
  /// The stage that decides which examples there are, and then the stages from there to the output.
  std::vector<std::string> chainOf(int output) const;
  /// Reads a few seconds' worth of examples, and gives their number. `isWhole` tells whether they were all.
  std::int64_t scan(const DatasetPtr& dataset, std::int64_t mostRows, const RowVisitor& visit,
                    bool* isWhole = nullptr) const;

  Tensor contentOf(const std::string& path) const { return readWholeFile(*environment_, path); }

  proto::Stage& stage(const std::string& id);
  /// `wanted`, with a number if the definitions use that name.
  std::string freeName(const std::string& wanted) const;
  void define(const std::string& statements);
  /// Unwired unless it has an `input`. Gives its id.
  std::string add(const std::string& input, const std::string& name, const std::string& op,
                  const ArgumentSources& arguments);
  /// At the end of an output, before its last prefetch.
  std::string append(int output, const std::string& name, const std::string& op, const ArgumentSources& arguments = {});
  std::string appendMap(int output, const std::string& name, const std::string& function);
  /// The last stage of the output that gives single examples.
  std::string lastBeforeBatch(int output) const;
  /// A map of single examples: before the batch, if there is one.
  std::string addExampleMap(int output, const std::string& name, const std::string& function);
  /// Mixes the examples that are trained on, of which there are about `count`, unless they are mixed already.
  void shuffle(std::int64_t count);
  /// Shuffles and batches each output that gives single examples.
  void batch(std::int64_t size, std::int64_t count);
  void prefetch();
  /// A split leaves it out of the other outputs.
  void markForTraining(const std::string& id) { stage(id).set_comment(std::string(trainingMark)); }

  static constexpr std::string_view trainingMark = "Only for training.";
  Document document;
  std::string summary;
  std::string code;
  std::vector<std::pair<std::string, std::string>> previews;

private:
  /// Puts the new stage between `input` and its reader on the way to the output.
  std::string insert(int output, const std::string& input, const std::string& name, const std::string& op,
                     const ArgumentSources& arguments);

  std::shared_ptr<Environment> environment_;
  std::stop_token stop_;
  Plan plan_;
};

/// Adds it unless the pipeline gives batches already.
void offerBatchSize(const RecipeDraft& pipeline, RecipeValues& values);
/// Python for a list of texts, in lines that fit a page.
std::string listOfTexts(const std::vector<std::string>& texts, const std::string& margin = "");
/// With a point, and to six digits.
std::string floatText(double value);

} // namespace millrace

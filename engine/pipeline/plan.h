#pragma once

#include "engine/document/document.h"
#include "engine/runtime/dataset.h"
#include <map>

namespace millrace {

/// One of the user's stages, after checking.
struct PlannedStage {
  std::string id;
  std::string name;
  std::string op;
  /// Gives its spec and cardinality, and can be run for a preview. Null if it, or a stage before it, has a problem.
  DatasetPtr dataset;
  /// Why `dataset` is null. The error's stageId says which stage is at fault.
  std::optional<Error> problem;
  /// Where the user's program builds it, such as "data.py:29"; empty if it was drawn.
  std::string source;
};

/// A checked pipeline, ready to run. Immutable, and safe to share between threads.
struct Plan {
  const PlannedStage* findStage(std::string_view id) const;
  /// Fails with the problem that keeps the pipeline from running.
  const DatasetPtr& requireOutput() const;

  std::vector<PlannedStage> stages;
  /// Every distinct problem: in the definitions, then in the stages where they arise, then a missing output.
  std::vector<Error> problems;
  /// Null if `outputProblem` is set.
  DatasetPtr output;
  std::optional<Error> outputProblem;
  /// The name and the stage id of every output, this one first. A script's are all its variables that hold a dataset.
  std::vector<std::pair<std::string, std::string>> outputs;
  proto::Training training;
  proto::Options options;
  proto::RunOptions runOptions;
  /// What the last `tf.random.set_seed` left.
  std::optional<std::int64_t> globalSeed;
  std::shared_ptr<const SiteTable> sites;
  /// The string literals that stand for relative paths.
  std::set<SourceSpan> pathLiterals;
  std::vector<PathMapping> pathMappings;
  /// By stage id, why each stand-in was needed. The elements of a plan that has any are not the user's data.
  std::map<std::string, Error> standIns;
};

/// The file name in the positions of errors in a document's definitions.
constexpr std::string_view definitionsSourceName = "definitions";
/// The same for a stage's argument: "decode.map_func".
std::string sourceNameOf(const proto::Stage& stage, std::string_view argument);

/// "data.py:29", or nothing for an unknown position.
std::string fileAndLineOf(const SourcePosition& position);
std::vector<PathMapping> pathMappingsOf(const Document& document);

/// Starts the message of a captured stage that the engine cannot run.
constexpr std::string_view onlyPythonPrefix = "only Python can run it: ";

/// Checks every stage, wired to the output or not. Problems go into the plan; only Cancelled is thrown.
/// It may list and read files, so call it off the GUI thread.
Plan planDocument(const Document& document, Environment& environment, const std::stop_token& stop = {});
/// The same for checks and advice: a captured stage that only Python can run gets its stand-in. With `forAnyProblem`,
/// so does one that fails in another way, such as for want of its files.
Plan planWithStandIns(const Document& document, Environment& environment, const std::stop_token& stop = {},
                      bool forAnyProblem = false);

struct FitCall;
proto::Training trainingOf(const FitCall& fit);

struct Script {
  std::string text;
  std::string fileName;
  /// The pipeline's variable, or `train` or `validation` for what `fit` is given. If empty, the dataset that is trained
  /// on, else `ds`, else the one assigned last.
  std::string variable;
};

/// Fails if the script itself does; a problem in a stage goes into the plan.
Plan planScript(const Script& script, Environment& environment, const std::stop_token& stop = {});

} // namespace millrace

#pragma once

#include "engine/export/export_python.h"
#include "engine/export/export_scope.h"
#include "engine/export/sharding_python.h"

namespace millrace {

/// Writes the body of `build_dataset`: a call for each stage that an output needs. Several outputs are returned as a
/// dict.
class StageCallWriter {
public:
  /// A stage's lines, counted from the first stage's as 0, and its part of the scope's functions.
  struct WrittenStage {
    LineRange call;
    std::size_t firstFunction = 0;
    std::size_t endFunction = 0;
  };

  StageCallWriter(const Document& document, const Plan& plan, ExportTarget target, ExportScope& scope);

  std::string stageCalls();
  const WrittenStage& written(const proto::Stage& stage) const { return written_.at(&stage); }

private:
  bool isVersion1() const { return target_ == ExportTarget::Version1; }
  /// A chain reuses one variable; a stage that is read twice, or is a further input, gets its own.
  void chooseVariables();
  /// Sharding and the options go before the prefetch that ends an output.
  bool isLastPrefetch(const std::string& id) const;
  std::string stageCall(const proto::Stage& stage);
  /// CsvDataset takes no dataset of names, so each file is opened in a flat_map.
  std::string csvFilesCall(const proto::Stage& stage, std::vector<std::string> arguments, bool shardsByFile);
  const std::string& autoShardHelper();
  static bool hasOwnName(const proto::Stage& stage);
  bool takesName(const proto::Stage& stage) const;
  /// The stage's comment, after its name if the call cannot carry that as it is.
  std::string commentOn(const proto::Stage& stage) const;
  std::string workerShard(const std::string& variable);
  std::string withStageSeed(const proto::Stage& stage, const std::string& call) const;

  const Document& document_;
  const Plan& plan_;
  ExportTarget target_;
  ExportScope& scope_;
  std::vector<const proto::Stage*> stages_;
  std::vector<proto::Output> outputs_;
  /// By stage id, how many stages and outputs read it.
  std::map<std::string, int> readers_;
  bool readsFromService_;
  SharedOrder sharedOrder_;
  std::map<std::string, std::string> variables_;
  std::map<const proto::Stage*, WrittenStage> written_;
};

} // namespace millrace

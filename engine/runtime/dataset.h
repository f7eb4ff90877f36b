#pragma once

#include "engine/function/function.h"
#include "engine/runtime/stage_descriptor.h"

namespace millrace {

class StateArchive;

using DatasetPtr = std::shared_ptr<const Dataset>;

/// One of the user's stages. The parts of a composite stage and unnamed inner stages share it, so their costs and
/// errors are reported under what the user wrote.
struct StageIdentity {
  std::string id;
  std::string name;
  std::string op;
  /// For a named stage inside a function, the stage that holds the function.
  std::string enclosingId;
};

struct StageArgument {
  std::string name;
  /// For a function, the tensors that it captured.
  std::vector<Tensor> values;
  std::shared_ptr<const Function> function;
};

/// What all datasets made by one call in the source share.
struct StageSite {
  const StageDescriptor* descriptor = nullptr;
  std::shared_ptr<const StageIdentity> identity;
  SourcePosition position;
  ElementSpec spec;
  /// The position in the plan's table of sites, by which checkpoints refer to it.
  int ordinal = 0;
  /// Outside any function, so it makes exactly one dataset.
  bool isTopLevel = false;
  /// The arguments without their values.
  std::vector<StageArgument> arguments;
  /// The sites in its functions, at any depth, in the order in which they were built.
  std::vector<std::shared_ptr<const StageSite>> innerSites;
  /// For a site inside a function: whether it could have made a dataset of these parts, which a checkpoint holds.
  std::function<bool(const std::vector<DatasetPtr>&, const std::vector<StageArgument>&)> couldMake;
};

/// Shared by every pass over one dataset in one run.
class DatasetState {
public:
  virtual ~DatasetState() = default;
  virtual void transfer(StateArchive& archive) = 0;
};

/// An immutable description of a sequence of elements. It is plain data, so rewrites and checkpoints treat all stages
/// alike.
class Dataset final : public Variant {
public:
  /// Checks the arguments.
  Dataset(std::shared_ptr<const StageSite> site, std::vector<DatasetPtr> inputs, std::vector<StageArgument> arguments);
  static DatasetPtr fromTensor(const Tensor& handle) {
    return std::static_pointer_cast<const Dataset>(handle.owner().variant());
  }

  const StageSite& site() const { return *site_; }
  const StageDescriptor& descriptor() const { return *site_->descriptor; }
  const StageIdentity& identity() const { return *site_->identity; }
  const ElementSpec& spec() const { return site_->spec; }
  std::int64_t cardinality() const { return cardinality_; }
  const std::vector<DatasetPtr>& inputs() const { return inputs_; }
  const Dataset& input() const { return *inputs_.front(); }
  const std::vector<StageArgument>& arguments() const { return arguments_; }
  /// Only for a dataset made inside a function; a run holds the state of the others.
  const std::shared_ptr<DatasetState>& ownState() const { return state_; }

  /// An argument that was None is absent.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  const StageArgument& argument(std::string_view name) const;
  const std::vector<Tensor>& tensors(std::string_view name) const { return argument(name).values; }
  const Tensor& tensor(std::string_view name) const { return tensors(name).front(); }
  std::int64_t integer(std::string_view name) const { return tensor(name).integer(); }
  std::int64_t integerOr(std::string_view name, std::int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
  }
  bool flag(std::string_view name, bool fallback = false) const { return has(name) ? integer(name) != 0 : fallback; }
  const Function& function(std::string_view name) const { return *argument(name).function; }
  std::string_view text(std::string_view name) const { return has(name) ? tensor(name).text() : ""; }

  DatasetPtr withInputs(std::vector<DatasetPtr> inputs) const;
  DatasetPtr withArgument(const std::string& name, const Tensor& value) const;

private:
  const StageArgument* find(std::string_view name) const;
  void checkMinimums() const;

  std::shared_ptr<const StageSite> site_;
  std::vector<DatasetPtr> inputs_;
  std::vector<StageArgument> arguments_;
  std::int64_t cardinality_ = unknownCardinality;
  /// The stages on its longest chain of inputs. Iterators recurse that deep.
  int depth_ = 1;
  std::shared_ptr<DatasetState> state_;
};

/// Every site of one trace, by ordinal.
struct SiteTable {
  std::vector<std::shared_ptr<const StageSite>> sites;
  /// The dataset of each top-level site; null for the others.
  std::vector<DatasetPtr> datasets;
};

/// The diagnostic, under the name of the user's stage.
Diagnostic about(const Dataset& stage, Diagnostic diagnostic);

/// For a stage that yields one element per input element.
std::int64_t inputCardinality(const Dataset& dataset);

} // namespace millrace

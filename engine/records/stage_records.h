#pragma once

#include "engine/pipeline/plan.h"
#include "engine/records/record_files.h"

namespace millrace {

/// Turns elements into records: one string as it is, anything else as a tf.train.Example with a feature for each
/// tensor.
class RecordEncoder {
public:
  /// Fails, naming the part, if an Example cannot hold such elements without loss.
  explicit RecordEncoder(const ElementSpec& spec);

  std::string encode(const Element& element) const;

private:
  ElementSpec spec_;
  /// Empty if the elements are records already.
  std::vector<std::string> names_;
};

/// Writes the elements of a stage, or of the plan's output if `stageId` is empty. An endless one needs a `limit`.
WrittenRecords writeStageRecords(const Plan& plan, Environment& environment, const std::string& stageId,
                                 std::optional<std::int64_t> limit, const RecordTarget& target,
                                 const RecordProgress& progress = {});

} // namespace millrace

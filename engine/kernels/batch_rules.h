#pragma once

#include "engine/function/batch_call.h"

namespace millrace {

/// Give functions that have been added their rules for batches.
void registerElementWiseBatchRules(Library& library);
void registerAxisBatchRules(Library& library);
void registerShapeBatchRules(Library& library);
void registerParsingBatchRules(Library& library);
void registerRandomBatchRules(Library& library);

/// A rule for a function that works on the last `rank` axes of its first argument, whatever comes before them.
BatchRule onLastAxes(int rank);
/// The call, with the axis or axes in `name` counted for a batch. `unset` is what no axis means.
std::string withShiftedAxis(BatchCall& call, const std::string& name, const Value& unset,
                            BatchCall::Changes changes = {});
/// Python for the rows of `ragged`, with `code` as their values.
inline std::string inRowsOf(const BatchedArgument& ragged, const std::string& code) {
  return fmt::format("{}.with_flat_values({})", ragged.code, code);
}
inline std::string typeCode(DType dtype) { return Value(dtype).repr(); }

} // namespace millrace

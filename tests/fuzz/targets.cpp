#include "tests/fuzz/targets.h"

#include "tests/fuzz/parsers.h"
#include <array>
#include <stdexcept>

namespace millrace {

void requireOrdinary(const Error& error) {
  if (error.code == ErrorCode::Internal || error.message.ends_with("out of memory")) {
    throw std::logic_error(error.describe());
  }
}

std::string FuzzTarget::feed(std::string_view bytes) const {
  try {
    parse(bytes);
    return "";
  } catch (const Error& error) {
    requireOrdinary(error);
    return error.describe();
  }
}

std::span<const FuzzTarget> fuzzTargets() {
  static constexpr std::array<FuzzTarget, 8> targets = {{{"script", fuzzScript},
                                                         {"document", fuzzDocument, documentSeeds},
                                                         {"tfrecord", fuzzRecords},
                                                         {"example", fuzzExample},
                                                         {"csv", fuzzCsv},
                                                         {"arrays", fuzzArrays},
                                                         {"profile", fuzzProfile},
                                                         {"checkpoint", fuzzCheckpoint, checkpointSeeds}}};
  return targets;
}

} // namespace millrace

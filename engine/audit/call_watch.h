#pragma once

#include "engine/runtime/dataset.h"
#include <map>
#include <mutex>
#include <set>

namespace millrace {

/// What one call in a map did to the values that it was given, over a whole sample.
struct CallRecord {
  DatasetPtr stage;
  const Node* node = nullptr;
  /// Values, or for a decoder pictures.
  std::int64_t seen = 0;
  /// Those of them that it lost, clipped or made up.
  std::int64_t harmed = 0;
  /// The greatest value among those at fault.
  double extreme = -std::numeric_limits<double>::infinity();
  /// The depth of a one-hot vector, or the upper bound of a clip.
  double limit = 0;
  /// The values that went into a resize, until there are too many for classes.
  std::set<double> levels;
  std::vector<Origin> origins;
};

/// Looks at the arguments and results of the calls that can spoil values without an error.
class CallWatch {
public:
  /// More levels than these are a picture, and no mask.
  static constexpr std::size_t mostClasses = 40;

  /// A map that does the same, and reports here; any other stage as it is. This must outlive its runs.
  DatasetPtr watched(const DatasetPtr& stage);
  /// Read them once no run is left.
  const std::map<const Node*, CallRecord>& records() const { return records_; }

private:
  std::mutex mutex_;
  std::map<const Node*, CallRecord> records_;
};

/// Which results of the function depend on that node of it.
std::vector<bool> resultsFedBy(const Function& function, const Node& node);

} // namespace millrace

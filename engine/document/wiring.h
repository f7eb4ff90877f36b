#pragma once

#include "engine/document/document.h"
#include "engine/runtime/stage_descriptor.h"

namespace millrace {

struct InputCount {
  int least = 0;
  /// std::numeric_limits<int>::max() for a stage such as zip.
  int most = 0;
};

/// How many wires a stage takes. A reader takes none, or one that brings its file names.
InputCount inputCountOf(const StageDescriptor& stage);

/// The ids of the inputs that each parameter gets, one list per parameter. Fails if too few or too many are wired.
std::vector<std::vector<std::string>> inputsByParameter(const StageDescriptor& descriptor, const proto::Stage& stage);

/// The distance between neighbouring stages on the canvas.
constexpr int stageColumnPitch = 260;
constexpr int stageRowPitch = 150;

/// Places all stages, and the outputs, left to right by depth, with a lane for each output. A long chain with one
/// output wraps after `columns` or more.
void arrangeStages(Document& document, int columns = 4);

} // namespace millrace

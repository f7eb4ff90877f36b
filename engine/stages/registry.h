#pragma once

#include "engine/runtime/stage_descriptor.h"
#include <deque>

namespace millrace {

class Library;

/// Every stage, in palette order.
const std::deque<StageDescriptor>& allStages();
/// Adds a stage of the program's own. Call it before the first script is traced, and before any thread starts.
void registerStage(StageDescriptor stage);
const StageDescriptor* findStage(std::string_view op);
/// Fails with a suggestion if there is none.
const StageDescriptor& stageNamed(std::string_view op);

std::string_view categoryTitle(StageCategory category);
/// What TensorFlow calls it: "tf.data.Dataset.range", or "Dataset.batch" for a method.
std::string pythonNameOf(const StageDescriptor& stage);

/// Makes the stages, and the rest of tf.data, callable from scripts.
void registerDataApi(Library& library);

} // namespace millrace

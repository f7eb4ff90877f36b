#pragma once

#include "engine/runtime/dataset.h"

namespace millrace {

inline const StageFlow& flowOf(const Dataset& stage) { return stage.descriptor().flow; }
/// Whether the stage, or one that its functions build, passes the test.
bool anyPartOf(const Dataset& stage, const std::function<bool(const StageDescriptor&)>& test);

/// The value of its flow's `sizeArgument`, if it has one.
std::optional<std::int64_t> statedSizeOf(const Dataset& stage);
/// It stacks elements, itself or in each of its groups.
bool isBatching(const Dataset& stage);
/// Its elements are batches, whichever stage before it made them.
bool givesBatches(const Dataset& stage);
/// It treats each element by itself, and leaves the order alone.
bool isPerElement(const Dataset& stage);
/// It picks and orders the elements of one input without a look at them.
bool isBlindToValues(const Dataset& stage);
/// It keeps or leaves out elements by their place, or by those before them.
bool selectsByPosition(const Dataset& stage);
inline bool dropsErrors(const Dataset& stage) { return flowOf(stage).dropsErrors; }
inline bool repeats(const Dataset& stage) { return flowOf(stage).count == Count::Repeats; }
/// A reader, or a stage whose function makes one.
bool readsFiles(const Dataset& stage);
/// A function of its own, or of a stage inside, draws at random.
bool callsRandomFunction(const Dataset& stage);
/// The same, or a stage that its functions build or use takes a seed.
bool drawsInFunctions(const Dataset& stage);
/// It, or anything inside it, draws anew on each pass.
bool drawsOnEachPass(const Dataset& stage);

enum class Ending : std::uint8_t { Ends, MayEnd, Never };
Ending endingOf(const Dataset& stage);
inline bool neverEnds(const Dataset& stage) { return endingOf(stage) == Ending::Never; }

} // namespace millrace

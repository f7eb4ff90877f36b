#pragma once

#include "engine/core/remedy.h"
#include "engine/function/listing.h"
#include "engine/tuning/subject.h"

namespace millrace {

/// Advice that has not been checked or weighed yet.
struct Proposal {
  enum class Aim : std::uint8_t {
    /// Other work is done.
    LessWork,
    /// The same work is done on more threads.
    Overlap,
    /// It pays only once the data are read a second time, which a short run cannot show.
    LaterEpochs,
    Memory,
  };

  Advice advice;
  Aim aim = Aim::LessWork;
  /// For LaterEpochs and Memory, whether the pipeline itself shows that it is needed.
  bool isNeeded = true;
};
using Proposals = std::vector<Proposal>;

/// Each adds what it finds. None runs the pipeline for long.
void proposeVectorizing(const Subject& subject, Proposals& proposals);
void proposeRebatching(const Subject& subject, Proposals& proposals);
void proposeRaggedBlocks(const Subject& subject, Proposals& proposals);
void proposeGatheredWindows(const Subject& subject, Proposals& proposals);
void proposeHoisting(const Subject& subject, Proposals& proposals);
void proposeEarlierSelection(const Subject& subject, Proposals& proposals);
void proposeEarlierShuffle(const Subject& subject, const proto::Stage& shuffle, Proposals& proposals);
void proposeCropWhileDecoding(const Subject& subject, Proposals& proposals);
void proposeOverlap(const Subject& subject, Proposals& proposals);
void proposeCache(const Subject& subject, double ramBudget, Proposals& proposals);
void proposeSmallerBuffers(const Subject& subject, double ramBudget, Proposals& proposals);

/// The document with a filter ahead of the map before it, and a predicate that computes only what it needs of that map.
/// Fails with Unimplemented if that cannot be done.
Document withFilterBeforeMap(const Subject& subject, const proto::Stage& filter);
/// Gives a map or interleave AUTOTUNE calls. It keeps its order.
void makeParallel(Document& document, const std::string& id, const Plan& plan);
/// Replaces a map's or filter's function with a printed listing, which may use what the functions of `origins` do.
/// Fails with Unimplemented.
void setFunction(Document& document, const std::string& id, const Listing& listing,
                 const std::vector<const proto::Stage*>& origins);
/// The stage in the document, which must have it.
proto::Stage& editableStage(Document& document, const std::string& id);
/// Gives it another op and other arguments, and its place and id stay.
void recastStage(Document& document, const std::string& id, const std::string& op, const ArgumentSources& arguments);
/// As an operand in a longer expression; `fallback` if it is not set.
std::string argumentText(const proto::Stage& stage, std::string_view name, const std::string& fallback = "");
/// What the budget leaves beside the caches that the document has.
double roomForCaches(const Subject& subject, double ramBudget);

/// Gives false if `step` fails with anything but Cancelled.
bool succeeds(const Subject& subject, const std::function<void()>& step);

} // namespace millrace

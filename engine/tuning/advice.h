#pragma once

#include "engine/document/document.h"
#include <stop_token>

namespace millrace {

/// What a change does to the elements, from the mildest.
enum class Fidelity : std::uint8_t { Exact, Order, Values };
/// "same elements", "changes only the order" or "changes values slightly".
std::string_view fidelityText(Fidelity fidelity);

/// One change that should help in TensorFlow. All its text is plain, and quotes stage names.
struct Advice {
  /// Such as "Vectorize “load”".
  std::string title;
  /// Where in the user's files, such as "data.py:29"; empty for stages that were drawn.
  std::string source;
  /// Why, with the figures behind it.
  std::string evidence;
  Fidelity fidelity = Fidelity::Exact;
  /// The stages that it changes, moves or adds. Some may be only in `document`, or only in the original.
  std::vector<std::string> stageIds;
  /// The whole pipeline with this one change made.
  Document document;
  /// TensorFlow's throughput after the change, over that before. Always an estimate.
  double gain = 1;
  /// The gain in a few words, such as "about 6× as fast in TensorFlow" or "holds 140 MB less".
  std::string gainText;
};

struct AdviceRequest {
  /// For buffers and caches, in bytes. 0 means the options' `ram_budget`, or else half of the machine's memory.
  std::int64_t ramBudget = 0;
  std::stop_token stop;
};

/// For each output in turn, the largest gain over the document's epochs first. A cache that is not known to be read
/// again comes last. An exact item was seen to keep the first elements. It runs the pipeline and each change briefly,
/// for a few seconds in all, so call it off the GUI thread. Fails if the pipeline does, or with Cancelled.
std::vector<Advice> advise(const Document& document, const std::filesystem::path& baseDirectory,
                           const AdviceRequest& request = {});

} // namespace millrace

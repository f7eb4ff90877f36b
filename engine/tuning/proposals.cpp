#include "engine/tuning/proposals.h"

#include "engine/listings/listing_printer.h"
#include "engine/pipeline/document_edits.h"

namespace millrace {

void makeParallel(Document& document, const std::string& id, const Plan& plan) {
  const proto::Stage& stage = *findDocumentStage(document, id);
  const auto isSet = [&](const char* name) {
    return findArgument(stage, name) != nullptr && findArgument(stage, name)->source() != "None";
  };
  if (isSet("num_parallel_calls") || isSet("synchronous")) {
    return;
  }
  const bool mayReorder = isSet("deterministic") || (plan.options.has_deterministic() && !plan.options.deterministic());
  setArgument(document, id, "num_parallel_calls", "tf.data.AUTOTUNE");
  setArgument(document, id, "deterministic", mayReorder ? "True" : "");
}

void setFunction(Document& document, const std::string& id, const Listing& listing) {
  const proto::Stage& stage = *findDocumentStage(document, id);
  setArgument(document, id, stage.op() == "map" ? "map_func" : "predicate",
              printListing(listing, stage.name().starts_with(stage.op()) ? stage.op() == "map" ? "transform" : "is_kept"
                                                                         : stage.name()));
}

bool succeeds(const Subject& subject, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error&) {
    checkStop(subject.stop);
    return false;
  }
}

} // namespace millrace

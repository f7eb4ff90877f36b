#include "engine/tuning/proposals.h"

#include "engine/document/document_edits.h"
#include "engine/listings/listing_printer.h"
#include "engine/runtime/op_names.h"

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
  const bool isMap = stage.op() == ops::map;
  // A function called map or filter would hide Python's own.
  const std::string name = stage.name() == "map"      ? "transform"
                           : stage.name() != "filter" ? stage.name()
                           : isMap                    ? "keep_rows"
                                                      : "is_kept";
  setArgument(document, id, isMap ? "map_func" : "predicate", printListing(listing, name));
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

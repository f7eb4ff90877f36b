#include "engine/tuning/proposals.h"

#include "engine/document/document_edits.h"
#include "engine/listings/listing_printer.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/function_text.h"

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

void setFunction(Document& document, const std::string& id, const Listing& listing,
                 const std::vector<const proto::Stage*>& origins) {
  const proto::Stage& stage = *findDocumentStage(document, id);
  const bool isMap = stage.op() == ops::map;
  // A function called map or filter would hide Python's own.
  const std::string name = stage.name() == "map"      ? "transform"
                           : stage.name() != "filter" ? stage.name()
                           : isMap                    ? "keep_rows"
                                                      : "is_kept";
  setArgument(document, id, isMap ? "map_func" : "predicate", preludeOf(origins) + printListing(listing, name));
}

proto::Stage& editableStage(Document& document, const std::string& id) {
  return *std::ranges::find(*document.mutable_stages(), id, &proto::Stage::id);
}

void recastStage(Document& document, const std::string& id, const std::string& op, const ArgumentSources& arguments) {
  proto::Stage& stage = editableStage(document, id);
  if (stage.name().starts_with(stage.op()) && stage.op() != op) {
    stage.set_name(uniqueStageName(document, op));
  }
  stage.set_op(op);
  stage.clear_arguments();
  for (const auto& [name, source] : arguments) {
    setArgument(document, id, name, source);
  }
}

std::string argumentText(const proto::Stage& stage, std::string_view name, const std::string& fallback) {
  const proto::Argument* argument = findArgument(stage, name);
  if (argument == nullptr || argument->source() == "None") {
    return fallback;
  }
  const ParsedSource source(name, argument->source());
  if (source.root.children.size() != 1 || !source.root[0].is(Syntax::Kind::Expression)) {
    unsupported("its {} is no plain expression", name);
  }
  const Syntax& value = source.root[0][0];
  const std::string text(source.source.textOf(source.root[0].span));
  return value.kind < Syntax::Kind::Unary && !(value.is(Syntax::Kind::Tuple) && !text.starts_with('('))
             ? text
             : "(" + text + ")";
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

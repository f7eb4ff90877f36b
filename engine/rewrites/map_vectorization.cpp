#include "engine/rewrites/map_vectorization.h"

#include "engine/listings/term_evaluator.h"
#include "engine/listings/vectorizer.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"
#include "engine/stages/transforms/batch_builder.h"
#include "engine/stages/transforms/element_wise.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

/// The user's stage `like`, reading from `input`, as another kind of stage or with other arguments.
DatasetPtr remade(const Dataset& like, std::string_view op, const DatasetPtr& input, ElementSpec spec,
                  std::vector<StageArgument> arguments) {
  const auto site = std::make_shared<StageSite>(like.site());
  site->descriptor = &stageNamed(op);
  site->spec = std::move(spec);
  return std::make_shared<Dataset>(site, std::vector{input}, std::move(arguments));
}

DatasetPtr mapWith(const Dataset& map, const Listing& listing, const DatasetPtr& input) {
  std::vector<StageArgument> arguments = map.arguments();
  const auto function = functionOf(listing, input->spec());
  std::ranges::find(arguments, "map_func", &StageArgument::name)->function = function;
  return remade(map, ops::map, input, function->resultSpec, std::move(arguments));
}

} // namespace

DatasetPtr vectorizeMapBefore(const DatasetPtr& stage, Rewriting& rewriting) {
  const std::optional<BatchTarget> target = BatchTarget::of(*stage);
  if (!target || !isOp(stage->input(), ops::map) || !elementFunction(stage->input()).listing) {
    return stage;
  }
  const Dataset& map = stage->input();
  Environment unused;
  const PipelineTrace trace(unused, {});
  try {
    const Vectorized parts = vectorize(*elementFunction(map).listing, map.input().spec(), *target);
    const DatasetPtr rows =
        parts.perElement ? mapWith(map, *parts.perElement, map.inputs().front()) : map.inputs().front();
    const DatasetPtr batch =
        remade(*stage, ops::batch, rows, batchedSpec(rows->spec(), target->rows), stage->arguments());
    const DatasetPtr vectorized = mapWith(map, parts.batched, vectorizeMapBefore(batch, rewriting));
    rewriting.note({stage->inputs().front(), stage},
                   fmt::format("{}“{}” now runs after “{}”, on whole batches.", parts.perElement ? "A part of " : "",
                               map.identity().name, stage->identity().name));
    return remade(*vectorized, ops::map, vectorized->inputs().front(), stage->spec(), vectorized->arguments());
  } catch (const Error& error) {
    rewriting.warnings.push_back(
        {.kind = "not_vectorized",
         .text = fmt::format("map_vectorization leaves \"{}\" as it is: {}", map.identity().name, error.message)});
    return stage;
  }
}

} // namespace millrace

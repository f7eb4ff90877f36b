#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/function/listing.h"
#include "engine/runtime/op_names.h"
#include "engine/script/outside_code.h"
#include <cmath>

namespace millrace {

namespace {

bool hasConstant(const Dataset& stage, bool (*test)(double)) {
  return std::ranges::any_of(callsOf(stage), [&](const TermPtr& call) {
    return std::ranges::any_of(call->operands, [&](const TermPtr& operand) {
      return !operand->varies && operand->value.isNumber() && test(operand->value.toNumber());
    });
  });
}

bool scalesPixels(const Dataset& stage) {
  return hasConstant(stage,
                     [](double value) {
                       return std::ranges::any_of(std::array{255.0, 256.0, 127.5, 1 / 255.0, 1 / 127.5},
                                                  [&](double usual) { return std::abs((value / usual) - 1) < 1e-4; });
                     }) ||
         std::ranges::any_of(callsOf(stage), [](const TermPtr& call) {
           return isAmong(call->function->names.front(),
                          "tf.image.convert_image_dtype tf.io.decode_jpeg tf.io.decode_png tf.io.decode_image");
         });
}

DatasetPtr lastStageOf(const DatasetPtr& dataset, const StageGraph::Test& test) {
  DatasetPtr last;
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    last = test(*stage) ? stage : last;
  }
  return last;
}

void checkFiniteness(Inspection& inspection, const InspectedOutput& output) {
  const auto isBad = [](const SampledRow& row) { return !row.isFinite; };
  const auto bad = static_cast<std::size_t>(std::ranges::count_if(output.given.rows, isBad));
  if (bad == 0) {
    return;
  }
  DatasetPtr first = output.dataset;
  for (const DatasetPtr& stage : stagesOf(output.dataset)) {
    if (flowOf(*stage).handling == Handling::Changes &&
        std::ranges::any_of(inspection.sampler.read(stage, inspection.request.seconds / 20).rows, isBad)) {
      first = stage;
      break;
    }
  }
  Finding& finding = inspection.found(
      "not_finite", *first,
      "it gives NaN or infinity, and one such value ruins the weights; guard the division or logarithm, or fill the "
      "gaps",
      fmt::format("{} rows of {} are not finite", shareText(bad, output.given.rows.size()), output.name));
  finding.examples = examplesAmong(output.given, isBad);
  finding.isRemark = hasConstant(*first, [](double value) { return !std::isfinite(value); });
}

/// Such a call changes nothing, although its author counts on it to scale.
bool convertsFloats(const Dataset& stage) {
  return std::ranges::any_of(callsOf(stage), [](const TermPtr& call) {
    return call->function->names.front() == "tf.image.convert_image_dtype" && call->spec &&
           isFloating(call->spec->dtype) && call->operands[0]->spec && isFloating(call->operands[0]->spec->dtype);
  });
}

void checkScale(Inspection& inspection, const InspectedOutput& output, const ValueRange& range, bool isTarget) {
  constexpr double narrowest = 0.02;
  constexpr std::int64_t leastPixels = 16;
  std::int64_t pixels = 1;
  for (const std::int64_t side : range.rowShape) {
    pixels *= side;
  }
  if (range.channels.empty() || pixels < leastPixels || range.least() > range.most()) {
    return;
  }
  const std::string evidence =
      fmt::format("the pictures of {} lie between {:.3g} and {:.3g}", output.name, range.least(), range.most());
  const DatasetPtr scaler = lastStageOf(output.dataset, scalesPixels);
  if (scaler && range.spread() < narrowest && range.spread() > 0) {
    inspection.found("values_vanish", *scaler,
                     "the pixels are scaled twice, or by the range of a wider type than they fill, so the pictures are "
                     "all but blank; scale them once, from uint8",
                     evidence);
  } else if (const DatasetPtr converter = lastStageOf(output.dataset, convertsFloats);
             converter && !isTarget && range.most() > 16 && range.least() > -16 &&
             !anyStageOf(output.dataset, [](const Dataset& stage) {
               return hasConstant(stage, [](double value) { return value == 255; });
             })) {
    inspection.found("not_scaled", *converter,
                     "convert_image_dtype scales only integers, and it gets floats, as after a resize; convert first, "
                     "or divide by 255",
                     evidence);
  }
}

/// The resized values become the target alone, or class numbers.
bool resizesMask(const CallRecord& record) {
  const Function& function = record.stage->function("map_func");
  const std::vector<bool> fed = resultsFedBy(function, *record.node);
  const std::vector<bool> targets = targetsOf(function.resultSpec);
  bool isMask = false;
  for (std::size_t leaf = 0; leaf < fed.size() && leaf < targets.size(); ++leaf) {
    const DType dtype = function.resultSpec.leaves[leaf].dtype;
    if (fed[leaf] && !targets[leaf] && (!isInteger(dtype) || (dtype == DType::UInt8 && fed.size() > 1))) {
      return false;
    }
    isMask = isMask || fed[leaf];
  }
  return isMask;
}

Finding* judgeCall(Inspection& inspection, const CallRecord& record) {
  const Dataset& stage = *record.stage;
  const std::string_view name = record.node->name;
  const std::string share = shareText(record.harmed, record.seen);
  if (name == "tf.one_hot") {
    Finding& finding = inspection.found(
        "one_hot_out_of_range", stage,
        "one_hot gives only zeros for a class outside its depth, so these examples have no label; count the classes "
        "from 0, and make the depth fit them",
        fmt::format("{} classes lie outside 0 to {}, such as {}", share, record.limit - 1, record.extreme));
    // These mark what is to be ignored.
    finding.isRemark = record.extreme < 0 || (record.extreme == 255 && record.limit < 200);
    return &finding;
  }
  if (name.starts_with("tf.io.decode")) {
    Finding& finding = inspection.found(
        "png_depth_lost", stage, "it decodes 16-bit pictures as uint8, which drops the low byte; set dtype=tf.uint16",
        fmt::format("{} pictures have 16 bits, and what is left of them goes up to {}", share, record.extreme));
    finding.isRemark = record.extreme >= 128;
    return &finding;
  }
  if (name.starts_with("tf.image.resize")) {
    if (record.levels.size() > CallWatch::mostClasses || record.limit != 1 || !resizesMask(record)) {
      return nullptr;
    }
    Finding& finding = inspection.found(
        "mask_interpolated", stage,
        R"(it blends the class numbers of a mask, which invents classes along each border; resize with method="nearest")",
        fmt::format("the masks hold {} values, and {} resized pixels have another", record.levels.size(), share));
    // Between two classes, a blend is a soft label, or is rounded again.
    const auto& leaves = stage.spec().leaves;
    finding.isRemark = record.levels.size() == 2 &&
                       (*record.levels.rbegin() - *record.levels.begin() <= 1 || !isInteger(leaves.back().dtype) ||
                        std::ranges::any_of(callsOf(stage), [](const TermPtr& call) {
                          return call->spec && call->spec->dtype == DType::Bool;
                        }));
    return &finding;
  }
  if (2 * record.harmed < record.seen || record.limit != 1 || record.extreme < 16 || record.extreme > 1000) {
    return nullptr;
  }
  return &inspection.found(
      "saturated", stage,
      "it cuts off at 1 what lies in 0..255, so the pictures lose nearly all detail; scale them first",
      fmt::format("{} values are above 1, up to {:.3g}", share, record.extreme));
}

} // namespace

void checkValues(Inspection& inspection) {
  for (const InspectedOutput& output : inspection.outputs) {
    checkFiniteness(inspection, output);
    const std::vector<bool> targets = targetsOf(output.dataset->spec());
    for (std::size_t leaf = 0; leaf < output.given.ranges.size(); ++leaf) {
      checkScale(inspection, output, output.given.ranges[leaf], targets[leaf]);
    }
  }
  for (const auto& [node, record] : inspection.calls.records()) {
    if (Finding* finding = record.harmed > 0 ? judgeCall(inspection, record) : nullptr) {
      std::ranges::transform(record.origins, std::back_inserter(finding->examples), &Origin::toString);
    }
  }
}

} // namespace millrace

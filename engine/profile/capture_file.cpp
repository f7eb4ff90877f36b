#include "engine/profile/capture_file.h"

#include "engine/core/text.h"
#include "engine/document/captured_document.h"
#include "engine/pipeline/plan.h"
#include "engine/profile/recording.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include <cmath>
#include <google/protobuf/util/json_util.h>

namespace millrace {

namespace {

using Capture = proto::SavedProfile;

std::int64_t scaledTotal(std::int64_t total, double factor) {
  // Clamped so that a damaged figure still converts, and is then refused as out of range.
  return std::llround(std::clamp(static_cast<double>(total) * factor, -1e18, 1e18));
}

/// Each stage keeps its share of the time and its count for each output element, which takes tracing's own cost out.
void spreadTrace(Capture& capture) {
  const Capture::Sample& traced = capture.traced();
  for (Capture::Sample& sample : *capture.mutable_samples()) {
    const double byTime = traced.seconds() > 0 ? sample.seconds() / traced.seconds() : 0;
    const double byCount = traced.elements() > 0
                               ? static_cast<double>(sample.elements()) / static_cast<double>(traced.elements())
                               : byTime;
    *sample.mutable_nodes() = traced.nodes();
    for (Capture::NodeTotals& node : *sample.mutable_nodes()) {
      for (int i = 0; i < std::min(node.values_size(), capture.node_fields_size()); ++i) {
        const std::string& name = capture.node_fields(i);
        if (std::ranges::any_of(nodeFields(),
                                [&](const NodeField& field) { return field.isTotal && field.name == name; })) {
          node.set_values(i, scaledTotal(node.values(i), name.ends_with("_ns") ? byTime : byCount));
        }
      }
      for (std::int64_t& count : *node.mutable_latency_counts()) {
        count = scaledTotal(count, byCount);
      }
    }
  }
}

/// Keeps the arguments that Millrace's stage has. Gives the name of the one that takes the listing of ops, if any.
std::string fitToDescriptor(proto::Stage& stage) {
  if (findStage(stage.op()) == nullptr) {
    if (findArgument(stage, "ops") == nullptr) {
      proto::Argument& listing = *stage.add_arguments();
      listing.set_name("ops");
      listing.set_source(fmt::format("# TensorFlow's {}\n", stage.op()));
    }
    stage.set_op(stage.inputs().empty() ? "expression" : "apply");
  }
  const StageDescriptor& descriptor = stageNamed(stage.op());
  const auto function = std::ranges::find(descriptor.parameters, ParameterType::Function, &StageParameter::type);
  std::string holder = function != descriptor.parameters.end() ? function->name
                       : stage.op() == ops::expression         ? "dataset"
                                                               : "";
  for (proto::Argument& argument : std::exchange(*stage.mutable_arguments(), {})) {
    if (argument.name() == "ops") {
      argument.set_name(holder);
    }
    const StageParameter* parameter = descriptor.findParameter(argument.name());
    if (parameter != nullptr && parameter->defaultText != argument.source()) {
      *stage.add_arguments() = std::move(argument);
    }
  }
  return holder;
}

void adoptGraph(Capture& capture, const std::string& fileName) {
  Document document = capture.graph();
  document.set_format_version(documentFormatVersion);
  document.set_definitions(fmt::format(
      "{}\n# Functions are lists of raw ops, so the pipeline is not checked and cannot run.\n", capturedMarker));
  if (!document.mutable_options()->ParseFromString(capture.graph_options())) {
    fail(ErrorCode::DataLoss, "the capture {} is damaged: its options do not parse", fileName);
  }
  std::map<std::string, std::string> sources;
  for (proto::Stage& stage : *document.mutable_stages()) {
    sources[stage.id()] = sourceNameOf(stage, fitToDescriptor(stage));
  }
  for (Capture::Node& node : *capture.mutable_nodes()) {
    for (Capture::LineTime& line : *node.mutable_line_times()) {
      line.set_source(sources[node.enclosing_id().empty() ? node.id() : node.enclosing_id()]);
    }
  }
  capture.set_document(printDocument(document));
}

} // namespace

proto::SavedProfile readCapture(std::string_view json, const std::string& fileName) {
  Capture capture;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (!google::protobuf::util::JsonStringToMessage(std::string(json), &capture, options).ok()) {
    fail(ErrorCode::DataLoss, "the capture {} is damaged or cut short", fileName);
  }
  if (capture.format_version() > captureFormatVersion) {
    fail(ErrorCode::FailedPrecondition, "{} has format version {}, but this Millrace reads up to {}; use a newer one",
         fileName, capture.format_version(), captureFormatVersion);
  }
  // Every sample gets its own copy of the traced totals.
  const auto copyBytes = static_cast<std::int64_t>(capture.traced().SpaceUsedLong());
  if (constexpr std::int64_t mostBytes = limits::recordBytes / 2; copyBytes * capture.samples_size() > mostBytes) {
    fail(ErrorCode::ResourceExhausted, "the {} samples of the capture {} are past the limit of {}",
         capture.samples_size(), fileName, formatBytes(mostBytes));
  }
  spreadTrace(capture);
  if (capture.document().empty()) {
    adoptGraph(capture, fileName);
  }
  return capture;
}

} // namespace millrace

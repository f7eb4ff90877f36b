#include "engine/pipeline/checkpoint.h"

#include "engine/core/text.h"
#include "engine/formats/sealed_file.h"
#include "engine/pipeline/graph_text.h"
#include "proto/checkpoint.pb.h"

namespace millrace {

namespace {

constexpr SealedFormat checkpointFormat{"checkpoint", "MILLRACE CHECKPOINT\n", checkpointFormatVersion};

/// Saved state refers to the datasets inside functions by their number, so those must match too.
std::vector<std::string> identifyingLines(const Run& run) {
  std::vector<std::string> lines = graphLines(run.datasetPointer());
  std::vector<std::string> inner;
  for (const auto& site : run.context().sites().sites) {
    if (!site->isTopLevel) {
      inner.push_back(fmt::format("{} {} {}", site->ordinal, site->descriptor->op, site->spec.toString()));
    }
  }
  lines.push_back("inside functions: " + joined(inner));
  return lines;
}

} // namespace

std::string encodeCheckpoint(Run& run, std::int64_t position) {
  proto::Checkpoint checkpoint;
  checkpoint.set_format_version(checkpointFormatVersion);
  for (const std::string& line : identifyingLines(run)) {
    checkpoint.add_graph(line);
  }
  checkpoint.set_position(position);
  checkpoint.set_state(run.saveState());
  return sealMessage(checkpointFormat, checkpoint);
}

std::int64_t applyCheckpoint(Run& run, std::string_view bytes, const std::string& fileName) {
  const proto::Checkpoint checkpoint = unsealMessage<proto::Checkpoint>(checkpointFormat, bytes, fileName);
  const std::vector<std::string> lines = identifyingLines(run);
  const auto [ours, saved] =
      std::mismatch(lines.begin(), lines.end(), checkpoint.graph().begin(), checkpoint.graph().end());
  if (ours != lines.end() || saved != checkpoint.graph().end()) {
    fail(ErrorCode::FailedPrecondition,
         "{} was saved from another pipeline, worker or set of options: it has `{}` where this one has `{}`", fileName,
         saved != checkpoint.graph().end() ? *saved : "", ours != lines.end() ? *ours : "");
  }
  run.restoreState(checkpoint.state());
  return checkpoint.position();
}

} // namespace millrace

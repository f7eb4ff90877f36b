#include "engine/pipeline/checkpoint.h"

#include "engine/core/text.h"
#include "engine/io/tfrecord.h"
#include "engine/pipeline/graph_text.h"
#include "proto/checkpoint.pb.h"

namespace millrace {

namespace {

constexpr std::string_view checkpointHeader = "MILLRACE CHECKPOINT\n";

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

proto::Checkpoint parseCheckpoint(std::string_view bytes, const std::string& fileName) {
  if (!bytes.starts_with(checkpointHeader)) {
    invalid("{} is not a Millrace checkpoint", fileName);
  }
  bytes.remove_prefix(checkpointHeader.size());
  constexpr std::size_t checksumBytes = sizeof(std::uint32_t);
  const std::string_view body = bytes.substr(0, std::max(bytes.size(), checksumBytes) - checksumBytes);
  proto::Checkpoint checkpoint;
  if (bytes.size() < checksumBytes ||
      loadLittleEndian<std::uint32_t>(body.data() + body.size()) != maskedCrc32c(body) ||
      !checkpoint.ParseFromString(std::string(body))) {
    fail(ErrorCode::DataLoss, "the checkpoint {} is damaged or cut short", fileName);
  }
  if (checkpoint.format_version() > checkpointFormatVersion) {
    fail(ErrorCode::FailedPrecondition, "{} has format version {}, but this Millrace reads up to {}; use a newer one",
         fileName, checkpoint.format_version(), checkpointFormatVersion);
  }
  return checkpoint;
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
  std::string body;
  if (!checkpoint.SerializeToString(&body)) {
    fail(ErrorCode::ResourceExhausted, "the buffers and caches hold {}, but a checkpoint takes at most 2 GiB",
         formatBytes(static_cast<double>(checkpoint.state().size())));
  }
  appendLittleEndian(body, maskedCrc32c(body));
  return body.insert(0, checkpointHeader);
}

std::int64_t applyCheckpoint(Run& run, std::string_view bytes, const std::string& fileName) {
  const proto::Checkpoint checkpoint = parseCheckpoint(bytes, fileName);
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

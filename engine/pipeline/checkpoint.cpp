#include "engine/pipeline/checkpoint.h"

#include "engine/core/text.h"
#include "engine/formats/sealed_file.h"
#include "engine/function/fingerprint.h"
#include "engine/io/block_reader.h"
#include "engine/pipeline/graph_text.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/files_in_state.h"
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

constexpr std::uint64_t unreadableFile = 0;

/// A state may hold the very error that a file is missing, so that is no failure here.
std::uint64_t fingerprintOfFile(const Environment& environment, std::string_view path) {
  constexpr std::size_t pieceBytes = BlockReader::defaultBlockBytes;
  try {
    BlockReader file(openFile(environment, path), path);
    Fingerprint print;
    for (bool hasMore = true; hasMore;) {
      hasMore = file.require(pieceBytes);
      const std::string_view piece = file.available().substr(0, pieceBytes);
      print.addText(piece);
      file.consume(piece.size());
    }
    return print.value();
  } catch (const Error&) {
    return unreadableFile;
  }
}

void requireSameFunctions(const Run& run, const proto::Checkpoint& checkpoint, const std::string& fileName) {
  const std::vector<DatasetPtr> stages = stagesOf(run.datasetPointer());
  for (int i = 0; i < std::min(checkpoint.functions_size(), static_cast<int>(stages.size())); ++i) {
    if (checkpoint.functions(i) != fingerprintOfFunctions(*stages[i])) {
      fail(ErrorCode::FailedPrecondition,
           "the function of stage {}, or a constant, table or dataset that it uses, has changed since {} was saved; "
           "undo the change, or start without the checkpoint",
           excerpt(stages[i]->identity().name), fileName);
    }
  }
}

void requireSameFiles(const Run& run, const proto::Checkpoint& checkpoint, const std::string& fileName) {
  for (const proto::Checkpoint::DataFile& file : checkpoint.files()) {
    if (const std::uint64_t now = fingerprintOfFile(run.context().environment(), file.path());
        now != file.fingerprint()) {
      fail(ErrorCode::FailedPrecondition,
           "{} has {} since {} was saved; put the old file back, or start without the checkpoint", file.path(),
           now == unreadableFile ? "gone, or become unreadable," : "changed", fileName);
    }
  }
}

} // namespace

std::string encodeCheckpoint(Run& run, std::int64_t position, Iterator* pass) {
  proto::Checkpoint checkpoint;
  checkpoint.set_format_version(checkpointFormatVersion);
  for (const std::string& line : identifyingLines(run)) {
    checkpoint.add_graph(line);
  }
  checkpoint.set_position(position);
  for (const DatasetPtr& stage : stagesOf(run.datasetPointer())) {
    checkpoint.add_functions(fingerprintOfFunctions(*stage));
  }
  FilesInState files;
  checkpoint.set_state(run.saveState(pass));
  for (const std::string_view path : files.paths()) {
    proto::Checkpoint::DataFile& file = *checkpoint.add_files();
    file.set_path(std::string(path));
    file.set_fingerprint(fingerprintOfFile(run.context().environment(), path));
  }
  return sealMessage(checkpointFormat, checkpoint);
}

std::int64_t applyCheckpoint(Run& run, std::string_view bytes, const std::string& fileName, Iterator* pass) {
  const proto::Checkpoint checkpoint = unsealMessage<proto::Checkpoint>(checkpointFormat, bytes, fileName);
  const std::vector<std::string> lines = identifyingLines(run);
  const auto [ours, saved] =
      std::mismatch(lines.begin(), lines.end(), checkpoint.graph().begin(), checkpoint.graph().end());
  if (ours != lines.end() || saved != checkpoint.graph().end()) {
    fail(ErrorCode::FailedPrecondition,
         "{} was saved from another pipeline, worker or set of options: it has `{}` where this one has `{}`", fileName,
         saved != checkpoint.graph().end() ? *saved : "", ours != lines.end() ? *ours : "");
  }
  requireSameFunctions(run, checkpoint, fileName);
  requireSameFiles(run, checkpoint, fileName);
  run.restoreState(checkpoint.state(), pass);
  return checkpoint.position();
}

} // namespace millrace

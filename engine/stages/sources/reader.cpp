#include "engine/stages/sources/reader.h"

#include "engine/formats/compression.h"
#include "engine/formats/file_kind.h"
#include "engine/stages/registry.h"
#include "engine/stages/sources/read_ahead.h"
#include <sys/stat.h>

namespace millrace {

namespace {

/// The file itself, as the run's storage gives it.
class StoredStream final : public InputStream {
public:
  StoredStream(std::unique_ptr<InputStream> source, const IteratorContext& context)
      : source_(std::move(source)), context_(context) {}

  std::int64_t read(char* into, std::int64_t size) override {
    const std::int64_t count = source_->read(into, size);
    context_.run->noteRead(*context_.counters, count, std::exchange(isFirstRead_, false), context_.stop);
    return count;
  }

private:
  std::unique_ptr<InputStream> source_;
  const IteratorContext& context_;
  bool isFirstRead_ = true;
};

class MeteredStream final : public InputStream {
public:
  MeteredStream(std::unique_ptr<InputStream> source, Meter& meter, std::stop_token stop)
      : source_(std::move(source)), meter_(meter), stop_(std::move(stop)) {}

  std::int64_t read(char* into, std::int64_t size) override {
    checkStop(stop_);
    const Meter::Reading reading(meter_);
    return source_->read(into, size);
  }

private:
  std::unique_ptr<InputStream> source_;
  Meter& meter_;
  std::stop_token stop_;
};

std::uint64_t inodeOf(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

/// Leaves out the mapped files that the local sample lacks, unless that is all of them.
Operand namesInSample(const Tensor& names) {
  Environment& environment = Trace::current().environment();
  std::vector<std::string> kept;
  for (const std::string_view name : names.texts()) {
    if (std::error_code ignored;
        !environment.isMapped(name) || std::filesystem::exists(environment.resolve(name), ignored)) {
      kept.emplace_back(name);
    }
  }
  if (kept.empty() || std::ssize(kept) == names.size()) {
    return names;
  }
  environment.warn({.kind = "local_sample",
                    .text = fmt::format("the local sample has {} of the {} files, and only those are read here",
                                        kept.size(), names.size())});
  return Tensor::strings(kept);
}

} // namespace

std::unique_ptr<InputStream> openCompressed(const Environment& environment, std::string_view path,
                                            std::string_view compression) {
  return decompressing(openFile(environment, path), compressionFromName(compression), path);
}

void requireTextFile(BlockReader& file) {
  file.require(2);
  if (const Hint diagnosis = diagnoseNonText(file.available()); !diagnosis.text.empty()) {
    failWithHint(ErrorCode::InvalidArgument, file.path() + ' ', diagnosis);
  }
}

void ReaderIterator::openFile() {
  const std::int64_t requested = dataset().integerOr("buffer_size", 0);
  const std::int64_t blockBytes =
      requested > 0 ? std::min<std::int64_t>(requested, 16 << 20) : BlockReader::defaultBlockBytes;
  auto stored = std::make_unique<StoredStream>(millrace::openFile(environment(), *origin_.file), context());
  inode_ = inodeOf(environment().resolve(*origin_.file));
  const Compression compression = compressionFromName(dataset().text("compression_type"));
  std::unique_ptr<InputStream> stream = decompressing(std::move(stored), compression, *origin_.file);
  stream = compression == Compression::None ? std::move(stream) : readingAhead(std::move(stream), context());
  file_.emplace(std::make_unique<MeteredStream>(std::move(stream), meter(), context().stop), *origin_.file, blockBytes);
  try {
    startFile(*file_);
  } catch (...) {
    file_.reset();
    throw;
  }
}

bool ReaderIterator::produce(Element& out) {
  while (true) {
    if (!file_) {
      if (!input().next(out)) {
        return false;
      }
      origin_.file = intern(out.components.front().text());
      origin_.record = -1;
      isAtFirstRecord_ = true;
      openFile();
    }
    const bool isFirst = std::exchange(isAtFirstRecord_, false);
    try {
      ++origin_.record;
      if (read(*file_, out)) {
        out.origin = origin_;
        return true;
      }
    } catch (Error& error) {
      if (error.code == ErrorCode::InvalidArgument) {
        error.origin = origin_;
      } else {
        file_.reset();
      }
      throw;
    }
    if (isFirst) {
      warn({.kind = "empty_file", .text = *origin_.file + (file_->position() == 0 ? " is empty" : " has no records")});
    }
    file_.reset();
  }
}

void ReaderIterator::transferFields(StateArchive& archive) {
  if (!archive.isRestoring() && file_ && inode_ != inodeOf(environment().resolve(*origin_.file))) {
    fail(ErrorCode::FailedPrecondition,
         "{} was replaced or removed while it was being read, so no checkpoint can continue in it", *origin_.file);
  }
  const Origin saved = archive.exchange(origin_);
  const std::int64_t position = archive.exchange(file_ ? file_->position() : -1);
  if (!archive.isRestoring() || position < 0) {
    return;
  }
  archive.require(saved.file != nullptr);
  origin_ = saved;
  isAtFirstRecord_ = false;
  openFile();
  if (!file_->skip(position - file_->position())) {
    fail(ErrorCode::FailedPrecondition, "{} is shorter than when the checkpoint was saved", *saved.file);
  }
  origin_ = saved;
}

Value expandReader(Call& call, std::string_view op) {
  const StageDescriptor& stage = stageNamed(op);
  const bool inParallel = stage.findParameter("num_parallel_reads") != nullptr && call.has("num_parallel_reads");
  Value names = call["filenames"];
  if (names.as<DatasetValue>() != nullptr && !inParallel) {
    return {};
  }
  if (names.as<DatasetValue>() == nullptr) {
    Trace::current().notePath(names);
    const Operand all = invokeTensor("tf.reshape", {call.tensorOf("filenames", DType::String), Value::list({-1})});
    names = addStage("from_tensor_slices", {all.constant() != nullptr ? namesInSample(*all.constant()) : all});
  }
  Arguments settings;
  for (const StageParameter& parameter : stage.parameters) {
    if (parameter.name != "filenames" && parameter.name != "num_parallel_reads") {
      settings.named.emplace_back(parameter.name, call[parameter.name]);
    }
  }
  const Value open =
      Value::function([&](const Arguments& files) { return callStage(stage, {files.positional, settings.named}); });
  return inParallel ? addStage("interleave", {names, open, call["num_parallel_reads"], 1, call["num_parallel_reads"]})
                    : open.call({{names}});
}

ElementSpec defineStringReader(StageCall& call) {
  ElementSpec name = ElementSpec::single(DType::String);
  if (!name.relaxedWith(call.input()) || call.input().leaves.front().shape.rank() > 0) {
    invalid("a reader takes one file name per element, but its input gives {}", call.input().toString());
  }
  return name;
}

std::int64_t readerCardinality(const Dataset& dataset) {
  compressionFromName(dataset.text("compression_type"));
  return unknownCardinality;
}

StageParameter filenamesParameter(std::string initialText) {
  return {.name = "filenames",
          .type = ParameterType::Files,
          .help = "A path or a list of paths, unless an input supplies them. Patterns need List files.",
          .initialText = std::move(initialText)};
}
StageParameter compressionParameter() {
  return {.name = "compression_type",
          .type = ParameterType::Text,
          .defaultText = "None",
          .help = "How the files are compressed.",
          .choices = {"GZIP", "ZLIB"}};
}
StageParameter readBufferParameter() {
  return {"buffer_size", ParameterType::Integer, "None", "Bytes to read at a time.", -1};
}
StageParameter parallelReadsParameter() {
  return {"num_parallel_reads", ParameterType::Tunable, "None", "Files to read at once; their records alternate.", 1};
}

} // namespace millrace

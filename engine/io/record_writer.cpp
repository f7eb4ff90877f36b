#include "engine/io/record_writer.h"

#include "engine/io/tfrecord.h"
#include <zlib.h>

namespace millrace {

namespace {

RecordOptions checked(const RecordOptions& options) {
  const auto require = [](std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most) {
    if (value < least || value > most) {
      invalid("{} must be from {} to {}, not {}", name, least, most, value);
    }
  };
  const int gzipBits = options.compression == Compression::Gzip ? 16 : 0;
  require("flush_mode", options.flushMode, Z_NO_FLUSH, Z_FULL_FLUSH);
  require("input_buffer_size", options.inputBufferSize, 1, 1 << 30);
  require("output_buffer_size", options.outputBufferSize, options.flushMode == Z_NO_FLUSH ? 2 : 7, 1 << 30);
  require("window_bits", options.windowBits.value_or(MAX_WBITS + gzipBits), 9 + gzipBits, MAX_WBITS + gzipBits);
  require("compression_level", options.compressionLevel, Z_DEFAULT_COMPRESSION, Z_BEST_COMPRESSION);
  require("compression_method", options.compressionMethod, Z_DEFLATED, Z_DEFLATED);
  require("mem_level", options.memLevel, 1, MAX_MEM_LEVEL);
  require("compression_strategy", options.compressionStrategy, Z_DEFAULT_STRATEGY, Z_FIXED);
  return options;
}

} // namespace

RecordWriter::RecordWriter(const std::filesystem::path& path, const RecordOptions& options)
    : options_(checked(options)), file_(path) {
  if (options.compression == Compression::None) {
    return;
  }
  output_.resize(options.outputBufferSize);
  deflater_ = std::make_unique<z_stream>();
  const int windowBits =
      options.windowBits.value_or(options.compression == Compression::Gzip ? MAX_WBITS + 16 : MAX_WBITS);
  if (deflateInit2(deflater_.get(), options.compressionLevel, options.compressionMethod, windowBits, options.memLevel,
                   options.compressionStrategy) != Z_OK) {
    throw std::bad_alloc();
  }
}

RecordWriter::~RecordWriter() {
  if (deflater_) {
    deflateEnd(deflater_.get());
  }
}

void RecordWriter::write(std::string_view record) {
  appendRecord(pending_, record);
  if (std::ssize(pending_) >= options_.inputBufferSize) {
    drain(options_.flushMode);
  }
}

void RecordWriter::drain(int flushMode) {
  if (!deflater_) {
    file_.write(std::exchange(pending_, {}));
    return;
  }
  deflater_->next_in = reinterpret_cast<Bytef*>(pending_.data());
  deflater_->avail_in = static_cast<uInt>(pending_.size());
  do {
    deflater_->next_out = reinterpret_cast<Bytef*>(output_.data());
    deflater_->avail_out = static_cast<uInt>(output_.size());
    deflate(deflater_.get(), flushMode);
    file_.write(std::string_view(output_).substr(0, output_.size() - deflater_->avail_out));
  } while (deflater_->avail_out == 0);
  pending_.clear();
}

void RecordWriter::finish() {
  drain(Z_FINISH);
  file_.flush();
}
void RecordWriter::commit() {
  finish();
  file_.commit();
}

} // namespace millrace

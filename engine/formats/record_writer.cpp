#include "engine/formats/record_writer.h"

#include "engine/formats/tfrecord.h"
#include <zlib.h>

namespace millrace {

void checkRecordOptions(const RecordOptions& options) {
  const auto require = [](std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most) {
    if (value < least || value > most) {
      invalid("{} must be from {} to {}, not {}", name, least, most, value);
    }
  };
  const bool hasGzipBits = options.compression == Compression::None ? options.windowBits > MAX_WBITS
                                                                    : options.compression == Compression::Gzip;
  const int gzipBits = hasGzipBits ? 16 : 0;
  require("flush_mode", options.flushMode, Z_NO_FLUSH, Z_FULL_FLUSH);
  require("input_buffer_size", options.inputBufferSize, 1, 1 << 30);
  require("output_buffer_size", options.outputBufferSize, options.flushMode == Z_NO_FLUSH ? 2 : 7, 1 << 30);
  require("window_bits", options.windowBits.value_or(MAX_WBITS + gzipBits), 9 + gzipBits, MAX_WBITS + gzipBits);
  require("compression_level", options.compressionLevel, Z_DEFAULT_COMPRESSION, Z_BEST_COMPRESSION);
  require("compression_method", options.compressionMethod, Z_DEFLATED, Z_DEFLATED);
  require("mem_level", options.memLevel, 1, MAX_MEM_LEVEL);
  require("compression_strategy", options.compressionStrategy, Z_DEFAULT_STRATEGY, Z_FIXED);
}

std::string_view getCompressionTypeString(const RecordOptions& options) { return compressionName(options.compression); }
std::string_view getCompressionTypeString(std::string_view name) { return compressionName(compressionFromName(name)); }
std::string_view getCompressionTypeString(std::int64_t type) {
  if (type < 0 || type > static_cast<int>(Compression::Gzip)) {
    invalid("compression_type must be 0 (none), 1 (ZLIB) or 2 (GZIP), not {}", type);
  }
  return compressionName(static_cast<Compression>(type));
}

RecordWriter::RecordWriter(const std::filesystem::path& path, const RecordOptions& options)
    : options_(options), file_(path) {
  checkRecordOptions(options);
  if (options.compression == Compression::None) {
    return;
  }
  output_.resize(std::min<std::int64_t>(options.outputBufferSize, 1 << 20));
  deflater_ = std::make_unique<z_stream>();
  const int windowBits =
      options.windowBits.value_or(options.compression == Compression::Gzip ? MAX_WBITS + 16 : MAX_WBITS);
  if (deflateInit2(deflater_.get(), options.compressionLevel, options.compressionMethod, windowBits, options.memLevel,
                   options.compressionStrategy) != Z_OK) {
    throw std::bad_alloc();
  }
  deflater_->next_out = reinterpret_cast<Bytef*>(output_.data());
  deflater_->avail_out = static_cast<uInt>(output_.size());
}

RecordWriter::~RecordWriter() {
  if (deflater_) {
    deflateEnd(deflater_.get());
  }
}

void RecordWriter::write(std::string_view record) {
  framed_.clear();
  appendRecord(framed_, record);
  if (!deflater_) {
    file_.write(framed_);
    return;
  }
  // Header, payload and checksum arrive apart, so that flushes fall where TensorFlow's do.
  constexpr std::size_t headerBytes = 12;
  append(std::string_view(framed_).substr(0, headerBytes));
  append(record);
  append(std::string_view(framed_).substr(headerBytes + record.size()));
}

void RecordWriter::append(std::string_view bytes) {
  if (std::ssize(pending_) + std::ssize(bytes) > options_.inputBufferSize) {
    compress(pending_, options_.flushMode);
    pending_.clear();
  }
  if (std::ssize(bytes) > options_.inputBufferSize) {
    compress(bytes, options_.flushMode);
  } else {
    pending_ += bytes;
  }
}

void RecordWriter::compress(std::string_view bytes, int flushMode) {
  // With less room than a flush marker needs, zlib writes the marker again. TensorFlow avoids that only for buffered
  // input.
  const bool marksFlush = flushMode == Z_SYNC_FLUSH || flushMode == Z_FULL_FLUSH;
  const uInt leastRoom = marksFlush && bytes.data() == pending_.data() ? 6 : 1;
  deflater_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  deflater_->avail_in = static_cast<uInt>(bytes.size());
  do {
    if (deflater_->avail_out < leastRoom) {
      writeOutput();
    }
    deflate(deflater_.get(), flushMode);
  } while (deflater_->avail_out == 0);
}

void RecordWriter::writeOutput() {
  file_.write(std::string_view(output_).substr(0, output_.size() - deflater_->avail_out));
  deflater_->next_out = reinterpret_cast<Bytef*>(output_.data());
  deflater_->avail_out = static_cast<uInt>(output_.size());
}

void RecordWriter::finish() {
  if (deflater_ && !std::exchange(isFinished_, true)) {
    compress(pending_, Z_FINISH);
    writeOutput();
  }
  file_.flush();
}
void RecordWriter::commit() {
  finish();
  file_.commit();
}

} // namespace millrace

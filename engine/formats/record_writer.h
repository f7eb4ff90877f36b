#pragma once

#include "engine/formats/compression.h"
#include "engine/io/atomic_file.h"

struct z_stream_s; // NOLINT(readability-identifier-naming): zlib's name.

namespace millrace {

/// TensorFlow's TFRecordOptions. Most are zlib's parameters.
struct RecordOptions {
  Compression compression = Compression::None;
  int flushMode = 0;
  std::int64_t inputBufferSize = 262144;
  std::int64_t outputBufferSize = 262144;
  /// 15 for ZLIB and 31 for GZIP if unset.
  std::optional<int> windowBits;
  int compressionLevel = -1;
  int compressionMethod = 8;
  int memLevel = 9;
  int compressionStrategy = 0;
};

/// Refuses options that would abort TensorFlow, or give a file that it cannot read back.
void checkRecordOptions(const RecordOptions& options);

/// TensorFlow's `get_compression_type_string`: "", "ZLIB" or "GZIP", from options, a name or a TFRecordCompressionType.
std::string_view getCompressionTypeString(const RecordOptions& options);
std::string_view getCompressionTypeString(std::string_view name);
std::string_view getCompressionTypeString(std::int64_t type);

/// Writes a TFRecord file, which appears only on `commit`.
class RecordWriter {
public:
  /// Checks the options.
  RecordWriter(const std::filesystem::path& path, const RecordOptions& options);
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  ~RecordWriter();

  void write(std::string_view record);
  /// Ends the file without publishing it, so that several can be published together.
  void finish();
  void commit();

private:
  void append(std::string_view bytes);
  void compress(std::string_view bytes, int flushMode);
  void writeOutput();

  RecordOptions options_;
  AtomicFile file_;
  std::unique_ptr<z_stream_s> deflater_;
  std::string pending_;
  std::string output_;
  std::string framed_;
  bool isFinished_ = false;
};

} // namespace millrace

#include "engine/formats/array_formats.h"
#include "engine/formats/compression.h"
#include "engine/formats/csv.h"
#include "engine/formats/image.h"
#include "engine/formats/tfrecord.h"
#include "engine/import/reader_proposal.h"
#include "engine/io/scratch_directory.h"
#include "engine/kernels/example_parser.h"
#include "engine/records/record_files.h"
#include "tests/fuzz/parsers.h"
#include <zlib.h>

namespace millrace {

namespace {

class MemoryStream final : public InputStream {
public:
  explicit MemoryStream(std::string_view bytes) : rest_(bytes) {}
  std::int64_t read(char* into, std::int64_t size) override {
    const std::size_t count = rest_.copy(into, size);
    rest_.remove_prefix(count);
    return static_cast<std::int64_t>(count);
  }

private:
  std::string_view rest_;
};

unsigned takeChoices(std::string_view& bytes) {
  const unsigned choices = bytes.empty() ? 0 : static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  return choices;
}

void ignoringRefusal(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    requireOrdinary(error);
  }
}

/// Gives the payloads of the records that are whole.
std::vector<std::string> mendChecksums(std::string& file) {
  const auto mend = [&](std::size_t start, std::size_t length) {
    const std::uint32_t checksum = maskedCrc32c(std::string_view(file).substr(start, length));
    std::memcpy(&file[start + length], &checksum, sizeof checksum);
  };
  std::vector<std::string> payloads;
  for (std::size_t at = 0; file.size() - at >= 12; at += payloads.back().size() + 16) {
    mend(at, 8);
    const auto length = loadLittleEndian<std::uint64_t>(&file[at]);
    if (file.size() - at < 16 || length > file.size() - at - 16) {
      break;
    }
    mend(at + 12, length);
    payloads.push_back(file.substr(at + 12, length));
  }
  return payloads;
}

std::string deflated(std::string plain, Compression compression) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, compression == Compression::Gzip ? 16 + 9 : 9, 1, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

void parseExampleAs(std::string_view record, const FeatureRequest& request, ExamplePart part) {
  const ExampleParser parser({request}, part);
  std::array<Tensor, 3> outputs;
  parser.parse(Tensor::strings({std::string(record), std::string(record)}), outputs.data());
  // Copying reads every byte that the result points to.
  outputs.front().compacted();
}

} // namespace

void fuzzRecords(std::string_view bytes) {
  const unsigned choices = takeChoices(bytes);
  const auto compression = static_cast<Compression>(choices % 3);
  const bool mends = choices / 3 % 2 == 1;
  std::string file(bytes);
  const std::vector<std::string> expected = mends ? mendChecksums(file) : std::vector<std::string>();
  if (mends && compression != Compression::None) {
    file = deflated(file, compression);
  }
  BlockReader reader(decompressing(std::make_unique<MemoryStream>(file), compression, "input"), "input",
                     1 + choices / 6 * 50);
  for (std::size_t index = 0; index < expected.size(); ++index) {
    std::optional<std::string_view> record;
    ignoringRefusal([&] { record = readRecord(reader, static_cast<std::int64_t>(index)); });
    if (record != expected[index]) {
      throw std::logic_error("a whole record was not read as it was written");
    }
  }
  for (std::int64_t index = std::ssize(expected); readRecord(reader, index); ++index) {
  }
}

void fuzzExample(std::string_view bytes) {
  using Kind = FeatureRequest::Kind;
  ignoringRefusal([&] {
    std::map<std::string, FeatureSummary> features;
    addFeatureSummaries(bytes, features);
  });
  for (const ExamplePart part : {ExamplePart::Features, ExamplePart::FeatureLists}) {
    std::string key = "absent";
    ignoringRefusal([&] { forEachFeature(bytes, part, [&](std::string_view name, std::string_view) { key = name; }); });
    for (const DType dtype : {DType::String, DType::Float32, DType::Int64}) {
      for (const FeatureRequest& request :
           {FeatureRequest{key, Kind::VarLen, dtype}, FeatureRequest{key, Kind::FixedSequence, dtype, {2}},
            FeatureRequest{key, part == ExamplePart::Features ? Kind::Fixed : Kind::FixedSequence, dtype}}) {
        ignoringRefusal([&] { parseExampleAs(bytes, request, part); });
      }
    }
  }
}

void fuzzCsv(std::string_view bytes) {
  const unsigned choices = takeChoices(bytes);
  if (choices >= 224) {
    static const ScratchDirectory folder;
    writeFileAtomically(folder.path() / "table.csv", bytes);
    proposeReader({folder.path() / "table.csv"}, folder.path(), {});
    return;
  }
  const CsvDialect dialect(choices % 2 == 0 ? "," : ";", choices / 2 % 2 == 0, "NA");
  std::vector<Tensor> defaults = {Tensor::string("-"), Tensor::scalar<std::int32_t>(0), Tensor(DType::Float32, {0}),
                                  Tensor::scalar(0.0)};
  std::rotate(defaults.begin(), defaults.begin() + choices / 4 % 4, defaults.end());
  const CsvColumns columns(dialect, defaults,
                           choices / 16 % 2 == 0 ? std::vector<std::int64_t>() : std::vector<std::int64_t>{0, 1, 2, 4});
  BlockReader reader(std::make_unique<MemoryStream>(bytes), "input", 1 + choices / 32 * 20);
  CsvFields scratch;
  while (const auto record = readCsvRecord(reader, dialect)) {
    std::vector<Tensor> row;
    for (const Tensor& value : defaults) {
      row.emplace_back(value.dtype(), Shape());
    }
    ignoringRefusal([&] {
      columns.parse(*record, reader.owner(), row, 0, scratch);
      std::ranges::for_each(row, &Tensor::compacted);
    });
  }
}

void fuzzArrays(std::string_view bytes) {
  std::string notice;
  const Tensor array = bytes.starts_with("RIFF")       ? decodeWav(bytes).samples
                       : bytes.starts_with("\xff\xd8") ? decodeJpeg(bytes, {}, notice)
                       : bytes.starts_with("\x93")     ? decodeNpy(bytes)
                       : bytes.starts_with("BM")       ? decodeBmp(bytes, bytes.size() % 2 == 0 ? 0 : 4)
                       : bytes.starts_with("GIF8")     ? decodeGif(bytes, notice)
                                                       : decodeTensorProto(bytes);
  if (decodeTensorProto(encodeTensorProto(array)) != array) {
    throw std::logic_error("a tensor changed on its way through a TensorProto");
  }
}

} // namespace millrace

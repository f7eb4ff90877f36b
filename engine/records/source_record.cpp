#include "engine/records/source_record.h"

#include "engine/core/text.h"
#include "engine/formats/example.h"
#include "engine/formats/file_kind.h"
#include "engine/io/block_reader.h"
#include "engine/records/record_files.h"

namespace millrace {

namespace {

std::string featureValuesText(const FeatureView& feature) {
  constexpr std::size_t mostValues = 6;
  std::vector<std::string> values;
  std::size_t count = 0;
  visitDType(FeatureTypes(), *feature.dtype(), [&]<class T>(T) {
    feature.forEach<T>([&](T value) {
      if (++count > mostValues) {
        return;
      }
      if constexpr (std::is_same_v<T, std::string_view>) {
        values.push_back(excerpt(value.substr(0, isValidUtf8(value) ? value.size() : 8)));
      } else {
        values.push_back(fmt::format("{}", value));
      }
    });
  });
  return fmt::format("{} [{}{}]", *feature.dtype(), joined(values),
                     count > mostValues ? fmt::format(", … {} in all", count) : "");
}

std::string exampleOrBytesText(std::string_view record) {
  std::vector<std::string> features;
  try {
    forEachFeature(record, ExamplePart::Features, [&](std::string_view name, std::string_view bytes) {
      const FeatureView feature(bytes);
      features.push_back(
          fmt::format("{}: {}", excerpt(name), feature.dtype() ? featureValuesText(feature) : "no kind"));
    });
  } catch (const Error&) {
    features.clear();
  }
  return features.empty() ? fmt::format("{} bytes: {}", record.size(), excerpt(record)) : joined(features);
}

std::string sourceLineText(const std::string& path, Compression compression, std::int64_t number,
                           const std::stop_token& stop) {
  constexpr std::size_t mostBytes = 400;
  BlockReader file(decompressing(openFile(Environment(), path), compression, path), path);
  std::optional<std::string_view> line = readLine(file);
  for (; line && number > 0; --number) {
    line = stop.stop_requested() ? std::nullopt : readLine(file);
  }
  return line ? pythonQuoted(line->substr(0, mostBytes), !isValidUtf8(line->substr(0, mostBytes))) +
                    (line->size() > mostBytes ? "..." : "")
              : "";
}

} // namespace

std::string sourceRecordText(const Environment& environment, const Origin& origin, const std::stop_token& stop) {
  try {
    const std::string path = environment.resolve(*origin.file);
    BlockReader start(openFile(environment, *origin.file), path, 4096);
    start.require(16);
    if (origin.record < 0) {
      return fmt::format("{} bytes, starting with {}", fileSize(environment, *origin.file),
                         excerpt(start.available().substr(0, 16)));
    }
    if (origin.isLine) {
      return sourceLineText(path,
                            diagnosePackaging(start.available()).text.empty() ? Compression::None
                                                                              : sniffCompression(start.available()),
                            origin.record, stop);
    }
    std::string text;
    std::int64_t index = 0;
    forEachRecordIn(path, [&](std::string_view record) {
      text = index++ == origin.record ? exampleOrBytesText(record) : "";
      return text.empty() && !stop.stop_requested();
    });
    return text;
  } catch (const Error&) {
    return "";
  }
}

} // namespace millrace

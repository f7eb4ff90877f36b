#include "engine/exchange/record_files.h"

#include "engine/io/example.h"
#include "engine/io/tfrecord.h"
#include <list>

namespace millrace {

namespace {

Compression forEachRecordIn(const std::string& path, const std::function<void(std::string_view)>& visit) {
  const Environment here;
  BlockReader start(openFile(here, path), path, 4096);
  // A plain file's first length can look like a compression header, so its checksum decides.
  const bool isPlain = start.require(12) && maskedCrc32c(start.available().substr(0, 8)) ==
                                                loadLittleEndian<std::uint32_t>(&start.available()[8]);
  const Compression compression = isPlain ? Compression::None : sniffCompression(start.available());
  BlockReader file(decompressing(openFile(here, path), compression, path), path);
  for (std::int64_t index = 0; const auto record = readRecord(file, index); ++index) {
    visit(*record);
  }
  return compression;
}

void addFeatureSummaries(std::string_view record, std::map<std::string, FeatureSummary>& features) {
  forEachFeature(record, ExamplePart::Features, [&](std::string_view name, std::string_view bytes) {
    const FeatureView feature(bytes);
    if (const auto dtype = feature.dtype()) {
      std::int64_t count = 0;
      visitDType(FeatureTypes(), *dtype, [&]<class T>(T) { feature.forEach<T>([&](T) { ++count; }); });
      FeatureSummary& summary = features[std::string(name)];
      summary.types.insert(*dtype);
      summary.lengths.add(count);
    }
  });
  forEachFeature(record, ExamplePart::FeatureLists, [&](std::string_view name, std::string_view bytes) {
    FeatureSummary& summary = features[std::string(name)];
    const std::vector<FeatureView> steps = featureListSteps(bytes);
    for (const FeatureView& step : steps) {
      if (const auto dtype = step.dtype()) {
        summary.types.insert(*dtype);
      }
    }
    summary.lengths.add(std::ssize(steps));
    summary.isList = true;
  });
}

} // namespace

std::string featureTypeNames(const FeatureSummary& feature) {
  std::string names;
  for (const DType dtype : feature.types) {
    names.append(names.empty() ? "" : "/").append(dtypeName(dtype));
  }
  return names;
}

RecordFileSummary inspectRecords(const std::string& path) {
  RecordFileSummary summary;
  bool areExamples = true;
  summary.compression = forEachRecordIn(path, [&](std::string_view record) {
    summary.recordBytes.add(std::ssize(record));
    try {
      if (areExamples) {
        addFeatureSummaries(record, summary.features);
      }
    } catch (const Error&) {
      areExamples = false;
      summary.features.clear();
    }
  });
  return summary;
}

std::vector<std::string> convertRecords(const std::vector<std::string>& inputs, const std::string& output, int shards,
                                        const RecordOptions& options) {
  std::vector<std::string> names;
  std::list<RecordWriter> writers;
  for (int i = 0; i < shards; ++i) {
    writers.emplace_back(names.emplace_back(shards == 1 ? output : fmt::format("{}-{:05}-of-{:05}", output, i, shards)),
                         options);
  }
  auto next = writers.begin();
  for (const std::string& input : inputs) {
    forEachRecordIn(input, [&](std::string_view record) {
      next->write(record);
      next = std::next(next) == writers.end() ? writers.begin() : std::next(next);
    });
  }
  for (RecordWriter& writer : writers) {
    writer.finish();
  }
  for (RecordWriter& writer : writers) {
    writer.commit();
  }
  return names;
}

} // namespace millrace

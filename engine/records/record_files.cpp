#include "engine/records/record_files.h"

#include "engine/core/text.h"
#include "engine/formats/example.h"
#include "engine/formats/record_recovery.h"
#include "engine/formats/tfrecord.h"
#include "engine/function/function.h"

namespace millrace {

void RecordProgress::note(std::int64_t records) const {
  checkStop(stop);
  if (onRecords) {
    onRecords(records);
  }
}

Compression forEachRecordIn(const std::string& path, const std::function<bool(std::string_view)>& visit) {
  const Environment here;
  const Compression compression = recordCompressionOf(path);
  BlockReader file(decompressing(openFile(here, path), compression, path), path);
  for (std::int64_t index = 0; const auto record = readRecord(file, index); ++index) {
    if (!visit(*record)) {
      break;
    }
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

std::string featureTypeNames(const FeatureSummary& feature) {
  std::string names;
  for (const DType dtype : feature.types) {
    names.append(names.empty() ? "" : "/").append(dtypeName(dtype));
  }
  return names;
}

std::string describeRecords(const RecordFileSummary& summary) {
  const SizeRange& bytes = summary.recordBytes;
  std::string text =
      fmt::format("{} records, {}", bytes.count,
                  summary.compression == Compression::None ? "not compressed" : compressionName(summary.compression));
  if (bytes.count > 0) {
    text += fmt::format("; {} to {} each, {} in all", formatBytes(static_cast<double>(bytes.least)),
                        formatBytes(static_cast<double>(bytes.most)), formatBytes(static_cast<double>(bytes.total)));
  }
  return text;
}

std::string describeFeatureLengths(const FeatureSummary& feature, const RecordFileSummary& summary) {
  const SizeRange& lengths = feature.lengths;
  return fmt::format("{} {}{}",
                     lengths.least == lengths.most ? std::to_string(lengths.most)
                                                   : fmt::format("{} to {}", lengths.least, lengths.most),
                     feature.isList      ? "steps"
                     : lengths.most == 1 ? "value"
                                         : "values",
                     lengths.count < summary.recordBytes.count ? fmt::format(", in {} of the records", lengths.count)
                                                               : "");
}

std::vector<std::string> RecordTarget::fileNames() const {
  if (output.empty() || shards < 1) {
    invalid("records need a file name and at least one shard");
  }
  std::vector<std::string> names;
  for (int i = 0; i < shards; ++i) {
    names.push_back(shards == 1 ? output : fmt::format("{}-{:05}-of-{:05}", output, i, shards));
  }
  return names;
}

ShardedRecordWriter::ShardedRecordWriter(const RecordTarget& target, RecordProgress progress)
    : progress_(std::move(progress)), written_{target.fileNames()} {
  for (const std::string& name : written_.files) {
    writers_.push_back(std::make_unique<RecordWriter>(name, target.options));
  }
}

void ShardedRecordWriter::write(std::string_view record) {
  writers_[written_.records % writers_.size()]->write(record);
  progress_.note(++written_.records);
}

WrittenRecords ShardedRecordWriter::commit() {
  for (const auto& writer : writers_) {
    writer->finish();
  }
  checkStop(progress_.stop);
  for (const auto& writer : writers_) {
    writer->commit();
  }
  return written_;
}

WrittenRecords convertRecords(const std::vector<std::string>& inputs, const RecordTarget& target,
                              const RecordProgress& progress) {
  ShardedRecordWriter writer(target, progress);
  for (const std::string& input : inputs) {
    forEachRecordIn(input, [&](std::string_view record) {
      writer.write(record);
      return true;
    });
  }
  return writer.commit();
}

} // namespace millrace

#include "engine/records/record_files.h"

#include "engine/core/text.h"
#include "engine/formats/example.h"
#include "engine/formats/record_recovery.h"
#include "engine/formats/spared_files.h"
#include "engine/formats/tfrecord.h"
#include "engine/function/function.h"
#include "engine/records/shard_names.h"

namespace millrace {

namespace {

/// Equal for two sets of files that hold the same records, in any order.
std::pair<std::int64_t, std::uint64_t> digestOf(const std::vector<std::string>& paths, const RecordProgress& progress) {
  std::pair<std::int64_t, std::uint64_t> digest;
  for (const std::string& path : paths) {
    forEachRecordIn(path, [&](std::string_view record) {
      checkStop(progress.stop);
      digest = {digest.first + 1, digest.second + std::hash<std::string_view>()(record)};
      return true;
    });
  }
  return digest;
}

/// A shell turns `-o part-*` into the first match as the output, and the others as inputs.
bool looksLikeFirstMatch(const std::filesystem::path& output, const std::vector<std::string>& inputs) {
  return std::ranges::all_of(inputs, [&](const std::filesystem::path& input) {
    return output < input && (input.parent_path() == output.parent_path() || input.filename() == output.filename());
  });
}

} // namespace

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

std::vector<std::string> RecordTarget::otherShards() const {
  const std::filesystem::path path = output;
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", ignored)) {
    const std::optional<ShardName> shard = ShardName::of(entry.path().filename().string());
    if (shards > 1 && shard && shard->start == path.filename().string() && shard->ending.empty() &&
        shard->count != shards) {
      names.push_back(path.parent_path() / entry.path().filename());
    }
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> RecordTarget::filesInTheWay() const {
  std::vector<std::string> names = fileNames();
  std::error_code ignored;
  std::erase_if(names, [&](const std::string& name) { return !std::filesystem::is_regular_file(name, ignored); });
  std::ranges::copy(otherShards(), std::back_inserter(names));
  return names;
}

ShardedRecordWriter::ShardedRecordWriter(const RecordTarget& target, RecordProgress progress)
    : progress_(std::move(progress)), written_{target.fileNames()}, replaced_(target.otherShards()) {
  for (const std::string& name : target.replacesAnything ? std::vector<std::string>() : target.filesInTheWay()) {
    refuseToReplace(name, reasonToSpare(name, OutputKind::Records));
  }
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
  for (const std::string& name : replaced_) {
    if (std::remove(name.c_str()) != 0) {
      failFromErrno("remove the old shard", name);
    }
  }
  return written_;
}

WrittenRecords convertRecords(std::vector<std::string> inputs, const RecordTarget& target,
                              const RecordProgress& progress) {
  ShardedRecordWriter writer(target, progress);
  const std::vector<std::string> old = target.filesInTheWay();
  std::vector<std::string> others = inputs;
  const bool readsOld = std::erase_if(others, [&](const std::string& input) {
                          std::error_code ignored;
                          return std::ranges::any_of(old, [&](const std::string& name) {
                            return std::filesystem::equivalent(input, name, ignored);
                          });
                        }) > 0;
  if (readsOld || (!old.empty() && looksLikeFirstMatch(old.front(), inputs))) {
    if (!others.empty() && digestOf(old, progress) == digestOf(others, progress)) {
      inputs = others;
    } else if (!target.replacesAnything) {
      refuseToReplace(old.front(),
                      readsOld ? "is one of the inputs"
                               : "holds other records, and looks like the first match of a pattern after --output");
    }
  }
  for (const std::string& input : inputs) {
    forEachRecordIn(input, [&](std::string_view record) {
      writer.write(record);
      return true;
    });
  }
  return writer.commit();
}

} // namespace millrace

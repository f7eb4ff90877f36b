#include "engine/core/text.h"
#include "engine/formats/example.h"
#include "engine/function/function.h"
#include "engine/import/reader_kinds.h"
#include "engine/records/record_files.h"

namespace millrace {

namespace {

constexpr std::size_t sampledFiles = 8;
constexpr std::int64_t sampledRecordsPerFile = 200;
constexpr std::int64_t surveyedImagesPerFile = 12;

struct RecordSample {
  void add(std::string_view record, bool surveysImages) {
    ++records;
    try {
      addFeatureSummaries(record, features);
      if (surveysImages) {
        survey(record);
      }
    } catch (const Error&) {
      areExamples = false;
    }
  }

  void survey(std::string_view record) {
    forEachFeature(record, ExamplePart::Features, [&](std::string_view name, std::string_view bytes) {
      if (const FeatureView feature(bytes); feature.dtype() == DType::String) {
        feature.forEach<std::string_view>([&](std::string_view value) {
          if (!images[std::string(name)].add(value)) {
            notImages.emplace(name);
          }
        });
      }
    });
  }

  bool isFixed(const FeatureSummary& feature) const {
    return !feature.isList && feature.lengths.count == records && feature.lengths.least == feature.lengths.most &&
           feature.lengths.least > 0;
  }

  std::int64_t records = 0;
  bool areExamples = true;
  std::map<std::string, FeatureSummary> features;
  std::map<std::string, ImageSurvey> images;
  std::set<std::string> notImages;
};

std::string featureDescriptions(const RecordSample& sample, bool ofLists) {
  std::string lines;
  for (const auto& [name, feature] : sample.features) {
    if (feature.isList != ofLists || feature.types.size() != 1) {
      continue;
    }
    const std::string shape = feature.lengths.most == 1 ? "[]" : fmt::format("[{}]", feature.lengths.most);
    lines += fmt::format("        {}: tf.io.{}tf.{}),\n", pythonQuoted(name),
                         sample.isFixed(feature) ? "FixedLenFeature(" + shape + ", " : "VarLenFeature(",
                         *feature.types.begin());
  }
  return lines;
}

void addParsing(const RecordSample& sample, ReaderProposal& proposal) {
  const std::string lists = featureDescriptions(sample, true);
  std::string parse = "def parse(record):\n    features = {\n" + featureDescriptions(sample, false) + "    }\n";
  parse += lists.empty() ? "    row = tf.io.parse_single_example(record, features)\n"
                         : "    lists = {\n" + lists +
                               "    }\n    row, steps = tf.io.parse_single_sequence_example(record, features, lists)\n "
                               "   row.update(steps)\n";
  std::string resize;
  for (const auto& [name, feature] : sample.features) {
    if (feature.types.size() > 1) {
      proposal.summary += fmt::format(" The feature {} is left out, since its type varies.", excerpt(name));
    }
    if (feature.types.size() != 1 || !sample.isFixed(feature) || feature.lengths.most != 1 ||
        !sample.images.contains(name) || sample.notImages.contains(name)) {
      continue;
    }
    const std::string item = "row[" + pythonQuoted(name) + "]";
    parse += fmt::format("    {} = {}\n", item, sample.images.at(name).decodingOf(item));
    resize +=
        sample.images.at(name).sizesDiffer() ? fmt::format("    {} = {}\n", item, ImageSurvey::resizingOf(item)) : "";
  }
  proposal.addStage("parse", "map",
                    {{"map_func", parse + "    return row"}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
  if (!resize.empty()) {
    proposal.addStage(
        "resize", "map",
        {{"map_func", "def resize(row):\n" + resize + "    return row"}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
    proposal.summary += " The images differ in size, so they are resized for batching.";
  }
}

} // namespace

void proposeRecordReader(const std::vector<std::string>& files, ReaderProposal& proposal, const std::stop_token& stop) {
  RecordSample sample;
  std::optional<Compression> compression;
  for (const std::string& file : spreadSample(files, sampledFiles)) {
    std::int64_t count = 0;
    const Compression found = forEachRecordIn(file, [&](std::string_view record) {
      checkStop(stop);
      sample.add(record, count < surveyedImagesPerFile);
      return ++count < sampledRecordsPerFile;
    });
    if (count > 0 && compression.value_or(found) != found) {
      invalid("{} is not compressed as the files before it are; add the two kinds separately", file);
    }
    compression = count > 0 ? found : compression;
  }
  const std::string_view compressionText = compressionName(compression.value_or(Compression::None));
  proposal.addStage("read", "tfrecord",
                    {{"compression_type", compressionText.empty() ? "" : pythonQuoted(compressionText)}});
  if (!sample.areExamples || sample.features.empty()) {
    proposal.summary += " The records are not tf.train.Example messages, so they are left as bytes.";
    return;
  }
  proposal.summary += fmt::format(" The features are those of {} records.", sample.records);
  addParsing(sample, proposal);
}

} // namespace millrace

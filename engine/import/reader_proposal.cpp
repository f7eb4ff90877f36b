#include "engine/import/reader_proposal.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/function.h"
#include "engine/import/reader_kinds.h"
#include "engine/io/file_pattern.h"
#include "engine/records/record_files.h"
#include <re2/re2.h>

namespace millrace {

namespace {

namespace fs = std::filesystem;

enum class DataKind : std::uint8_t { Unknown, Text, Audio, Image, Csv, Records };

bool holdsRecords(const std::string& file) {
  bool found = false;
  try {
    forEachRecordIn(file, [&](std::string_view) { return !(found = true); });
  } catch (const Error&) {
    return false;
  }
  return found;
}

/// By the name where that tells, since a folder may hold a million files.
DataKind kindOfFile(const std::string& file) {
  static const std::array<std::pair<RE2, DataKind>, 6> patterns = {
      {{R"(\.(jpe?g|png|gif|bmp)$)", DataKind::Image},
       {R"(\.wav$)", DataKind::Audio},
       {R"(\.(csv|tsv)(\.gz)?$)", DataKind::Csv},
       {R"(^(readme|licen[cs]e|credits)|\.(json|md|pbtxt|py|yaml|idx)$)", DataKind::Unknown},
       {R"(\.tfrec)", DataKind::Records},
       {R"(\.(txt|text|jsonl|log)(\.gz)?$)", DataKind::Text}}};
  const std::string name = asciiLower(fs::path(file).filename().string());
  for (const auto& [pattern, kind] : patterns) {
    if (RE2::PartialMatch(name, pattern)) {
      return kind;
    }
  }
  return holdsRecords(file) ? DataKind::Records : DataKind::Unknown;
}

struct FoundData {
  DataKind kind = DataKind::Unknown;
  std::vector<std::string> files;
  /// The folders that the files lie in, if they stand for classes.
  std::vector<std::string> classes;
  std::string remarks;
  /// The files stand for all of their kind in their folders, also those that come later.
  bool isOpenEnded = false;
};

std::vector<std::string> entriesOf(const fs::path& folder, bool wantsFolders) {
  std::vector<std::string> paths;
  for (const std::string& name : listFolder(Environment(), folder.string())) {
    if (!name.starts_with('.') && fs::is_directory(folder / name) == wantsFolders) {
      paths.push_back((folder / name).string());
    }
  }
  return paths;
}

/// The files of the commonest kind. Records win in any number, since label lists and samples often lie beside them.
FoundData commonestKind(const std::vector<std::string>& files, const std::stop_token& stop) {
  std::map<DataKind, std::vector<std::string>> byKind;
  for (const std::string& file : files) {
    checkStop(stop);
    byKind[kindOfFile(file)].push_back(file);
  }
  byKind.erase(DataKind::Unknown);
  FoundData found;
  for (auto& [kind, members] : byKind) {
    if (members.size() >= found.files.size() || kind == DataKind::Records) {
      found = {kind, std::move(members)};
    }
  }
  found.remarks = found.files.size() < files.size()
                      ? fmt::format(" {} of the {} files are of another kind, and are left out.",
                                    files.size() - found.files.size(), files.size())
                      : "";
  return found;
}

bool isForTraining(const std::string& path) {
  return asciiLower(fs::path(path).filename().string()).find("train") != std::string::npos;
}

/// Validation data must not slip into training just because it lies in the same folder.
void keepTrainingSplit(FoundData& found) {
  if (found.kind >= DataKind::Csv && std::ranges::any_of(found.files, isForTraining)) {
    if (const std::size_t others = std::erase_if(found.files, std::not_fn(isForTraining)); others > 0) {
      found.remarks += fmt::format(" {} without “train” in the name {} left out.", others, others == 1 ? "is" : "are");
    }
  }
}

/// The folders of the files, unless they only split up a corpus.
std::vector<std::string> classesOf(const FoundData& found) {
  static const RE2 plainText(R"((?i)\.te?xt$)");
  static const RE2 split(R"((?i)val|valid|validation|dev|test|testing)");
  std::set<std::string> classes;
  for (const std::string& file : found.files) {
    const std::string folder = fs::path(file).parent_path().filename().string();
    if (found.kind == DataKind::Text && (!RE2::PartialMatch(file, plainText) || RE2::FullMatch(folder, split))) {
      return {};
    }
    classes.insert(folder);
  }
  if (found.kind >= DataKind::Csv || (found.kind == DataKind::Text && classes.size() < 2)) {
    return {};
  }
  return {classes.begin(), classes.end()};
}

FoundData searchFolder(const fs::path& folder, const std::stop_token& stop) {
  FoundData direct = commonestKind(entriesOf(folder, false), stop);
  const std::vector<std::string> folders = entriesOf(folder, true);
  keepTrainingSplit(direct);
  if (direct.kind == DataKind::Records || folders.empty()) {
    return direct;
  }
  for (const std::string& inner : folders) {
    if (const std::string name = asciiLower(fs::path(inner).filename().string());
        name == "train" || name == "training") {
      FoundData training = searchFolder(inner, stop);
      training.remarks += fmt::format(" Only the folder {} is read.", excerpt(fs::path(inner).filename().string()));
      return training;
    }
  }
  std::vector<std::string> nestedFiles;
  for (const std::string& inner : folders) {
    std::ranges::move(entriesOf(inner, false), std::back_inserter(nestedFiles));
  }
  FoundData nested = commonestKind(nestedFiles, stop);
  nested.classes = classesOf(nested);
  return nested.files.size() > direct.files.size() ? nested : direct;
}

/// The texts' common start and end with a star between, unless they are all the same.
std::string commonPattern(const std::vector<std::string>& texts) {
  std::string_view start = texts.front();
  for (const std::string& text : texts) {
    start = start.substr(0, std::ranges::mismatch(start, text).in1 - start.begin());
  }
  std::string_view end = std::string_view(texts.front()).substr(start.size());
  for (const std::string& text : texts) {
    const std::string_view rest = std::string_view(text).substr(start.size());
    end = end.substr(std::mismatch(end.rbegin(), end.rend(), rest.rbegin(), rest.rend()).first.base() - end.begin());
  }
  if (std::ranges::all_of(texts, [&](const std::string& text) { return text == start; })) {
    return std::string(start);
  }
  // Shard numbers often start with the same zeros.
  start = start.substr(0, start.find_last_not_of("0123456789") + 1);
  return fmt::format("{}*{}", start, end.substr(std::min(end.find_first_of(".-_"), end.size())));
}

std::vector<std::string> patternsFor(const std::vector<std::string>& files) {
  std::map<std::string, std::vector<std::string>> byExtension;
  std::vector<std::string> folders;
  for (const fs::path file : files) {
    byExtension[file.extension().string().size() <= 5 ? file.extension().string() : ""].push_back(
        file.filename().string());
    folders.push_back(file.parent_path().string());
  }
  const std::string folder = commonPattern(folders);
  std::vector<std::string> patterns;
  for (const auto& [extension, names] : byExtension) {
    patterns.push_back((fs::path(folder) / commonPattern(names)).string());
  }
  return patterns;
}

/// Every name that starts as `anyName` says, with each extension that the files have.
std::vector<std::string> openPatternsFor(const FoundData& found, const std::string& anyName) {
  static const RE2 extension(R"((\.[[:alpha:]]+)$)");
  const fs::path first = fs::path(found.files.front()).parent_path();
  const bool inOneFolder = found.classes.empty() && std::ranges::all_of(found.files, [&](const std::string& file) {
                             return fs::path(file).parent_path() == first;
                           });
  const fs::path stem = (inOneFolder ? first : first.parent_path() / anyName) / anyName;
  std::set<std::string> patterns;
  for (const std::string& file : found.files) {
    std::string end;
    RE2::PartialMatch(file, extension, &end);
    patterns.insert(stem.string() + end);
  }
  return {patterns.begin(), patterns.end()};
}

/// The widest patterns that match just the files. Empty if there are none.
std::vector<std::string> fittingPatterns(const FoundData& found) {
  std::vector<std::vector<std::string>> candidates;
  if (found.isOpenEnded) {
    candidates = {openPatternsFor(found, "*"), openPatternsFor(found, "[^.]*")};
  }
  candidates.push_back(patternsFor(found.files));
  for (const std::vector<std::string>& patterns : candidates) {
    std::vector<std::string> matches;
    for (const std::string& pattern : patterns) {
      std::ranges::move(matchFiles(Environment(), pattern), std::back_inserter(matches));
    }
    std::ranges::sort(matches);
    if (matches == found.files) {
      return patterns;
    }
  }
  return {};
}

void addFileNames(const FoundData& found, const fs::path& baseDirectory, ReaderProposal& proposal) {
  const auto literal = [&](const std::vector<std::string>& paths) {
    std::vector<std::string> items;
    for (const fs::path path : paths) {
      const fs::path relative = path.lexically_relative(baseDirectory);
      items.push_back(pythonQuoted((relative.empty() || *relative.begin() == ".." ? path : relative).string()));
    }
    return joined(items, ",\n ");
  };
  const std::vector<std::string> patterns = fittingPatterns(found);
  // In class order, any shuffle buffer smaller than the data would give batches of one class.
  const bool shuffles = !found.classes.empty();
  if (!patterns.empty()) {
    proposal.addStage("files", "list_files",
                      {{"file_pattern", patterns.size() == 1 ? literal(patterns) : "[" + literal(patterns) + "]"},
                       {shuffles ? "seed" : "shuffle", shuffles ? "1" : "False"}});
    return;
  }
  proposal.addStage("files", "from_tensor_slices", {{"tensors", "[" + literal(found.files) + "]"}});
  if (shuffles) {
    proposal.addStage("mix", "shuffle", {{"buffer_size", std::to_string(found.files.size())}, {"seed", "1"}});
  }
}

/// The lines of a function that set `label` from `path`. Reading the classes from the disk on each run would renumber
/// them when one is added, so they are fixed, and another one is an error.
std::string labelling(const FoundData& found, ReaderProposal& proposal) {
  std::vector<std::string> names;
  for (const std::string& name : found.classes) {
    names.push_back(pythonQuoted(name));
  }
  proposal.summary += fmt::format(" The labels number the {} folders in sorted order.", found.classes.size());
  return "    classes = tf.constant([" + joined(names) + R"(])
    matches = classes == tf.strings.regex_replace(path, "^(.*/)?([^/]*)/[^/]*$", r"\2")
    tf.debugging.Assert(tf.reduce_any(matches), ["the folder is new; add it to the end of classes", path])
    label = tf.argmax(tf.cast(matches, tf.int32))
)";
}

void proposeTextReader(const FoundData& found, ReaderProposal& proposal) {
  if (found.classes.empty()) {
    proposal.addStage("read", "text_lines",
                      {{"compression_type", asciiLower(found.files.front()).ends_with(".gz") ? R"("GZIP")" : ""}});
    return;
  }
  constexpr std::uintmax_t longestExample = 256 << 10;
  const std::string start = "def load(path):\n" + labelling(found, proposal);
  if (found.files.size() > found.classes.size() &&
      std::ranges::any_of(spreadSample(found.files, 32),
                          [](const std::string& file) { return fs::file_size(file) <= longestExample; })) {
    proposal.summary += " Each file is one example.";
    proposal.addStage(
        "load", "map",
        {{"map_func", start + "    return tf.io.read_file(path), label"}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
    return;
  }
  proposal.summary += " Each line is one example.";
  proposal.addStage("load", "interleave",
                    {{"map_func", start + "    return tf.data.TextLineDataset(path).map(lambda line: (line, label))"},
                     {"cycle_length", std::to_string(std::min<std::size_t>(found.files.size(), 64))}});
}

void proposeMediaReader(const FoundData& found, ReaderProposal& proposal) {
  std::string load = "def load(path):\n";
  ImageSurvey survey;
  const bool isImage = found.kind == DataKind::Image;
  for (const std::string& file : spreadSample(found.files, isImage ? 32 : 0)) {
    survey.add(readWholeFile(Environment(), file).text());
  }
  load += isImage ? "    image = " + survey.decodingOf("tf.io.read_file(path)") + "\n"
                  : "    audio, _ = tf.audio.decode_wav(tf.io.read_file(path), desired_channels=1)\n";
  if (survey.sizesDiffer()) {
    load += "    image = " + ImageSurvey::resizingOf("image") + "\n";
    proposal.summary += " The images differ in size, so they are resized for batching.";
  }
  const std::string result = isImage ? "    return image" : "    return audio[:, 0]";
  load += found.classes.empty() ? result : labelling(found, proposal) + result + ", label";
  proposal.addStage("load", "map", {{"map_func", load}, {"num_parallel_calls", "tf.data.AUTOTUNE"}});
}

} // namespace

void ReaderProposal::addStage(const std::string& name, const std::string& op,
                              const std::vector<std::pair<std::string, std::string>>& arguments) {
  proto::Stage& stage = stages.emplace_back();
  stage.set_name(name);
  stage.set_op(op);
  for (const auto& [parameter, source] : arguments) {
    if (!source.empty()) {
      proto::Argument& argument = *stage.add_arguments();
      argument.set_name(parameter);
      argument.set_source(source);
    }
  }
}

ReaderProposal proposeReader(const std::vector<fs::path>& paths, const fs::path& baseDirectory,
                             const std::stop_token& stop) {
  std::vector<std::string> files;
  for (const fs::path& path : paths) {
    if (!fs::exists(path)) {
      fail(ErrorCode::NotFound, "{} does not exist", path.string());
    }
    if (fs::is_directory(path) && paths.size() > 1) {
      invalid("{} is a folder; add one folder at a time, or the folder that holds them", path.string());
    }
    files.push_back(fs::absolute(path).lexically_normal().string());
  }
  const bool isFolder = files.size() == 1 && fs::is_directory(files.front());
  FoundData found = isFolder ? searchFolder(files.front(), stop) : commonestKind(files, stop);
  if (found.files.empty()) {
    invalid("found no TFRecord, CSV, text, image or WAV files in {}", excerpt(joined(files)));
  }
  std::ranges::sort(found.files);
  // A validation file may yet be put beside files that are named for training.
  found.isOpenEnded = found.kind >= DataKind::Csv ? isFolder && !isForTraining(found.files.front())
                                                  : isFolder || found.files.size() > 1;

  static constexpr std::array<const char*, 6> kindNames = {"", "text", "WAV", "image", "CSV", "TFRecord"};
  ReaderProposal proposal{fmt::format("{} {} file{}.{}", formatQuantity(static_cast<double>(found.files.size())),
                                      kindNames.at(static_cast<std::size_t>(found.kind)),
                                      found.files.size() == 1 ? "" : "s", found.remarks)};
  addFileNames(found, fs::absolute(baseDirectory / ".").lexically_normal(), proposal);
  if (found.kind == DataKind::Records) {
    proposeRecordReader(found.files, proposal, stop);
  } else if (found.kind == DataKind::Csv) {
    proposeCsvReader(found.files, proposal);
  } else if (found.kind == DataKind::Text) {
    proposeTextReader(found, proposal);
  } else {
    proposeMediaReader(found, proposal);
  }
  return proposal;
}

std::vector<std::string> addReader(Document& document, const ReaderProposal& proposal) {
  constexpr int columnStep = 260;
  constexpr int rowStep = 180;
  int x = 0;
  int y = 0;
  for (bool isFirst = true; const proto::Stage& stage : document.stages()) {
    x = isFirst ? stage.position().x() : std::min(x, stage.position().x());
    y = std::max(std::exchange(isFirst, false) ? std::numeric_limits<int>::min() : y, stage.position().y() + rowStep);
  }
  std::vector<std::string> ids;
  for (proto::Stage stage : proposal.stages) {
    stage.set_id(uniqueStageName(document, stage.name()));
    stage.set_name(stage.id());
    if (!ids.empty()) {
      stage.add_inputs(ids.back());
    }
    ids.push_back(stage.id());
    *document.add_stages() = std::move(stage);
    moveNode(document, ids.back(), std::exchange(x, x + columnStep), y);
  }
  if (document.output().empty()) {
    document.set_output(ids.back());
    moveNode(document, trainingJobId, x, y);
  }
  return ids;
}

} // namespace millrace

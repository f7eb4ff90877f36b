#include "engine/records/record_scan.h"

#include "engine/core/text.h"
#include "engine/io/file_pattern.h"
#include "engine/records/shard_names.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

std::vector<std::string> filesAtPlace(const std::string& place) {
  const Environment here;
  std::error_code ignored;
  std::vector<std::string> paths;
  if (std::filesystem::is_directory(place, ignored)) {
    for (const std::string& name : listFolder(here, place)) {
      if (!name.starts_with('.')) {
        paths.push_back(std::filesystem::path(place) / name);
      }
    }
  } else if (std::filesystem::exists(place, ignored) || place.find_first_of("*?[") == std::string::npos) {
    fileSize(here, place); // Fails, with the reason, if it cannot be opened.
    return {place};
  } else {
    paths = matchFiles(here, place, GlobStyle::PythonRecursive);
  }
  std::erase_if(paths, [&](const std::string& path) { return std::filesystem::is_directory(path, ignored); });
  if (paths.empty()) {
    fail(ErrorCode::NotFound, "{}",
         explainNoMatch(here, std::filesystem::is_directory(place, ignored) ? place + "/*" : place));
  }
  return paths;
}

/// The deepest folder that holds all the files, so that those of one name in different folders stay apart.
std::filesystem::path folderAboveAll(const std::vector<ScannedFile>& files) {
  std::filesystem::path above = std::filesystem::absolute(files.front().path).lexically_normal().parent_path();
  for (const ScannedFile& file : files) {
    while (*std::filesystem::absolute(file.path).lexically_normal().lexically_relative(above).begin() == "..") {
      above = above.parent_path();
    }
  }
  return above;
}

std::string pluralOf(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace

bool RecordScan::isDamaged() const {
  return std::ranges::any_of(files, [](const ScannedFile& file) { return !file.damage.empty(); });
}

std::vector<std::string> recordFilesAt(const std::vector<std::string>& places) {
  std::vector<std::string> paths;
  std::set<std::filesystem::path> seen;
  for (const std::string& place : places) {
    for (const std::string& path : filesAtPlace(place)) {
      if (seen.insert(std::filesystem::absolute(path).lexically_normal()).second) {
        paths.push_back(path);
      }
    }
  }
  return paths;
}

RecordScan scanRecords(const std::vector<std::string>& paths, const RecordProgress& progress) {
  RecordScan scan{.shardFaults = shardSetFaults(paths)};
  RecordFileSummary& total = scan.total;
  bool areExamples = true;
  const auto noteProgress = [&] { progress.note(total.recordBytes.count); };
  const auto summarize = [&](std::string_view record) {
    ++scan.files.back().records;
    total.recordBytes.add(std::ssize(record));
    try {
      if (areExamples) {
        addFeatureSummaries(record, total.features);
      }
    } catch (const Error&) {
      areExamples = false;
      total.features.clear();
    }
    noteProgress();
  };
  for (const std::string& path : paths) {
    ScannedFile& file = scan.files.emplace_back(ScannedFile{path});
    try {
      file.compression = recordCompressionOf(path);
      file.damage = recoverRecords(path, summarize, noteProgress);
    } catch (const Error& error) {
      noteProgress();
      file.damage.push_back({.cause = "is unreadable: " + error.message});
    }
  }
  total.compression = scan.files.empty() ? Compression::None : scan.files.front().compression;
  return scan;
}

void salvageRecords(RecordScan& scan, const std::filesystem::path& folder, const RecordProgress& progress) {
  if (!scan.isDamaged()) {
    return;
  }
  const std::filesystem::path above = folderAboveAll(scan.files);
  std::vector<std::pair<ScannedFile*, std::filesystem::path>> copies;
  std::error_code ignored;
  for (ScannedFile& file : scan.files) {
    if (!file.damage.empty() && file.records > 0) {
      const std::filesystem::path copy =
          folder / std::filesystem::absolute(file.path).lexically_normal().lexically_relative(above);
      if (std::filesystem::exists(copy, ignored)) {
        fail(ErrorCode::AlreadyExists, "{} already exists, and salvaging replaces nothing; choose another folder",
             copy.string());
      }
      copies.emplace_back(&file, copy);
    }
  }
  std::int64_t records = 0;
  for (const auto& [file, copy] : copies) {
    // If this fails, the writer says why.
    std::filesystem::create_directories(copy.parent_path(), ignored);
    RecordWriter writer(copy, {.compression = file->compression});
    recoverRecords(
        file->path,
        [&](std::string_view record) {
          writer.write(record);
          progress.note(++records);
        },
        [&] { progress.note(records); });
    writer.commit();
    file->salvagedTo = copy;
  }
}

std::string describeScan(const RecordScan& scan) {
  std::string text = describeRecords(scan.total);
  if (scan.files.size() > 1) {
    const auto others = std::ranges::count_if(
        scan.files, [&](const ScannedFile& file) { return file.compression != scan.total.compression; });
    text = fmt::format("{} files, {}{}", scan.files.size(), text,
                       others > 0 ? "; another compression in " + pluralOf(others, "file") : "");
  }
  return text;
}

std::string describeScanDamage(const RecordScan& scan) {
  std::size_t faults = 0;
  std::size_t files = 0;
  for (const ScannedFile& file : scan.files) {
    faults += file.damage.size();
    files += file.damage.empty() ? 0 : 1;
  }
  return pluralOf(faults, "fault") +
         (scan.files.size() > 1 ? fmt::format(" in {} of {} files", files, scan.files.size()) : "");
}

std::string recordScanJson(const RecordScan& scan) {
  using ScanJson = nlohmann::ordered_json;
  ScanJson features = ScanJson::object();
  for (const auto& [name, feature] : scan.total.features) {
    features[name] = {{"dtype", featureTypeNames(feature)},
                      {"records", feature.lengths.count},
                      {"min_length", feature.lengths.least},
                      {"max_length", feature.lengths.most},
                      {"is_list", feature.isList}};
  }
  ScanJson files = ScanJson::array();
  for (const ScannedFile& file : scan.files) {
    ScanJson damage = ScanJson::array();
    for (const RecordDamage& place : file.damage) {
      damage.push_back({{"record", place.record ? ScanJson(*place.record) : ScanJson()},
                        {"offset", place.record ? ScanJson(place.offset) : ScanJson()},
                        {"skipped_bytes", place.skippedBytes},
                        {"cause", place.cause}});
    }
    files.push_back({{"path", file.path},
                     {"compression", compressionName(file.compression)},
                     {"records", file.records},
                     {"damage", damage},
                     {"salvaged_to", file.salvagedTo.empty() ? ScanJson() : ScanJson(file.salvagedTo)}});
  }
  const SizeRange& bytes = scan.total.recordBytes;
  const ScanJson json = {{"compression", compressionName(scan.total.compression)},
                         {"records", bytes.count},
                         {"bytes", bytes.total},
                         {"min_bytes", std::min(bytes.least, bytes.most)},
                         {"max_bytes", bytes.most},
                         {"features", features},
                         {"files", files},
                         {"shard_faults", scan.shardFaults}};
  return json.dump(-1, ' ', false, ScanJson::error_handler_t::replace);
}

} // namespace millrace

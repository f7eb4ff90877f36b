#include "engine/capture/settling.h"

#include "engine/core/text.h"
#include "engine/pipeline/plan.h"
#include "engine/runtime/dataset.h"

namespace millrace {

namespace {

bool hasTwoTexts(const proto::Stage& stage) {
  return std::ranges::any_of(stage.arguments(),
                             [](const proto::Argument& argument) { return !argument.graph_source().empty(); });
}

void keepOneText(proto::Stage& stage, bool keepsOwn) {
  for (proto::Argument& argument : *stage.mutable_arguments()) {
    if (!keepsOwn && !argument.graph_source().empty()) {
      argument.set_source(argument.graph_source());
    }
    argument.clear_graph_source();
  }
}

/// Null if the stage needs its stand-in.
const ElementSpec* specIfItRuns(const Plan& plan, const std::string& id) {
  const DatasetPtr& dataset = plan.findStage(id)->dataset;
  return dataset && !plan.standIns.contains(id) ? &dataset->spec() : nullptr;
}

/// Later stages may need a shape that TensorFlow knows.
bool knowsAsMuch(const ElementSpec& own, const ElementSpec& printed) {
  const std::optional<ElementSpec> common = printed.relaxedWith(own);
  return common && common->toString() == printed.toString();
}

void findMovedArrays(Document& document, const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  const std::string written = document.command().arrays_folder();
  const fs::path base = baseDirectoryOf(document, path);
  const fs::path beside = fs::absolute(path).parent_path() / fs::path(written).filename();
  std::error_code ignored;
  if (written.empty() || fs::exists(base / written, ignored) || !fs::exists(beside, ignored)) {
    return;
  }
  // The program's own folder did not come along either.
  if (!fs::is_directory(base, ignored)) {
    document.clear_base_directory();
  }
  const std::string found = fs::proximate(beside, baseDirectoryOf(document, path)).string();
  const auto startOf = [](const std::string& folder) {
    const std::string literal = pythonQuoted(folder + "/");
    return literal.substr(0, literal.size() - 1);
  };
  document.set_definitions(replacedAll(document.definitions(), startOf(written), startOf(found)));
  document.mutable_command()->set_arrays_folder(found);
}

} // namespace

Document settleCapture(Document document, const std::filesystem::path& baseDirectory, const std::stop_token& stop) {
  const bool isFresh =
      document.stages_size() > 0 && std::ranges::all_of(document.stages(), &proto::Stage::has_stand_in);
  if (!isFresh && std::ranges::none_of(document.stages(), hasTwoTexts)) {
    return document;
  }
  Environment quiet(baseDirectory);
  Document printed = document;
  for (proto::Stage& stage : *printed.mutable_stages()) {
    keepOneText(stage, false);
  }
  const Plan withOwn = planWithStandIns(document, quiet, stop, true);
  const Plan withPrinted = planWithStandIns(printed, quiet, stop, true);
  for (proto::Stage& stage : *document.mutable_stages()) {
    const ElementSpec* own = specIfItRuns(withOwn, stage.id());
    const ElementSpec* other = specIfItRuns(withPrinted, stage.id());
    keepOneText(stage, other == nullptr || (own != nullptr && knowsAsMuch(*own, *other)));
    if (own != nullptr || other != nullptr) {
      stage.clear_stand_in();
    } else if (const auto reason = withPrinted.standIns.find(stage.id()); reason != withPrinted.standIns.end()) {
      stage.mutable_stand_in()->set_needs_python(reason->second.message.starts_with(onlyPythonPrefix));
    }
  }
  return document;
}

Document openDocumentFile(const std::filesystem::path& path, const std::stop_token& stop) {
  Document document = loadDocument(path);
  findMovedArrays(document, path);
  const std::filesystem::path baseDirectory = baseDirectoryOf(document, path);
  return settleCapture(std::move(document), baseDirectory, stop);
}

} // namespace millrace

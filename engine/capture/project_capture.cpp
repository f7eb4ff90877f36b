#include "engine/capture/project_capture.h"

#include "engine/capture/first_elements.h"
#include "engine/capture/settling.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/io/input_stream.h"
#include "engine/stages/registry.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

namespace fs = std::filesystem;

constexpr const char* documentName = "capture.millrace";
constexpr const char* profileName = "capture.millprof";

std::vector<ElementSamples> samplesIn(const nlohmann::json& results, const fs::path& folder) {
  std::vector<ElementSamples> samples;
  for (const nlohmann::json& entry : results.at("samples")) {
    ElementSamples& each = samples.emplace_back(ElementSamples{.stageId = entry.at("stage"),
                                                               .isWhole = entry.at("is_whole"),
                                                               .error = entry.at("error"),
                                                               .caveat = entry.at("caveat")});
    for (const nlohmann::json& names : entry.at("elements")) {
      std::ranges::transform(names, std::back_inserter(each.elements.emplace_back()),
                             [&](const nlohmann::json& name) { return folder / name.get<std::string>(); });
    }
  }
  return samples;
}

nlohmann::json resultsIn(const ScratchDirectory& folder) {
  return nlohmann::json::parse(readTextFile(folder.path() / "results.json"));
}

} // namespace

CapturedProject captureProject(const CaptureRequest& request) {
  const ScratchDirectory folder;
  const fs::path path = fs::absolute(request.documentPath);
  std::vector<std::string> flags = {"--output", path.string(), "--steps", std::to_string(request.steps)};
  if (request.wantsProfile) {
    flags.insert(flags.end(), {"--profile", (folder.path() / profileName).string()});
  }
  runUnderCapture(request.program, flags, folder);

  const nlohmann::json results = resultsIn(folder);
  Document document = loadDocument(folder.path() / documentName);
  CapturedProject captured{.baseDirectory = baseDirectoryOf(document, path), .findings = results.at("findings")};
  *document.mutable_command()->mutable_words() = {request.program.words.begin(), request.program.words.end()};
  for (const PathMapping& mapping : request.pathMappings) {
    mapPath(document, mapping.prefix, mapping.local);
  }
  const std::stop_token& stop = request.program.python.stop;
  captured.document = settleCapture(std::move(document), captured.baseDirectory, stop);
  arrangeStages(captured.document);

  // The program has read the real data, and not the sample.
  Document unmapped = captured.document;
  const std::vector<ElementSamples> samples = samplesIn(results, folder.path());
  if (!samples.empty()) {
    unmapped.clear_path_mappings();
  }
  const FirstElements compared =
      compareFirstElements(unmapped, captured.baseDirectory, results.at("seeds"), samples, stop);
  captured.findings.insert(captured.findings.end(), compared.findings.begin(), compared.findings.end());
  captured.difference = compared.difference;
  if (!compared.difference.empty()) {
    captured.document.set_description("On the built-in engine, " + compared.difference + ".");
  }
  if (request.wantsProfile) {
    captured.run = loadProfile(folder.path() / profileName);
    captured.run->document = captured.document;
    captured.run->baseDirectory = captured.baseDirectory;
  }
  return captured;
}

PythonSettings pythonFor(const Document& document, PythonSettings python) {
  const auto& words = document.command().words();
  std::error_code ignored;
  if (python.interpreter.empty() && python.isTrusted && words.size() > 1 &&
      fs::path(words[0]).filename().string().starts_with("python") && fs::exists(words[0], ignored)) {
    python.interpreter = words[0];
  }
  return python;
}

bool needsProgramToProfile(const Document& document) {
  return document.has_command() &&
         std::ranges::any_of(stagesInOrder(document, document.output()), [](const proto::Stage* stage) {
           return stage->stand_in().needs_python() && !stage->bypassed();
         });
}

Program programOf(const Document& document, const fs::path& baseDirectory, const PythonSettings& python) {
  const proto::Command& command = document.command();
  return {{command.words().begin(), command.words().end()},
          (baseDirectory / command.directory()).lexically_normal(),
          python};
}

std::shared_ptr<const Profile> profileByProgram(const Document& document, const fs::path& baseDirectory,
                                                const ProfileRequest& request, const Program& program) {
  if (!program.python.isTrusted) {
    fail(ErrorCode::PermissionDenied, "only the program itself can run this pipeline, and its command is: {}; {}",
         commandText(program.words), program.python.howToTrust);
  }
  if (request.storage.isOn() || request.shard) {
    unsupported("a run of the program itself can simulate neither storage nor workers");
  }
  const ScratchDirectory folder;
  const fs::path path = folder.path() / documentName;
  std::vector<std::string> flags = {"--output",    path.string(),
                                    "--profile",   (folder.path() / profileName).string(),
                                    "--dataset",   outputsOf(document).front().name(),
                                    "--step-ms",   fmt::format("{}", request.stepSeconds * 1e3),
                                    "--epochs",    std::to_string(request.epochs),
                                    "--no-samples"};
  if (request.seconds) {
    flags.insert(flags.end(), {"--seconds", fmt::format("{}", *request.seconds)});
  }
  runUnderCapture(program, flags, folder);

  // The figures must not pass for those of a pipeline that was edited, here or in the program.
  const auto outline = [](const Document& whole) {
    std::vector<std::string> stages;
    for (const proto::Stage* stage : stagesInOrder(whole, whole.output())) {
      std::string text = stage->id() + (stage->bypassed() ? " (bypassed)" : "");
      for (const proto::Argument& argument : stage->arguments()) {
        const StageParameter* parameter = stageNamed(stage->op()).findParameter(argument.name());
        const bool isSetting =
            parameter != nullptr && parameter->type >= ParameterType::Integer && parameter->type <= ParameterType::Flag;
        text += isSetting ? fmt::format(" {}={}", argument.name(), argument.source()) : "";
      }
      stages.push_back(text);
    }
    return stages;
  };
  const std::vector<std::string> ours = outline(document);
  const std::vector<std::string> theirs =
      outline(withOutputFirst(loadDocument(path), outputsOf(document).front().name()));
  if (const auto [here, there] = std::ranges::mismatch(ours, theirs); ours != theirs) {
    fail(ErrorCode::FailedPrecondition,
         "the document has {} where the program now builds {}, and only the program can run it; make the change in "
         "{}, and capture it again",
         here == ours.end() ? "nothing" : excerpt(*here), there == theirs.end() ? "nothing" : excerpt(*there),
         baseDirectory.string());
  }
  return loadProfile(folder.path() / profileName).profile;
}

} // namespace millrace

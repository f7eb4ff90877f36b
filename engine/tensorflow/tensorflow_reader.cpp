#include "engine/tensorflow/tensorflow_reader.h"

#include "embedded/element_server.h"
#include "embedded/export_profiler.h"
#include "engine/formats/array_formats.h"
#include "engine/io/atomic_file.h"
#include "engine/tensorflow/capture_helper.h"
#include "engine/tensorflow/unvetted_code.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

PythonSettings ifAllowedFor(PythonSettings settings, const Document& document) {
  if (const UnvettedCode code = settings.isTrusted ? UnvettedCode() : findUnvettedCode(document); !code.isEmpty()) {
    fail(ErrorCode::PermissionDenied, "the pipeline holds {}; {}", code.describe(), settings.howToTrust);
  }
  return settings;
}

} // namespace

TensorFlowReader::TensorFlowReader(const PythonSettings& settings, const Document& document)
    : process_(ifAllowedFor(settings, document), elementServerProgram), version_(process_.receiveTensorFlowVersion()) {
  writeCaptureHelper(folder());
}

void TensorFlowReader::startProfile(const std::string& python, const std::string& order) {
  writeFileAtomically(folder() / "export_profiler.py", exportProfilerProgram);
  process_.sendLine(nlohmann::json{{"open", store(python)}, {"profile", nlohmann::json::parse(order)}}.dump());
}

std::string TensorFlowReader::store(const std::string& python) {
  // AutoGraph keeps source text by file name, so each pipeline needs a name of its own.
  const std::filesystem::path file = folder() / fmt::format("pipeline_{}.py", ++opened_);
  writeFileAtomically(file, python);
  return file.string();
}

TensorFlowReader::Measurement TensorFlowReader::measure(const std::string& python, double seconds) {
  process_.sendLine(nlohmann::json{{"open", store(python)}, {"measure", seconds}}.dump());
  // Beside the time asked for, there is the warm-up and the rest of a pass.
  const nlohmann::json answer = nlohmann::json::parse(process_.receiveFrame(4 * seconds));
  return {answer.value("elements", std::int64_t{0}),
          answer.value("seconds", 0.0),
          answer.value("cpu_seconds", 0.0),
          answer.value("least_rate", 0.0),
          answer.value("most_rate", 0.0),
          answer.value("was_busy", false),
          answer.value("error", "")};
}

TensorFlowReader::Opening TensorFlowReader::open(const std::string& python) {
  process_.sendLine(nlohmann::json{{"open", store(python)}}.dump());
  return receiveOpening();
}

TensorFlowReader::Opening TensorFlowReader::openWithScript(const std::string& python, const Script& script,
                                                           const OutputPlace& output,
                                                           const std::filesystem::path& baseDirectory) {
  const nlohmann::json order = {{"copy", store(script.text)},
                                {"name", script.fileName},
                                {"directory", std::filesystem::absolute(baseDirectory / ".").string()},
                                {"variable", output.variable},
                                {"is_called", output.isCalled},
                                {"function_line", output.functionLine},
                                {"earlier_calls", output.earlierCalls}};
  process_.sendLine(nlohmann::json{{"open", store(python)}, {"script", order}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace));
  return receiveOpening();
}

TensorFlowReader::Opening TensorFlowReader::receiveOpening() {
  const nlohmann::json answer = nlohmann::json::parse(process_.receiveFrame());
  return {answer.value("error", ""), answer.value("element", nlohmann::json()).dump(),
          answer.value("missing_module", "")};
}

FlatOutcome TensorFlowReader::next() {
  process_.sendLine("{}");
  return receiveElement();
}

FlatOutcome TensorFlowReader::nextOfScript() {
  process_.sendLine(R"({"of_script": true})");
  return receiveElement();
}

FlatOutcome TensorFlowReader::receiveElement() {
  const nlohmann::json answer = nlohmann::json::parse(process_.receiveFrame());
  FlatOutcome outcome{answer.value("end", false), answer.value("error", "")};
  for (int count = answer.value("tensors", 0); count > 0; --count) {
    outcome.tensors.push_back(decodeTensorProto(process_.receiveFrame()));
  }
  return outcome;
}

} // namespace millrace

#include "app/desktop/inspector/argument_probe.h"

#include "engine/io/file_pattern.h"
#include "engine/pipeline/run.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

/// The strings that `source` evaluates to, found by running it as the only stage after the definitions.
std::vector<std::string> evaluatePaths(const std::string& definitions, const std::string& source,
                                       Environment& environment, const std::stop_token& stop) {
  Document document;
  document.set_definitions(definitions);
  document.set_output("paths");
  proto::Stage& stage = *document.add_stages();
  stage.set_id("paths");
  stage.set_op(ops::fromTensors);
  proto::Argument& argument = *stage.add_arguments();
  argument.set_name("tensors");
  argument.set_source(source);
  Run run(planDocument(document, environment, stop), environment, {.stop = stop});
  Element element;
  run.next(element);
  std::vector<std::string> paths;
  for (const Tensor& part : element.components) {
    if (part.dtype() == DType::String) {
      paths.insert(paths.end(), part.texts().begin(), part.texts().end());
    }
  }
  return paths;
}

FileTally tallyFiles(const std::vector<std::string>& names, bool arePatterns, const Environment& environment,
                     const std::stop_token& stop) {
  FileTally tally{.isKnown = !names.empty()};
  for (const std::string& name : names) {
    for (const std::string& path : arePatterns ? matchFiles(environment, name) : std::vector{name}) {
      if (stop.stop_requested()) {
        return tally;
      }
      std::error_code missing;
      const std::uintmax_t bytes = std::filesystem::file_size(environment.resolve(path), missing);
      if (missing) {
        tally.missing += arePatterns ? 0 : 1;
        continue;
      }
      tally.bytes += static_cast<double>(bytes);
      if (++tally.files <= 10) {
        tally.firstNames << toQString(path);
      }
    }
  }
  return tally;
}

} // namespace

ArgumentProbe::ArgumentProbe(Workspace& workspace, QObject* parent) : QObject(parent), workspace_(&workspace) {
  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, [this] {
    const proto::Stage* stage = workspace_->document.selectedStage();
    const StageDescriptor* descriptor = stage != nullptr ? findStage(stage->op()) : nullptr;
    if (descriptor != nullptr) {
      countFiles(*stage, *descriptor);
      inspectFunctions(*stage, *descriptor);
    }
  });
  const auto probeAfter = [this](int milliseconds) {
    return [this, milliseconds] {
      cancel();
      pause_.start(milliseconds);
    };
  };
  connect(&workspace.document, &OpenDocument::selectionChanged, this, probeAfter(0));
  connect(&workspace.document, &OpenDocument::pipelineChanged, this, &ArgumentProbe::cancel);
  connect(&workspace.checks, &CheckController::checked, this, probeAfter(150));
  connect(&workspace.profiles, &ProfileController::started, &functions_, &BackgroundJob::cancel);
  connect(&workspace.profiles, &ProfileController::ended, this, probeAfter(0));
}

void ArgumentProbe::cancel() {
  pause_.stop();
  files_.cancel();
  functions_.cancel();
}

void ArgumentProbe::countFiles(const proto::Stage& stage, const StageDescriptor& descriptor) {
  const auto parameter = std::find_if(descriptor.parameters.begin(), descriptor.parameters.end(), namesFiles);
  if (parameter == descriptor.parameters.end()) {
    return;
  }
  const QString name = toQString(parameter->name);
  const proto::Argument* argument = findArgument(stage, parameter->name);
  const OpenDocument& open = workspace_->document;
  files_.start(
      [this, name, source = argument != nullptr ? argument->source() : "", definitions = open.document().definitions(),
       base = open.source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const FileTally tally = tallyFiles(evaluatePaths(definitions, source, environment, stop),
                                           name == "file_pattern", environment, stop);
        return [this, name, tally] { emit filesCounted(name, tally); };
      },
      // The check reports what is wrong with the argument.
      [this, name](const Error& /*error*/) { emit filesCounted(name, {}); });
}

void ArgumentProbe::inspectFunctions(const proto::Stage& stage, const StageDescriptor& descriptor) {
  std::map<std::string, std::vector<VariableInfo>> functions;
  for (const StageParameter& parameter : descriptor.parameters) {
    if (parameter.type == ParameterType::Function) {
      functions[parameter.name] = {};
    }
  }
  // Taking a sample reads from the source, which would slow a profile.
  if (functions.empty() || workspace_->profiles.isRunning()) {
    return;
  }
  const auto report = [this](const std::map<std::string, std::vector<VariableInfo>>& found) {
    for (const auto& [argument, variables] : found) {
      emit variablesFound(toQString(argument), variables);
    }
  };
  functions_.start(
      [report, functions, id = stage.id(), document = workspace_->document.document(),
       base = workspace_->document.source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        auto found = functions;
        for (auto& [argument, variables] : found) {
          if (findArgument(*findDocumentStage(document, id), argument) != nullptr) {
            variables = inspectFunction(document, id, argument, environment, stop);
          }
        }
        return [report, found] { report(found); };
      },
      [report, functions](const Error& /*error*/) { report(functions); });
}

} // namespace millrace

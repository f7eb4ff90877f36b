#include "engine/tensorflow/profile_in_tensorflow.h"

#include "engine/profile/profile_file.h"
#include "engine/tensorflow/local_export.h"
#include "engine/tensorflow/tensorflow_reader.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

/// The stages that the listing has, the output last, with the lines of their calls.
nlohmann::json listedStages(const Document& document, const PythonListing& listing) {
  nlohmann::json stages = nlohmann::json::array();
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    if (const auto lines = listing.stageLines.find(stage->id()); lines != listing.stageLines.end()) {
      stages.push_back({{"id", stage->id()},
                        {"name", stage->name().empty() ? stage->op() : stage->name()},
                        {"op", stage->op()},
                        {"first_line", lines->second.front().first},
                        {"last_line", lines->second.front().last}});
    }
  }
  return stages;
}

} // namespace

std::shared_ptr<const Profile> profileInTensorFlow(const Document& document, const Plan& plan,
                                                   const std::filesystem::path& baseDirectory,
                                                   const ProfileRequest& request, const PythonSettings& settings,
                                                   const std::function<void(const Profile&)>& onProgress) {
  if (request.storage.isOn()) {
    unsupported(
        "only the built-in engine can simulate storage; use it, or set the storage's latency and bandwidth to 0");
  }
  // Any other problem would only come back from TensorFlow, later and with less to say where it lies.
  if (plan.outputProblem && plan.outputProblem->code != ErrorCode::Unimplemented) {
    plan.requireOutput();
  }
  const PythonListing listing = localPython(document, baseDirectory, {}, settings.stop);
  nlohmann::json order = {{"directory", std::filesystem::absolute(baseDirectory / ".").string()},
                          {"stages", listedStages(document, listing)},
                          {"step_seconds", request.stepSeconds},
                          {"epochs", request.epochs}};
  if (request.seconds) {
    order["seconds"] = *request.seconds;
  }
  if (request.shard) {
    const auto& [workers, index] = *request.shard;
    order["workers"] = workers;
    order["worker_index"] = index;
  }
  TensorFlowReader tensorFlow(settings, document);
  tensorFlow.startProfile(listing.text, order.dump());
  while (true) {
    auto profile = std::make_shared<Profile>(parseCapturedProfile(
        tensorFlow.receiveCapture(3 * (request.seconds.value_or(0) + request.stepSeconds)), "from TensorFlow"));
    if (profile->error) {
      throw Error(*profile->error);
    }
    if (profile->state == Profile::State::Finished) {
      return profile;
    }
    profile->state = Profile::State::Running;
    onProgress(*profile);
  }
}

} // namespace millrace

#include "engine/options/option_spellings.h"

#include "engine/core/text.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

std::string pythonAttributeOf(const google::protobuf::FieldDescriptor& field) {
  if (field.containing_type() != proto::Options::descriptor()) {
    return field.name();
  }
  const std::string name = replacedAll(field.name(), "_options", "");
  const bool isStable = name == "deterministic" || name == "threading" || name == "autotune" ||
                        name == "dataset_name" || name == "framework_type";
  return isStable ? name : "experimental_" + name;
}

std::span<const RenamedOption> renamedOptions() {
  const auto pathTo = [](const char* part, const char* name) -> FieldPath {
    const auto* holder = proto::Options::descriptor()->FindFieldByName(part);
    return {holder, holder->message_type()->FindFieldByName(name)};
  };
  const auto* optimization = proto::OptimizationOptions::descriptor();
  static const std::vector<RenamedOption> renamed = {
      {optimization, "autotune", pathTo("autotune_options", "enabled")},
      {optimization, "autotune_cpu_budget", pathTo("autotune_options", "cpu_budget")},
      {optimization,
       "autotune_algorithm",
       pathTo("autotune_options", "autotune_algorithm"),
       {{0, proto::AutotuneOptions::HILL_CLIMB}, {1, proto::AutotuneOptions::GRADIENT_DESCENT}}},
      {proto::DistributeOptions::descriptor(),
       "auto_shard",
       pathTo("distribute_options", "auto_shard_policy"),
       {{0, proto::DistributeOptions::OFF}, {1, proto::DistributeOptions::AUTO}},
       true}};
  return renamed;
}

} // namespace millrace

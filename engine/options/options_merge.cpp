#include "engine/options/options_merge.h"

#include "engine/io/environment.h"

namespace millrace {

namespace {

/// TensorFlow's Python classes default to None, except for these and for the policy AUTO, which is never stored.
bool countsAsUnset(const google::protobuf::Message& root, const FieldPath& path) {
  const std::string text = settingText(root, path);
  return text.empty() || (path.back()->containing_type() == proto::StatsOptions::descriptor() && text == "\"\"") ||
         (path.back()->name() == "auto_shard_policy" && text == "AUTO");
}

} // namespace

std::vector<OptionConflict> mergeSettings(google::protobuf::Message& earlier, const google::protobuf::Message& later) {
  const std::unique_ptr<google::protobuf::Message> incoming = copyOf(later);
  std::vector<OptionConflict> conflicts;
  for (const FieldPath& path : settingsOf(later)) {
    if (countsAsUnset(later, path)) {
      clearSetting(*incoming, path);
    } else if (!countsAsUnset(earlier, path) && path.back()->name() != "framework_type") {
      if (settingText(earlier, path) != settingText(later, path)) {
        conflicts.push_back({path, settingText(earlier, path), settingText(later, path)});
      }
      // Or protobuf would join two lists.
      clearSetting(earlier, path);
    }
  }
  earlier.MergeFrom(*incoming);
  return conflicts;
}

proto::Options mergedOptions(const proto::Options& first, const proto::Options& second) {
  proto::Options merged = first;
  if (const auto conflicts = mergeSettings(merged, second); !conflicts.empty()) {
    const OptionConflict& conflict = conflicts.front();
    invalid("cannot merge options that set {} to both {} and {}; to let the later win, apply each with with_options",
            settingName(conflict.path), conflict.earlier, conflict.later);
  }
  return merged;
}

void mergeLaterOptions(proto::Options& options, const proto::Options& later, Environment& environment) {
  for (const OptionConflict& conflict : mergeSettings(options, later)) {
    environment.warn({.kind = "options_conflict",
                      .text = fmt::format("a later with_options changes {} from {} to {}; TensorFlow 1.15 refuses that",
                                          settingName(conflict.path), conflict.earlier, conflict.later)});
  }
}

} // namespace millrace

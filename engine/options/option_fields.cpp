#include "engine/options/option_fields.h"

#include "engine/core/text.h"
#include <algorithm>
#include <google/protobuf/text_format.h>
#include <map>

namespace millrace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::unique_ptr<Message> copyOf(const Message& message) {
  std::unique_ptr<Message> copy(message.New());
  copy->CopyFrom(message);
  return copy;
}

std::vector<FieldPath> settingsOf(const Message& root) {
  FieldPath fields;
  root.GetReflection()->ListFields(root, &fields);
  std::vector<FieldPath> paths;
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr || field->is_repeated()) {
      paths.push_back({field});
      continue;
    }
    for (FieldPath& path : settingsOf(root.GetReflection()->GetMessage(root, field))) {
      path.insert(path.begin(), field);
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

const Message& holderOf(const Message& root, const FieldPath& path) {
  const Message* message = &root;
  for (std::size_t depth = 0; depth + 1 < path.size(); ++depth) {
    message = &message->GetReflection()->GetMessage(*message, path[depth]);
  }
  return *message;
}

Message& mutableHolderOf(Message& root, const FieldPath& path) {
  Message* message = &root;
  for (std::size_t depth = 0; depth + 1 < path.size(); ++depth) {
    message = message->GetReflection()->MutableMessage(message, path[depth]);
  }
  return *message;
}

std::string settingName(const FieldPath& path) {
  std::vector<std::string> names;
  for (const FieldDescriptor* field : path) {
    names.push_back(field->name());
  }
  return joined(names, ".");
}

std::string settingText(const Message& root, const FieldPath& path) {
  const Message& holder = holderOf(root, path);
  const FieldDescriptor* field = path.back();
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  printer.SetHideUnknownFields(true);
  const auto print = [&](int index) {
    std::string text;
    printer.PrintFieldValueToString(holder, field, index, &text);
    return field->message_type() != nullptr ? "{ " + text + "}" : text;
  };
  if (!field->is_repeated()) {
    return !field->has_presence() || holder.GetReflection()->HasField(holder, field) ? print(-1) : "";
  }
  std::vector<std::string> items;
  for (int i = 0; i < holder.GetReflection()->FieldSize(holder, field); ++i) {
    items.push_back(print(i));
  }
  return joined(items);
}

void clearSetting(Message& root, const FieldPath& path) {
  if (path.size() > 1) {
    Message& inner = *root.GetReflection()->MutableMessage(&root, path.front());
    clearSetting(inner, {path.begin() + 1, path.end()});
    if (inner.ByteSizeLong() > 0) {
      return;
    }
  }
  root.GetReflection()->ClearField(&root, path.front());
}

bool isOnlyInVersion1(const FieldPath& path) {
  constexpr int firstOwnNumber = 1000;
  return std::any_of(path.begin(), path.end(),
                     [](const FieldDescriptor* field) { return field->number() >= firstOwnNumber; });
}

std::string rangeProblem(const Message& root, const FieldPath& path) {
  static const std::map<std::string_view, std::int64_t> minimums = {{"num_devices", 1},
                                                                    {"cpu_budget", 0},
                                                                    {"ram_budget", 0},
                                                                    {"initial_parallelism", 0},
                                                                    {"private_threadpool_size", 0},
                                                                    {"max_intra_op_parallelism", 0},
                                                                    {"timeout_in_ms", 0},
                                                                    {"inter_op_thread_pool", -1}};
  const std::optional<std::int64_t> value = parseInteger(settingText(root, path));
  if (value && path.back()->enum_type() != nullptr) {
    return fmt::format("{} is {}, which is not a member of {}", path.back()->name(), *value,
                       path.back()->enum_type()->name());
  }
  const auto minimum = minimums.find(path.back()->name());
  return value && minimum != minimums.end() && *value < minimum->second
             ? fmt::format("{} must be at least {}, but it is {}", path.back()->name(), minimum->second, *value)
             : "";
}

std::vector<Error> rangeProblems(const Message& root) {
  std::vector<Error> problems;
  for (const FieldPath& path : settingsOf(root)) {
    if (const std::string problem = rangeProblem(root, path); !problem.empty()) {
      problems.emplace_back(ErrorCode::InvalidArgument, "the option " + problem);
    }
  }
  return problems;
}

} // namespace millrace

#include "engine/options/config_files.h"

#include "engine/core/text.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/options/options_merge.h"
#include "engine/options/proto_text.h"
#include "engine/options/unknown_fields.h"
#include "proto/tensorflow.pb.h"
#include <google/protobuf/unknown_field_set.h>

namespace millrace {

using google::protobuf::Message;

namespace {

bool hasBinaryName(const std::filesystem::path& path) {
  const std::string extension = asciiLower(path.extension().string());
  return extension == ".pb" || extension == ".binpb";
}

void parseBinaryConfig(const std::string& bytes, const std::string& fileName, Message& config) {
  const google::protobuf::LogSilencer quiet;
  const std::string& type = config.GetDescriptor()->name();
  if (!config.ParseFromString(bytes)) {
    invalid("{} is not {} in binary form: it is damaged, or text whose name should end in .pbtxt", fileName, type);
  }
  // Protobuf takes a known number with the wrong type for an unknown field, but it is the mark of another message.
  forEachMessage(config, [&](const std::string& /*path*/, Message& message) {
    const auto& unknown = message.GetReflection()->GetUnknownFields(message);
    for (int i = 0; i < unknown.field_count(); ++i) {
      if (const auto* field = message.GetDescriptor()->FindFieldByNumber(unknown.field(i).number())) {
        invalid("{} does not hold {}: its field {} is not of the type of {}", fileName, type, field->number(),
                field->name());
      }
    }
  });
}

} // namespace

void loadConfig(const std::filesystem::path& path, Message& config) {
  std::string content = readTextFile(path);
  if (hasBinaryName(path) ||
      std::any_of(content.begin(), content.end(), [](char c) { return c >= 0 && c < ' ' && !isAsciiSpace(c); })) {
    parseBinaryConfig(content, path.string(), config);
    return;
  }
  if (content.starts_with("\xef\xbb\xbf")) {
    content.erase(0, 3);
  }
  parseKeepingUnknownFields(content, path.string(), config);

  if (settingsOf(config).empty() && !takeNamedFields(*copyOf(config)).empty()) {
    invalid("{} does not hold {}: it sets only {}", path.string(), config.GetDescriptor()->name(),
            joined(unknownFieldNames(config)));
  }
}

void mergeConfig(Message& config, const Message& loaded, const std::vector<FieldPath>& kept) {
  const std::unique_ptr<Message> incoming = copyOf(loaded);
  for (const FieldPath& path : kept) {
    clearSetting(*incoming, path);
  }
  // Loading a file twice must not double its unknown fields. The items of a list are replaced, not merged.
  const std::vector<DetachedFields> present = detachUnknownFields(*copyOf(config));
  for (const DetachedFields& fields : detachUnknownFields(*incoming)) {
    if (fields.path.ends_with(']') || std::find(present.begin(), present.end(), fields) == present.end()) {
      attachUnknownFields(*incoming, fields);
    }
  }
  mergeSettings(config, *incoming);
}

std::vector<std::string> saveConfig(const Message& config, const std::filesystem::path& path) {
  std::vector<std::string> notes;
  const std::unique_ptr<Message> numbered = copyOf(config);
  if (const auto named = takeNamedFields(*numbered); hasBinaryName(path) && !named.empty()) {
    notes.push_back("A binary file needs numbers, so these unknown fields of a text file are left out: " +
                    joined(named));
  }
  std::vector<std::string> old;
  for (const FieldPath& setting : settingsOf(config)) {
    if (isOnlyInVersion1(setting)) {
      old.push_back(settingName(setting));
    }
  }
  if (!old.empty()) {
    notes.push_back(fmt::format("Millrace reads these settings of TensorFlow 1.15 back, but 2.19 {}: {}",
                                hasBinaryName(path) ? "ignores them" : "refuses a text file that has them",
                                joined(old)));
  }
  writeFileAtomically(path, hasBinaryName(path) ? numbered->SerializeAsString() : configText(config));
  return notes;
}

std::string configText(const Message& config) {
  return fmt::format("# proto-message: tensorflow.{}\n{}",
                     config.GetDescriptor() == proto::Options::descriptor() ? "data.Options" : "RunOptions",
                     printKeepingUnknownFields(config));
}

} // namespace millrace

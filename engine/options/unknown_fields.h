#pragma once

#include <functional>
#include <google/protobuf/message.h>
#include <string>
#include <vector>

namespace millrace {

/// Fields of a configuration that Millrace does not declare stay in protobuf's set of unknown fields. A text file
/// gives them names but no numbers, so their text is kept there under this number, which no binary file may get.
constexpr int namedFieldsNumber = google::protobuf::FieldDescriptor::kMaxNumber;

/// Visits `root` and every message inside it, with paths such as "debug_options.debug_tensor_watch_opts[0]".
void forEachMessage(google::protobuf::Message& root,
                    const std::function<void(const std::string& path, google::protobuf::Message&)>& visit);

/// The wire format of the message's own unknown fields.
std::string unknownFieldBytes(const google::protobuf::Message& message);
/// The text of each unknown field that has only a name, which is then removed, at every depth.
std::vector<std::string> takeNamedFields(google::protobuf::Message& root);
/// "experimental.future" or "field 99", for every unknown field at any depth.
std::vector<std::string> unknownFieldNames(const google::protobuf::Message& root);

/// Unknown fields as text can hold them: the path of their message, and their wire format in hexadecimal.
struct DetachedFields {
  bool operator==(const DetachedFields& other) const = default;

  std::string path;
  std::string data;
};

std::vector<DetachedFields> detachUnknownFields(google::protobuf::Message& root);
/// Fails if the data is damaged or there is no such message.
void attachUnknownFields(google::protobuf::Message& root, const DetachedFields& fields);

} // namespace millrace

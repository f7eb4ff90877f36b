#include "engine/options/unknown_fields.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/options/option_fields.h"
#include <charconv>
#include <google/protobuf/unknown_field_set.h>

namespace millrace {

using google::protobuf::Message;
using google::protobuf::UnknownFieldSet;

namespace {

std::string pathBelow(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

void visitMessages(Message& message, const std::string& path,
                   const std::function<void(const std::string&, Message&)>& visit) {
  visit(path, message);
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) {
      continue;
    }
    if (!field->is_repeated()) {
      visitMessages(*reflection.MutableMessage(&message, field), pathBelow(path, field->name()), visit);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      visitMessages(*reflection.MutableRepeatedMessage(&message, field, i),
                    fmt::format("{}[{}]", pathBelow(path, field->name()), i), visit);
    }
  }
}

UnknownFieldSet& unknownFieldsOf(Message& message) { return *message.GetReflection()->MutableUnknownFields(&message); }

bool isNamedField(const google::protobuf::UnknownField& field) {
  return field.number() == namedFieldsNumber && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED;
}

} // namespace

void forEachMessage(Message& root, const std::function<void(const std::string&, Message&)>& visit) {
  visitMessages(root, "", visit);
}

std::string unknownFieldBytes(const Message& message) {
  std::string bytes;
  message.GetReflection()->GetUnknownFields(message).SerializeToString(&bytes);
  return bytes;
}

std::vector<std::string> takeNamedFields(Message& root) {
  std::vector<std::string> texts;
  forEachMessage(root, [&](const std::string& path, Message& message) {
    UnknownFieldSet& fields = unknownFieldsOf(message);
    for (int i = 0; i < fields.field_count(); ++i) {
      if (isNamedField(fields.field(i))) {
        texts.push_back(pathBelow(path, fields.field(i).length_delimited()));
      }
    }
    fields.DeleteByNumber(namedFieldsNumber);
  });
  return texts;
}

std::vector<std::string> unknownFieldNames(const Message& root) {

  std::vector<std::string> names;
  forEachMessage(*copyOf(root), [&](const std::string& path, Message& message) {
    const UnknownFieldSet& fields = unknownFieldsOf(message);
    for (int i = 0; i < fields.field_count(); ++i) {
      const google::protobuf::UnknownField& field = fields.field(i);
      const std::string name =
          isNamedField(field)
              ? pathBelow(path, field.length_delimited().substr(0, field.length_delimited().find_first_of(": ")))
              : fmt::format("field {}{}", field.number(), path.empty() ? "" : " of " + path);
      if (std::find(names.begin(), names.end(), name) == names.end()) {
        names.push_back(name);
      }
    }
  });
  return names;
}

std::vector<DetachedFields> detachUnknownFields(Message& root) {
  std::vector<DetachedFields> detached;
  forEachMessage(root, [&](const std::string& path, Message& message) {
    std::string data;
    for (const char byte : unknownFieldBytes(message)) {
      data += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    if (!data.empty()) {
      detached.push_back({path, data});
      unknownFieldsOf(message).Clear();
    }
  });
  return detached;
}

void attachUnknownFields(Message& root, const DetachedFields& fields) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < fields.data.size(); at += 2) {
    unsigned char byte = 0;
    const char* digits = fields.data.data() + at;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      bytes += static_cast<char>(byte);
    }
  }
  bool isAttached = false;
  forEachMessage(root, [&](const std::string& path, Message& message) {
    if (path == fields.path) {
      isAttached = message.MergeFromString(bytes);
    }
  });
  if (!isAttached || bytes.size() * 2 != fields.data.size()) {
    invalid("the unknown fields kept for {} are damaged, or that message is gone", excerpt(fields.path));
  }
}

} // namespace millrace

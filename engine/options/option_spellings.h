#pragma once

#include "engine/options/option_fields.h"
#include <span>

namespace millrace {

/// The attribute that stands for a field of Options, or of one of its parts, in TensorFlow's Python API.
std::string pythonAttributeOf(const google::protobuf::FieldDescriptor& field);

/// An attribute of TensorFlow 1.15 whose setting has another name or place in 2.19.
struct RenamedOption {
  /// The part of the options that has the attribute.
  const google::protobuf::Descriptor* owner;
  std::string_view attribute;
  FieldPath path;
  /// For an enum, each value in 1.15 with the number that it has now.
  std::vector<std::pair<int, int>> values;
  /// Whether 1.15 gives an enum's value as True or False.
  bool isFlag = false;
};

std::span<const RenamedOption> renamedOptions();

} // namespace millrace

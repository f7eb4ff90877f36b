#pragma once

#include <google/protobuf/descriptor.h>
#include <string_view>

namespace millrace {

struct OptionHelp {
  /// What holds while the field is unset.
  std::string_view whenUnset;
  std::string_view text;
};

/// For a field of Options or RunOptions, or of a message inside them. Empty for any other.
OptionHelp helpForOption(const google::protobuf::FieldDescriptor& field);

} // namespace millrace

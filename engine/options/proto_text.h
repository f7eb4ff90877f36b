#pragma once

#include "engine/core/error.h"
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/message.h>

namespace millrace {

/// Keeps the first complaint of protobuf's text parser.
class FirstParseError final : public google::protobuf::io::ErrorCollector {
public:
  void AddError(int line, int column, const std::string& message) override;

  std::string text;
  SourcePosition position;
};

/// Reads protobuf's text format, and keeps the fields that `message` does not declare. Errors name the line.
void parseKeepingUnknownFields(const std::string& text, const std::string& fileName,
                               google::protobuf::Message& message);
/// Unknown fields with names are written as they were read. Those with numbers go into comments, which TensorFlow
/// skips and the function above reads.
std::string printKeepingUnknownFields(const google::protobuf::Message& message);

} // namespace millrace

#pragma once

#include "engine/formats/record_writer.h"
#include "proto/document.pb.h"

namespace millrace {

/// A field that is unset has TensorFlow's default. Fails, naming the field, on a value that the writer refuses.
RecordOptions recordOptionsFrom(const proto::TFRecordOptions& stored);

/// Python for `build_record_options()`; empty if no field is set. Fails as above, since TensorFlow would abort.
std::string recordOptionsFunction(const proto::TFRecordOptions& stored);

/// One line on a field of TFRecordOptions.
std::string_view recordOptionHelp(std::string_view field);

/// The number in any field but compression_type, which must exist.
std::optional<std::int64_t> recordOptionValue(const proto::TFRecordOptions& stored, const std::string& field);
void setRecordOption(proto::TFRecordOptions& stored, const std::string& field, std::optional<std::int64_t> value);
/// The names of those fields, in TensorFlow's order.
std::vector<std::string> numericRecordOptions();

} // namespace millrace

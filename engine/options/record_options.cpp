#include "engine/options/record_options.h"

#include "engine/core/text.h"
#include <map>

namespace millrace {

RecordOptions recordOptionsFrom(const proto::TFRecordOptions& stored) {
  RecordOptions options{.compression = compressionFromName(stored.compression_type())};
  const auto take = [&](const char* field, auto& value) {
    if (const auto given = recordOptionValue(stored, field)) {
      value = *given;
    }
  };
  take("flush_mode", options.flushMode);
  take("input_buffer_size", options.inputBufferSize);
  take("output_buffer_size", options.outputBufferSize);
  take("window_bits", options.windowBits);
  take("compression_level", options.compressionLevel);
  take("compression_method", options.compressionMethod);
  take("mem_level", options.memLevel);
  take("compression_strategy", options.compressionStrategy);
  checkRecordOptions(options);
  return options;
}

std::string recordOptionsFunction(const proto::TFRecordOptions& stored) {
  if (stored.ByteSizeLong() == 0) {
    return "";
  }
  recordOptionsFrom(stored);
  std::string arguments = stored.has_compression_type()
                              ? fmt::format("        compression_type={},\n", pythonQuoted(stored.compression_type()))
                              : "";
  for (const std::string& field : numericRecordOptions()) {
    if (const auto value = recordOptionValue(stored, field)) {
      arguments += fmt::format("        {}={},\n", field, *value);
    }
  }
  return "def build_record_options():\n    return tf.io.TFRecordOptions(\n" + arguments + "    )\n";
}

std::string_view recordOptionHelp(std::string_view field) {
  static const std::map<std::string_view, std::string_view> help = {
      {"compression_type", "GZIP or ZLIB. Without one, the other fields do nothing."},
      {"flush_mode", "On a full input buffer: 0 (default), 1 partial, 2 sync, 3 full."},
      {"input_buffer_size", "Bytes to collect before compressing; 262144 by default."},
      {"output_buffer_size", "Bytes to collect before writing; 262144 by default."},
      {"window_bits", "ZLIB: 9 to 15. GZIP: 25 to 31. The largest by default."},
      {"compression_level", "0 stores, 1 is quickest, 9 smallest; -1 (default) means 6."},
      {"compression_method", "8, deflate, is the only one that zlib has."},
      {"mem_level", "Memory for finding matches, 1 to 9; 9 by default."},
      {"compression_strategy", "0 (default), 1 filtered, 2 Huffman only, 3 runs, 4 fixed."}};
  return help.at(field);
}

std::optional<std::int64_t> recordOptionValue(const proto::TFRecordOptions& stored, const std::string& field) {
  const auto* described = proto::TFRecordOptions::descriptor()->FindFieldByName(field);
  const auto& reflection = *proto::TFRecordOptions::GetReflection();
  if (!reflection.HasField(stored, described)) {
    return std::nullopt;
  }
  return described->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_INT64
             ? reflection.GetInt64(stored, described)
             : reflection.GetInt32(stored, described);
}

void setRecordOption(proto::TFRecordOptions& stored, const std::string& field, std::optional<std::int64_t> value) {
  const auto* described = proto::TFRecordOptions::descriptor()->FindFieldByName(field);
  const auto& reflection = *proto::TFRecordOptions::GetReflection();
  if (!value) {
    reflection.ClearField(&stored, described);
  } else if (described->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_INT64) {
    reflection.SetInt64(&stored, described, *value);
  } else if (std::in_range<std::int32_t>(*value)) {
    reflection.SetInt32(&stored, described, static_cast<std::int32_t>(*value));
  } else {
    invalid("{} cannot be {}", field, *value);
  }
}

std::vector<std::string> numericRecordOptions() {
  std::vector<std::string> names;
  for (int i = 1; i < proto::TFRecordOptions::descriptor()->field_count(); ++i) {
    names.push_back(proto::TFRecordOptions::descriptor()->field(i)->name());
  }
  return names;
}

} // namespace millrace

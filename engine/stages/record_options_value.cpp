#include "engine/core/text.h"
#include "engine/formats/record_writer.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

/// Its fields are Python's plain attributes: TensorFlow checks them only when it writes.
class RecordOptionsValue final : public Object {
public:
  std::string typeName() const override { return "TFRecordOptions"; }
  std::optional<Value> attribute(std::string_view name) override {
    const auto found = fields.find(name);
    return found == fields.end() ? std::nullopt : std::optional(found->second);
  }
  void setAttribute(const std::string& name, const Value& value) override {
    if (!fields.contains(name)) {
      Object::setAttribute(name, value);
    }
    fields[name] = value;
    // Import writes the object as a call, which must give the fields as they are now.
    if (recipe) {
      Recipe current{recipe->callee, {}};
      std::copy_if(fields.begin(), fields.end(), std::back_inserter(current.arguments.named),
                   [](const auto& field) { return !field.second.isNone(); });
      recipe = std::make_shared<const Recipe>(std::move(current));
    }
  }

  std::map<std::string, Value, std::less<>> fields;
};

std::string compressionTypeStringOf(const Value& options) {
  if (auto* record = options.as<RecordOptionsValue>()) {
    return compressionTypeStringOf(record->fields.at("compression_type"));
  }
  if (options.isNone()) {
    return "";
  }
  return std::string(options.isNumber() ? getCompressionTypeString(options.toInteger())
                                        : getCompressionTypeString(options.toText()));
}

} // namespace

void registerRecordOptions(Library& library) {
  static const std::vector<std::string> fields = {"compression_type",   "flush_mode",  "input_buffer_size",
                                                  "output_buffer_size", "window_bits", "compression_level",
                                                  "compression_method", "mem_level",   "compression_strategy"};
  static const std::string signature = joined(fields, "=None, ") + "=None";
  library.add("tf.{io,compat.v1.python_io}.TFRecordOptions", signature, "How a TFRecord file is compressed.",
              [](Call& call) -> Value {
                auto options = std::make_shared<RecordOptionsValue>();
                for (const std::string& field : fields) {
                  options->fields[field] = call[field];
                }
                compressionTypeStringOf(options);
                return options;
              });
  const char* help = R"("GZIP", "ZLIB" or "", from options, a TFRecordCompressionType or a name.)";
  library.add("tf.{io,compat.v1.python_io}.TFRecordOptions.get_compression_type_string", "options", help,
              [](Call& call) -> Value { return compressionTypeStringOf(call["options"]); });
  library.add("TFRecordOptions.get_compression_type_string", "self, options", help, [](Call& call) -> Value {
    call.accept({"self"});
    return compressionTypeStringOf(call["options"]);
  });
  const auto namesByNumber = [] {
    auto names = std::make_shared<Dict>();
    for (const std::int64_t number : {1, 2, 0}) {
      names->set(number, std::string(getCompressionTypeString(number)));
    }
    return Value(names);
  };
  library.addConstant("tf.{io,compat.v1.python_io}.TFRecordOptions.compression_type_map", namesByNumber());
  library.addProperty("TFRecordOptions.compression_type_map", "The name of each TFRecordCompressionType.",
                      [=](Call& call) {
                        call.accept({"self"});
                        return namesByNumber();
                      });
  for (int number = 0; const std::string name : {"NONE", "ZLIB", "GZIP"}) {
    library.addConstant("tf.compat.v1.{io,python_io}.TFRecordCompressionType." + name, number++);
  }
}

} // namespace millrace

#include "engine/stages/options_value.h"

#include "engine/core/text.h"
#include "engine/options/option_spellings.h"
#include "engine/options/options_merge.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/stages/stage_call.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

namespace {

namespace pb = google::protobuf;

/// The engine keeps the statistics of a run itself, so an aggregator has nothing to hold.
struct StatsAggregatorValue final : Object {
  std::string typeName() const override { return "StatsAggregator"; }
};

class OptionsValue final : public Object {
public:
  OptionsValue(std::shared_ptr<proto::Options> root, pb::Message* message)
      : root_(std::move(root)), message_(message) {}

  std::string typeName() const override { return "Options"; }
  std::string repr() const override { return "Options(" + message_->ShortDebugString() + ")"; }
  const proto::Options& options() const { return *root_; }

  std::optional<Value> attribute(std::string_view name) override {
    if (const RenamedOption* renamed = findRenamed(name)) {
      return renamedValue(*renamed);
    }
    const pb::FieldDescriptor* field = findField(name);
    if (field == nullptr) {
      return std::nullopt;
    }
    const pb::Reflection& reflection = *message_->GetReflection();
    if (field->message_type() != nullptr) {
      return std::make_shared<OptionsValue>(root_, reflection.MutableMessage(message_, field));
    }
    if (field->is_repeated()) {
      std::vector<Value> items;
      for (int i = 0; i < reflection.FieldSize(*message_, field); ++i) {
        items.emplace_back(reflection.GetRepeatedString(*message_, field, i));
      }
      // A tuple, so that appending to this copy fails instead of doing nothing.
      return items.empty() ? Value() : Value::tuple(std::move(items));
    }
    if (field->has_presence() && !reflection.HasField(*message_, field)) {
      return Value();
    }
    if (field->name() == "aggregator") {
      return std::make_shared<StatsAggregatorValue>();
    }
    switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return reflection.GetBool(*message_, field);
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return reflection.GetInt32(*message_, field);
    case pb::FieldDescriptor::CPPTYPE_INT64:
      return reflection.GetInt64(*message_, field);
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return reflection.GetEnumValue(*message_, field);
    default:
      return reflection.GetString(*message_, field);
    }
  }

  void setAttribute(const std::string& name, const Value& value) override {
    if (const RenamedOption* renamed = findRenamed(name)) {
      setRenamed(*renamed, value);
      return;
    }
    const pb::FieldDescriptor* field = findField(name);
    if (field == nullptr || field->message_type() != nullptr) {
      failOnAttribute(name);
    }
    const pb::Reflection& reflection = *message_->GetReflection();
    if (field->is_repeated()) {
      reflection.ClearField(message_, field);
      for (const Value& item : value.items()) {
        reflection.AddString(message_, field, item.toText());
      }
      return;
    }
    if (field->name() == "aggregator") {
      value.requireSupported();
      if (value.as<StatsAggregatorValue>() == nullptr) {
        value.failOnType("a tf.data.experimental.StatsAggregator");
      }
      reflection.SetBool(message_, field, true);
      return;
    }
    switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      if (value.get<bool>() == nullptr) {
        value.failOnType("True or False");
      }
      reflection.SetBool(message_, field, *value.get<bool>());
      break;
    case pb::FieldDescriptor::CPPTYPE_INT32:
      if (!std::in_range<std::int32_t>(value.toInteger())) {
        invalid("{} does not fit the 32 bits of the option {}", value.toInteger(), name);
      }
      reflection.SetInt32(message_, field, static_cast<std::int32_t>(value.toInteger()));
      break;
    case pb::FieldDescriptor::CPPTYPE_INT64:
      reflection.SetInt64(message_, field, value.toInteger());
      break;
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      if (field->enum_type()->FindValueByNumber(static_cast<int>(value.toInteger())) == nullptr) {
        value.failOnType("a member of " + field->enum_type()->name());
      }
      reflection.SetEnumValue(message_, field, static_cast<int>(value.toInteger()));
      break;
    default:
      reflection.SetString(message_, field, value.toText());
    }
  }

private:
  const RenamedOption* findRenamed(std::string_view name) const {
    for (const RenamedOption& renamed : renamedOptions()) {
      if (renamed.owner == message_->GetDescriptor() && renamed.attribute == name) {
        return &renamed;
      }
    }
    return nullptr;
  }

  Value renamedValue(const RenamedOption& renamed) {
    Value value = *OptionsValue(root_, &mutableHolderOf(*root_, renamed.path)).attribute(renamed.path.back()->name());
    if (renamed.values.empty() || value.isNone()) {
      return value;
    }
    for (const auto& [old, number] : renamed.values) {
      if (number == value.toInteger()) {
        return renamed.isFlag ? Value(old != 0) : Value(old);
      }
    }
    unsupported("{} of TensorFlow 1.15 has no value for {}", renamed.attribute, settingText(*root_, renamed.path));
  }

  void setRenamed(const RenamedOption& renamed, Value value) {
    if (renamed.isFlag && value.get<bool>() == nullptr) {
      value.failOnType("True or False");
    }
    if (!renamed.values.empty()) {
      const auto found = std::find_if(renamed.values.begin(), renamed.values.end(),
                                      [&](const auto& pair) { return pair.first == value.toInteger(); });
      if (found == renamed.values.end()) {
        invalid("{} must be 0 or 1, but it is {}", renamed.attribute, value.repr());
      }
      value = found->second;
    }
    OptionsValue(root_, &mutableHolderOf(*root_, renamed.path)).setAttribute(renamed.path.back()->name(), value);
  }

  const pb::FieldDescriptor* findField(std::string_view name) const {
    for (int i = 0; i < message_->GetDescriptor()->field_count(); ++i) {
      const pb::FieldDescriptor* field = message_->GetDescriptor()->field(i);
      const std::string attribute = pythonAttributeOf(*field);
      if (name == attribute || name == "experimental_" + attribute) {
        return field;
      }
    }
    return nullptr;
  }

  [[noreturn]] void failOnAttribute(const std::string& name) const {
    std::vector<std::string> names;
    names.reserve(message_->GetDescriptor()->field_count());
    for (int i = 0; i < message_->GetDescriptor()->field_count(); ++i) {
      names.push_back(pythonAttributeOf(*message_->GetDescriptor()->field(i)));
    }
    unsupported("there is no option {} to set{}", name, suggestion(name, names));
  }

  std::shared_ptr<proto::Options> root_;
  pb::Message* message_;
};

Value optionsValue(const proto::Options& options) {
  auto root = std::make_shared<proto::Options>(options);
  return std::make_shared<OptionsValue>(root, root.get());
}

void addEnum(Library& library, const pb::EnumDescriptor& type) {
  for (int i = 0; i < type.value_count(); ++i) {
    library.addConstant(
        fmt::format("tf.data.experimental.{}.{}", type.name(), replacedAll(type.value(i)->name(), "POLICY_", "")),
        type.value(i)->number());
  }
}

} // namespace

const proto::Options& toOptions(const Value& value) {
  if (value.as<OptionsValue>() == nullptr) {
    value.failOnType("a tf.data.Options");
  }
  return value.as<OptionsValue>()->options();
}

const StageDescriptor& withOptionsStage() {
  static const StageDescriptor stage = {
      .op = "with_options",
      .title = "Options",
      .category = StageCategory::Performance,
      .help = "Sets options for the whole pipeline.",
      .parameters = {inputParameter(), {"options", ParameterType::Expression, "", "A tf.data.Options."}},
      .flow = {.count = Count::Keeps, .handling = Handling::Passes},
      .rawOps = "OptionsDataset",
      .traits = {.passesShardSearch = true},
      .define =
          [](StageCall& call) {
            call.bind("options", {Tensor::string(toOptions(call.call()["options"]).SerializeAsString())});
            return call.input();
          },
      .cardinality = inputCardinality,
      .iterate = iterateWith<ForwardingIterator>};
  return stage;
}

void registerOptions(Library& library) {
  library.add("tf.data.Options", "", "An empty set of options.", [](Call&) { return optionsValue({}); });
  library.add(
      "Options.merge", "self, options", "New options with the fields of both. Fails if they set one differently.",
      [](Call& call) { return optionsValue(mergedOptions(toOptions(call["self"]), toOptions(call["options"]))); });
  library.add("tf.{,compat.v1.}data.experimental.StatsAggregator", "",
              "For `experimental_stats.aggregator`, which turns statistics on.",
              [](Call&) { return Value(std::make_shared<StatsAggregatorValue>()); });
  library.add("Dataset.with_options", "self, options, name=None", withOptionsStage().help,
              [](Call& call) { return callStage(withOptionsStage(), {{call["self"], call["options"]}}); });
  addEnum(library, *proto::DistributeOptions::AutoShardPolicy_descriptor());
  addEnum(library, *proto::AutotuneOptions::AutotuneAlgorithm_descriptor());
  addEnum(library, *proto::Options::ExternalStatePolicy_descriptor());
}

void gatherAttachedOptions(const DatasetPtr& output, proto::Options& options, Environment& environment) {
  for (const DatasetPtr& stage : stagesOf(output)) {
    if (&stage->descriptor() == &withOptionsStage()) {
      proto::Options attached;
      attached.ParseFromString(std::string(stage->text("options")));
      mergeLaterOptions(options, attached, environment);
    }
  }
}

} // namespace millrace

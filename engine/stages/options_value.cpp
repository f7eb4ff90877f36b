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

/// A `tf.data.Options` or one of its parts. As in Python, a part is an object of its own, which others may share.
class OptionsValue final : public Object, public std::enable_shared_from_this<OptionsValue> {
public:
  explicit OptionsValue(const pb::Message& settings) : message_(copyOf(settings)) {}

  std::string typeName() const override { return message_->GetDescriptor()->name(); }
  std::string repr() const override { return typeName() + "(" + settings()->ShortDebugString() + ")"; }

  std::unique_ptr<pb::Message> settings() const {
    std::unique_ptr<pb::Message> all = copyOf(*message_);
    for (const auto& [field, part] : parts_) {
      all->GetReflection()->ClearField(all.get(), field);
      if (const auto inner = part->settings(); inner->ByteSizeLong() > 0) {
        all->GetReflection()->MutableMessage(all.get(), field)->CopyFrom(*inner);
      }
    }
    return all;
  }

  /// As in TensorFlow, a merged object shares each part that only one side has set.
  void sharePartsOf(OptionsValue& first, OptionsValue& second) {
    for (int i = 0; i < message_->GetDescriptor()->field_count(); ++i) {
      const pb::FieldDescriptor* field = message_->GetDescriptor()->field(i);
      const auto sets = [&](OptionsValue& side) { return !settingsOf(*side.partAt(field)->settings()).empty(); };
      if (field->message_type() != nullptr && sets(first) != sets(second)) {
        const auto part = (sets(first) ? first : second).partAt(field);
        parts_[field] = part;
        part->owners_.push_back(weak_from_this());
      }
    }
  }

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
      return partAt(field);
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
    if (field == nullptr) {
      failOnAttribute(name);
    }
    if (field->message_type() != nullptr) {
      replacePart(field, value);
      return;
    }
    const pb::Reflection& reflection = *message_->GetReflection();
    if (field->is_repeated()) {
      reflection.ClearField(message_.get(), field);
      for (const Value& item : value.items()) {
        reflection.AddString(message_.get(), field, item.toText());
      }
      return;
    }
    if (field->name() == "aggregator") {
      value.requireSupported();
      if (value.as<StatsAggregatorValue>() == nullptr) {
        value.failOnType("a tf.data.experimental.StatsAggregator");
      }
      reflection.SetBool(message_.get(), field, true);
      return;
    }
    switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      if (value.get<bool>() == nullptr) {
        value.failOnType("True or False");
      }
      reflection.SetBool(message_.get(), field, *value.get<bool>());
      break;
    case pb::FieldDescriptor::CPPTYPE_INT32:
      if (!std::in_range<std::int32_t>(value.toInteger())) {
        invalid("{} does not fit the 32 bits of the option {}", value.toInteger(), name);
      }
      reflection.SetInt32(message_.get(), field, static_cast<std::int32_t>(value.toInteger()));
      break;
    case pb::FieldDescriptor::CPPTYPE_INT64:
      reflection.SetInt64(message_.get(), field, value.toInteger());
      break;
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      if (field->enum_type()->FindValueByNumber(static_cast<int>(value.toInteger())) == nullptr) {
        value.failOnType("a member of " + field->enum_type()->name());
      }
      reflection.SetEnumValue(message_.get(), field, static_cast<int>(value.toInteger()));
      break;
    default:
      reflection.SetString(message_.get(), field, value.toText());
    }
  }

private:
  std::shared_ptr<OptionsValue> partAt(const pb::FieldDescriptor* field) {
    std::shared_ptr<OptionsValue>& part = parts_[field];
    if (!part) {
      part = std::make_shared<OptionsValue>(message_->GetReflection()->GetMessage(*message_, field));
      part->owners_.push_back(weak_from_this());
    }
    return part;
  }

  void replacePart(const pb::FieldDescriptor* field, const Value& value) {
    value.requireSupported();
    const auto part = value.share<OptionsValue>();
    if (!part || part->message_->GetDescriptor() != field->message_type()) {
      value.failOnType("a tf.data.experimental." + field->message_type()->name());
    }
    const auto old = partAt(field);
    std::erase_if(old->owners_, [&](const auto& owner) { return owner.lock().get() == this; });
    for (const auto& [renamed, setting] : old->movedSettings_) {
      pb::Message& holder = *partAt(renamed->path.front())->message_;
      holder.GetReflection()->ClearField(&holder, renamed->path.back());
    }
    parts_[field] = part;
    part->owners_.push_back(weak_from_this());
    for (const auto& [renamed, setting] : part->movedSettings_) {
      partAt(renamed->path.front())->setAttribute(renamed->path.back()->name(), setting);
    }
  }

  /// The parts in which TensorFlow 2 keeps an option that 1.15 has in this one.
  std::vector<std::shared_ptr<OptionsValue>> holdersOf(const RenamedOption& renamed) {
    if (renamed.path.back()->containing_type() == renamed.owner) {
      return {shared_from_this()};
    }
    std::vector<std::shared_ptr<OptionsValue>> holders;
    for (const auto& owner : owners_) {
      if (const auto options = owner.lock()) {
        holders.push_back(options->partAt(renamed.path.front()));
      }
    }
    return holders;
  }

  const RenamedOption* findRenamed(std::string_view name) const {
    for (const RenamedOption& renamed : renamedOptions()) {
      if (renamed.owner == message_->GetDescriptor() && renamed.attribute == name) {
        return &renamed;
      }
    }
    return nullptr;
  }

  Value renamedValue(const RenamedOption& renamed) {
    const auto holders = holdersOf(renamed);
    Value value = !holders.empty() ? holders.back()->attribute(renamed.path.back()->name()).value_or(Value())
                  : movedSettings_.contains(&renamed) ? movedSettings_.at(&renamed)
                                                      : Value();
    if (renamed.values.empty() || value.isNone()) {
      return value;
    }
    for (const auto& [old, number] : renamed.values) {
      if (number == value.toInteger()) {
        return renamed.isFlag ? Value(old != 0) : Value(old);
      }
    }
    unsupported("{} of TensorFlow 1.15 has no value for {}", renamed.attribute,
                renamed.path.back()->enum_type()->FindValueByNumber(static_cast<int>(value.toInteger()))->name());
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
    for (const auto& holder : holdersOf(renamed)) {
      holder->setAttribute(renamed.path.back()->name(), value);
    }
    if (renamed.path.back()->containing_type() != renamed.owner) {
      movedSettings_[&renamed] = value;
    }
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

  std::unique_ptr<pb::Message> message_;
  /// These take the place of the same fields in `message_`.
  std::map<const pb::FieldDescriptor*, std::shared_ptr<OptionsValue>> parts_;
  std::vector<std::weak_ptr<OptionsValue>> owners_;
  /// What was set here under a name of 1.15 and belongs in another part. It goes wherever this object is assigned.
  std::map<const RenamedOption*, Value> movedSettings_;
};

Value optionsValue(const pb::Message& settings) { return std::make_shared<OptionsValue>(settings); }

void addPartClasses(Library& library, const pb::Message& whole) {
  for (int i = 0; i < whole.GetDescriptor()->field_count(); ++i) {
    const pb::FieldDescriptor* field = whole.GetDescriptor()->field(i);
    if (field->message_type() == nullptr) {
      continue;
    }
    const pb::Message& empty = whole.GetReflection()->GetMessage(whole, field);
    const std::string& name = field->message_type()->name();
    library.add("tf.data.experimental." + name + (name == "ThreadingOptions" ? " tf.data." + name : ""), "",
                fmt::format("Empty options, to assign to `{}`.", pythonAttributeOf(*field)),
                [&empty](Call&) { return optionsValue(empty); });
    addPartClasses(library, empty);
  }
}

void addEnum(Library& library, const pb::EnumDescriptor& type) {
  for (int i = 0; i < type.value_count(); ++i) {
    library.addConstant(
        fmt::format("tf.data.experimental.{}.{}", type.name(), replacedAll(type.value(i)->name(), "POLICY_", "")),
        type.value(i)->number());
  }
}

} // namespace

proto::Options toOptions(const Value& value) {
  if (value.as<OptionsValue>() == nullptr || value.typeName() != "Options") {
    value.failOnType("a tf.data.Options");
  }
  proto::Options options;
  options.CopyFrom(*value.as<OptionsValue>()->settings());
  return options;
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
  library.add("tf.data.Options", "", "An empty set of options.", [](Call&) { return optionsValue(proto::Options()); });
  addPartClasses(library, proto::Options::default_instance());
  library.setAfterVersion1("tf.data.{ThreadingOptions,experimental.AutotuneOptions,experimental.ServiceOptions}");
  library.add("Options.merge", "self, options",
              "New options with the fields of both. Fails if they set one differently.", [](Call& call) {
                Value merged = optionsValue(mergedOptions(toOptions(call["self"]), toOptions(call["options"])));
                merged.as<OptionsValue>()->sharePartsOf(*call["self"].as<OptionsValue>(),
                                                        *call["options"].as<OptionsValue>());
                return merged;
              });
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

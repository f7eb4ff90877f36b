#include "engine/pipeline/script_run_options.h"

#include "engine/pipeline/script_index.h"

namespace millrace {

namespace {

class RunOptionsReader {
public:
  RunOptionsReader(Interpreter& interpreter, const ParsedSource& script) : interpreter_(interpreter), script_(script) {
    index_.add(script.root);
  }

  proto::RunOptions read() {
    visitSyntax(script_.root, [&](const Syntax& node) {
      if (node.is(Syntax::Kind::Call) && index_.pathOf(node[0]) == "tensorflow.RunOptions") {
        calls_.push_back(&node);
      }
      return true;
    });
    if (calls_.empty()) {
      return {};
    }
    if (calls_.size() > 1) {
      warn(*calls_[1], "the script makes several RunOptions; only the first is used");
    }
    setFields(options_, *calls_.front());
    visitSyntax(script_.root, [&](const Syntax& node) {
      if (node.is(Syntax::Kind::Block)) {
        readAssignments(node);
      }
      return true;
    });
    return options_;
  }

private:
  using Message = google::protobuf::Message;

  static void warn(const Syntax& place, const std::string& text) {
    Trace::current().environment().warn({.kind = "run_options", .text = text, .position = place.position});
  }

  void readAssignments(const Syntax& block) {
    std::string variable;
    for (const Syntax& statement : block.children) {
      if (!statement.is(Syntax::Kind::Assign)) {
        continue;
      }
      if (&statement[0] == calls_.front()) {
        variable = script_.source.textOf(statement[1].span);
      } else if (statement[1].is(Syntax::Kind::Attribute) && !variable.empty()) {
        if (Message* holder = messageAt(statement[1][0], variable)) {
          setField(*holder, statement[1].text, statement[0]);
        }
      }
    }
  }

  Message* messageAt(const Syntax& place, const std::string& variable) {
    if (script_.source.textOf(place.span) == variable) {
      return &options_;
    }
    Message* holder = place.is(Syntax::Kind::Attribute) ? messageAt(place[0], variable) : nullptr;
    const auto* field = holder != nullptr ? holder->GetDescriptor()->FindFieldByName(place.text) : nullptr;
    return field != nullptr && field->message_type() != nullptr && !field->is_repeated()
               ? holder->GetReflection()->MutableMessage(holder, field)
               : nullptr;
  }

  void setFields(Message& message, const Syntax& call) {
    for (const Syntax& argument : std::span(call.children).subspan(1)) {
      if (argument.is(Syntax::Kind::Keyword)) {
        setField(message, argument.text, argument[0]);
      } else {
        warn(argument, "only the named arguments of RunOptions are read");
      }
    }
  }

  void setField(Message& message, const std::string& name, const Syntax& value) {
    try {
      const auto* field = message.GetDescriptor()->FindFieldByName(name);
      if (field == nullptr || field->is_repeated()) {
        unsupported("it is not a single setting that Millrace knows");
      }
      if (field->message_type() != nullptr && value.is(Syntax::Kind::Call)) {
        setFields(*message.GetReflection()->MutableMessage(&message, field), value);
      } else {
        setScalar(message, *field, value);
      }
    } catch (const Error& error) {
      checkStop(Trace::current().stop());
      warn(value, fmt::format("{} of RunOptions is left out: {}", name, error.message));
    }
  }

  void setScalar(Message& message, const google::protobuf::FieldDescriptor& field, const Syntax& value) {
    using Field = google::protobuf::FieldDescriptor;
    const auto* member = field.enum_type() != nullptr ? field.enum_type()->FindValueByName(value.text) : nullptr;
    const std::int64_t number = member != nullptr
                                    ? member->number()
                                    : interpreter_
                                          .evaluateSnippet(interpreter_.parse(
                                              field.name(), fmt::format("({})", script_.source.textOf(value.span))))
                                          .toInteger();
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    if (field.cpp_type() == Field::CPPTYPE_BOOL) {
      reflection.SetBool(&message, &field, number != 0);
    } else if (field.cpp_type() == Field::CPPTYPE_INT64) {
      reflection.SetInt64(&message, &field, number);
    } else if (field.cpp_type() == Field::CPPTYPE_INT32 && std::in_range<std::int32_t>(number)) {
      reflection.SetInt32(&message, &field, static_cast<std::int32_t>(number));
    } else if (field.cpp_type() == Field::CPPTYPE_ENUM && std::in_range<std::int32_t>(number)) {
      reflection.SetEnumValue(&message, &field, static_cast<int>(number));
    } else {
      invalid("it cannot be {}", number);
    }
  }

  Interpreter& interpreter_;
  const ParsedSource& script_;
  ScriptIndex index_;
  std::vector<const Syntax*> calls_;
  proto::RunOptions options_;
};

} // namespace

proto::RunOptions runOptionsOfScript(Interpreter& interpreter, const ParsedSource& script) {
  return RunOptionsReader(interpreter, script).read();
}

} // namespace millrace

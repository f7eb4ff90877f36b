#include "engine/function/library.h"

#include "engine/core/text.h"
#include "engine/function/fingerprint.h"
#include "engine/function/listing_recorder.h"

namespace millrace {

namespace {

void expandBraces(const std::string& pattern, std::vector<std::string>& names) {
  const std::size_t open = pattern.find('{');
  if (open == std::string::npos) {
    names.push_back(pattern);
    return;
  }
  const std::size_t close = pattern.find('}', open);
  for (const std::string_view choice : splitText(std::string_view(pattern).substr(open + 1, close - open - 1), ',')) {
    expandBraces(pattern.substr(0, open).append(choice).append(pattern, close + 1), names);
  }
}

std::vector<std::string> expandedNames(std::string_view names) {
  std::vector<std::string> expanded;
  for (const std::string_view pattern : splitText(names, ' ')) {
    expandBraces(std::string(pattern), expanded);
  }
  return expanded;
}

} // namespace

std::vector<std::string> Library::declare(std::string_view names) {
  std::vector<std::string> expanded = expandedNames(names);
  for (const std::string& name : expanded) {
    if (byName_.contains(name) || constants_.contains(name)) {
      fail(ErrorCode::Internal, "{} is registered twice", name);
    }
    std::string parent;
    for (const std::string_view part : splitText(name, '.')) {
      modules_[parent].emplace(part);
      parent.append(parent.empty() ? "" : ".").append(part);
    }
  }
  return expanded;
}

void Library::add(std::string_view names, std::string_view signature, std::string_view help, Tracer trace) {
  FunctionDescriptor& function = functions_.emplace_back(FunctionDescriptor{
      declare(names), std::string(signature), parseSignature(signature), std::string(help), family_, std::move(trace)});
  const auto takesName = [](const Parameter& parameter) {
    return parameter.name == "name" || parameter.kind == Parameter::Kind::ExtraNamed;
  };
  if (names.starts_with("tf.") && std::none_of(function.parameters.begin(), function.parameters.end(), takesName)) {
    function.parameters.push_back({"name", "None"});
  }
  for (const std::string& name : function.names) {
    byName_.emplace(name, &function);
  }
}

void Library::addProperty(std::string_view names, std::string_view help, Tracer trace) {
  add(names, "self", help, std::move(trace));
  functions_.back().isProperty = true;
}

void Library::addConstant(std::string_view names, const Value& value) {
  for (const std::string& name : declare(names)) {
    constants_.emplace(name, value);
  }
}

void Library::state(std::string_view names, const std::function<void(FunctionDescriptor&)>& facts) {
  for (const std::string& name : expandedNames(names)) {
    const auto found = byName_.find(name);
    if (found == byName_.end()) {
      fail(ErrorCode::Internal, "{} is not registered", name);
    }
    facts(*found->second);
  }
}

void Library::setBatchRule(std::string_view names, const BatchRule& rule, bool isElementWise) {
  state(names, [&](FunctionDescriptor& function) {
    if (function.batch) {
      fail(ErrorCode::Internal, "{} has a batch rule already", function.names.front());
    }
    function.batch = rule;
    function.isElementWise = isElementWise;
  });
}

void Library::setAfterVersion1(std::string_view starts) {
  std::ranges::copy(expandedNames(starts), std::back_inserter(laterNames_));
}

bool Library::isAfterVersion1(std::string_view name) const {
  return std::ranges::any_of(laterNames_, [&](const std::string& start) { return name.starts_with(start); });
}

const FunctionDescriptor* Library::findFunction(std::string_view name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? nullptr : found->second;
}
const Value* Library::findConstant(std::string_view name) const {
  const auto found = constants_.find(name);
  return found == constants_.end() ? nullptr : &found->second;
}

std::vector<std::string> Library::membersOf(std::string_view path) const {
  const auto found = modules_.find(path);
  return found == modules_.end() ? std::vector<std::string>() : std::vector(found->second.begin(), found->second.end());
}

Value callFunction(const FunctionDescriptor& function, const Arguments& arguments) {
  Trace& trace = Trace::current();
  // What a function does through others is reported under the name that the user wrote.
  const bool outermost = trace.functionName.empty();
  const ScopedValue name(trace.functionName, outermost ? function.names.front() : trace.functionName);
  const CallSettings settings(function.names.front(), arguments);
  try {
    const auto traceCall = [&] {
      Call call(function.names.front(), function.parameters, arguments);
      Value result = function.trace(call);
      call.refuseUnread();
      return result;
    };
    ListingRecorder* recorder = ListingRecorder::current();
    return recorder != nullptr ? recorder->record(function, arguments, traceCall) : traceCall();
  } catch (Error& error) {
    if (outermost && error.position.file == nullptr) {
      error.message = fmt::format("{}: {}", function.names.front(), error.message);
      error.locate(trace.position);
    }
    throw;
  }
}

Value invoke(std::string_view name, std::vector<Value> positional, std::vector<std::pair<std::string, Value>> named) {
  const FunctionDescriptor* function = library().findFunction(name);
  if (function == nullptr) {
    fail(ErrorCode::Internal, "{} is not registered", name);
  }
  return callFunction(*function, {std::move(positional), std::move(named)});
}

Operand invokeTensor(std::string_view name, std::vector<Value> positional,
                     std::vector<std::pair<std::string, Value>> named) {
  return toOperand(invoke(name, std::move(positional), std::move(named)));
}

} // namespace millrace

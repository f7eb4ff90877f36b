#include "engine/function/fingerprint.h"

#include "engine/function/trace.h"
#include <farmhash.h>

namespace millrace {

namespace {

thread_local CallSettings* innermostCall = nullptr;

void addArgument(Fingerprint& print, const Value& value) {
  const NestingGuard guard;
  print.addText(value.object() == nullptr ? value.repr() : value.typeName());
  if (const auto* text = value.as<Text>()) {
    print.addText(text->text);
  } else if (const auto* symbol = value.as<Symbol>(); symbol != nullptr && symbol->constant) {
    print.addTensor(*symbol->constant);
  } else if (const auto* sequence = value.as<Sequence>()) {
    print.addNumber(std::ssize(sequence->items));
    for (const Value& item : sequence->items) {
      addArgument(print, item);
    }
  } else if (const auto* dict = value.as<Dict>()) {
    print.addNumber(std::ssize(dict->items()));
    for (const auto& [key, item] : dict->items()) {
      addArgument(print, key);
      addArgument(print, item);
    }
  }
}

void foldIntoSettings(Fingerprint& print, Function& function) {
  print.addTensor(function.constants.front());
  function.constants.front().setScalar(static_cast<std::int64_t>(print.value()));
}

} // namespace

void Fingerprint::addText(std::string_view text) {
  addNumber(static_cast<std::int64_t>(util::Fingerprint64(text.data(), text.size())));
}

void Fingerprint::addNumber(std::int64_t number) {
  const std::array<std::uint64_t, 2> words = {value_, static_cast<std::uint64_t>(number)};
  value_ = util::Fingerprint64(reinterpret_cast<const char*>(words.data()), sizeof words);
}

void Fingerprint::addTensor(const Tensor& tensor) {
  addText(tensor.describe());
  if (tensor.dtype() == DType::String) {
    for (const std::string_view text : tensor.texts()) {
      addText(text);
    }
  } else if (tensor.dtype() != DType::Variant) {
    addText({tensor.raw(), static_cast<std::size_t>(tensor.rawSize())});
  } else if (const auto composite = std::dynamic_pointer_cast<const Composite>(tensor.owner().variant())) {
    for (const Tensor& part : composite->parts) {
      addTensor(part);
    }
  } else {
    datasets.push_back(tensor);
  }
}

void Fingerprint::addFunction(const Function& function) {
  const auto addSlots = [&](const std::vector<NodeInput>& inputs) {
    addNumber(std::ssize(inputs));
    for (const NodeInput& input : inputs) {
      addNumber(input.slot);
    }
  };
  for (const Tensor& constant : function.constants) {
    addTensor(constant);
  }
  for (const Node& node : function.nodes) {
    addSlots(node.inputs);
  }
  addSlots(function.results);
}

CallSettings::CallSettings(std::string_view name, const Arguments& arguments)
    : name_(name), arguments_(arguments), graph_(Trace::current().graph),
      previous_(std::exchange(innermostCall, this)) {}
CallSettings::~CallSettings() { innermostCall = previous_; }

std::vector<Tensor> CallSettings::blank() { return {Tensor::scalar<std::int64_t>(0)}; }

void CallSettings::keepIn(Function& function) {
  if (innermostCall == nullptr || innermostCall->graph_ != Trace::current().graph) {
    return;
  }
  innermostCall->graph_ = nullptr;
  Fingerprint print;
  print.addText(innermostCall->name_);
  for (const Value& value : innermostCall->arguments_.positional) {
    addArgument(print, value);
  }
  for (const auto& [name, value] : innermostCall->arguments_.named) {
    print.addText(name);
    addArgument(print, value);
  }
  foldIntoSettings(print, function);
}

void CallSettings::keepInner(const Function& inner, Function& outer) {
  Fingerprint print;
  print.addFunction(inner);
  foldIntoSettings(print, outer);
  outer.constants.insert(outer.constants.end(), print.datasets.begin(), print.datasets.end());
}

} // namespace millrace

#include "engine/stages/stages.h"

namespace millrace {

namespace {

class IgnoreErrorsIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    while (true) {
      try {
        return input().next(out);
      } catch (const Error& error) {
        checkStop(context().stop);
        warn("ignored " + error.describe());
      }
    }
  }
};

} // namespace

StageDescriptor ignoreErrorsStage() {
  return {.op = "ignore_errors",
          .title = "Ignore errors",
          .category = StageCategory::Transform,
          .help = "Drops elements that fail, with a warning.",
          .parameters = {inputParameter(),
                         {"log_warning", ParameterType::Flag, "False",
                          "Makes TensorFlow log each error. Millrace always does."}},
          .define = sameAsInput,
          .iterate = iterateWith<IgnoreErrorsIterator>};
}

} // namespace millrace

#include "engine/stages/stages.h"
#include "engine/stages/transforms/drought.h"

namespace millrace {

namespace {

class IgnoreErrorsIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;
  IgnoreErrorsIterator(const IgnoreErrorsIterator&) = delete;
  IgnoreErrorsIterator& operator=(const IgnoreErrorsIterator&) = delete;
  ~IgnoreErrorsIterator() override {
    if (ignored_ > 1) {
      warn({.kind = "ignored_errors",
            .text = fmt::format("ignored {} errors in one pass{}", ignored_,
                                ignored_ > mostListed ? fmt::format(", of which the first {} are listed", mostListed)
                                                      : "")});
    }
  }

private:
  /// Leaves room for the total, and for other stages' warnings.
  static constexpr std::int64_t mostListed = 40;

  bool produce(Element& out) override {
    while (!drought_.hasFailed()) {
      try {
        const bool produced = input().next(out);
        drought_.noteElement();
        return produced;
      } catch (const Error& error) {
        checkStop(context().stop);
        if (++ignored_ <= mostListed) {
          warn({.kind = "ignored_error",
                .text = "ignored " + error.describe() +
                        (error.code == ErrorCode::DataLoss ? "; the rest of that file is skipped" : "")});
        }
        drought_.noteDrop(context(), Drought::Kind::Failed);
      }
    }
    return false;
  }

  std::int64_t ignored_ = 0;
  Drought drought_;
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
          .flow = {.count = Count::Drops, .handling = Handling::Inspects, .dropsErrors = true},
          .rawOps = "IgnoreErrorsDataset",
          .traits = {.version1Transformation = "ignore_errors"},
          .define = sameAsInput,
          .iterate = iterateWith<IgnoreErrorsIterator>};
}

} // namespace millrace

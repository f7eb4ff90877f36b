#include "engine/stages/stages.h"
#include "engine/stages/transforms/drought.h"
#include <unordered_set>

namespace millrace {

namespace {

class UniqueIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    while (!drought_.hasFailed() && input().next(out)) {
      const Tensor& value = out.components.front();
      std::string key;
      if (value.dtype() != DType::String) {
        key.assign(value.raw(), value.rawSize());
      } else {
        for (const std::string_view text : value.texts()) {
          appendDelimited(key, text);
        }
      }
      if (seen_.insert(std::move(key)).second) {
        drought_.noteElement();
        return true;
      }
      drought_.noteDrop(context(), Drought::Kind::Duplicate);
    }
    return false;
  }
  void transferFields(StateArchive& archive) override {
    const auto keys = archive.exchange(std::vector(seen_.begin(), seen_.end()));
    seen_.insert(keys.begin(), keys.end());
  }

  std::unordered_set<std::string> seen_;
  Drought drought_;
};

ElementSpec defineUnique(StageCall& call) {
  for (const DType dtype : {DType::Int32, DType::Int64, DType::String}) {
    if (ElementSpec::single(dtype).relaxedWith(call.input())) {
      return call.input();
    }
  }
  invalid("the elements must be single int32, int64 or string tensors, not {}", call.input().toString());
}

} // namespace

StageDescriptor uniqueStage() {
  return {.op = "unique",
          .title = "Unique",
          .category = StageCategory::Transform,
          .help = "Drops elements that were seen before.",
          .parameters = {inputParameter()},
          .flow = {.count = Count::Drops, .handling = Handling::Inspects, .buffering = Buffering::Some},
          .rawOps = "UniqueDataset",
          .traits = {.version1Transformation = "unique"},
          .define = defineUnique,
          .iterate = iterateWith<UniqueIterator>};
}

} // namespace millrace

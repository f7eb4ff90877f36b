#include "engine/audit/call_watch.h"

#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

using Look = void (*)(CallRecord& record, const Tensor& given, const Tensor& result);

/// At most a few thousand, evenly spread.
template <class Visit> void forSomeValues(const Tensor& tensor, const Visit& visit) {
  const std::int64_t step = (tensor.size() / 4000) | 1;
  for (std::int64_t i = 0; tensor.dtype() < DType::Complex64 && i < tensor.size(); i += step) {
    visit(i, tensor.numberAt(i));
  }
}

void countHarm(CallRecord& record, bool isHarmed, double value) {
  ++record.seen;
  if (isHarmed) {
    ++record.harmed;
    record.extreme = std::max(record.extreme, value);
  }
}

void lookAtOneHot(CallRecord& record, const Tensor& given, const Tensor& result) {
  if (given.size() > 0 && isInteger(given.dtype()) && result.rank() == given.rank() + 1) {
    const std::int64_t depth = result.size() / given.size();
    record.limit = static_cast<double>(depth);
    forSomeValues(given,
                  [&](std::int64_t, double index) { countHarm(record, index < 0 || index >= record.limit, index); });
  }
}

void lookAtClip(CallRecord& record, const Tensor& given, const Tensor& result) {
  if (given.size() == result.size() && result.rank() >= 2) {
    forSomeValues(given, [&](std::int64_t i, double value) {
      const bool isCut = result.numberAt(i) < value;
      record.limit = isCut ? result.numberAt(i) : record.limit;
      countHarm(record, isCut, value);
    });
  }
}

/// Floats are taken to lie in 0..1 when they become integers.
void lookAtConversion(CallRecord& record, const Tensor& given, const Tensor& result) {
  if (isFloating(given.dtype()) && isInteger(result.dtype())) {
    record.limit = 1;
    forSomeValues(given, [&](std::int64_t, double value) { countHarm(record, value > 1.5, value); });
  }
}

void lookAtResize(CallRecord& record, const Tensor& given, const Tensor& result) {
  if (result.rank() < 3 || record.levels.size() > CallWatch::mostClasses) {
    return;
  }
  for (std::int64_t i = 0; i < given.size() && record.levels.size() <= CallWatch::mostClasses; ++i) {
    record.levels.insert(given.numberAt(i));
  }
  record.limit = static_cast<double>(result.dim(result.rank() - 1));
  forSomeValues(result, [&](std::int64_t, double value) {
    // Rounding may move a value that lies between two equal ones.
    const auto near = record.levels.lower_bound(value - 1e-3);
    countHarm(record, near == record.levels.end() || *near > value + 1e-3, value);
  });
}

void lookAtDecoder(CallRecord& record, const Tensor& given, const Tensor& result) {
  constexpr std::size_t depthByte = 24;
  const std::string_view file = given.dtype() == DType::String && given.size() == 1 ? given.text() : "";
  if (file.size() > depthByte + 1 && file.starts_with("\x89PNG") && result.dtype() == DType::UInt8) {
    double most = 0;
    if (file[depthByte] == 16) {
      forSomeValues(result, [&](std::int64_t, double value) { most = std::max(most, value); });
    }
    countHarm(record, file[depthByte] == 16, most);
  }
}

Look lookFor(std::string_view name) {
  static const std::map<std::string_view, Look> looks = {
      {"tf.one_hot", lookAtOneHot},         {"tf.clip_by_value", lookAtClip},
      {"tf.minimum", lookAtClip},           {"tf.image.convert_image_dtype", lookAtConversion},
      {"tf.image.resize", lookAtResize},    {"tf.image.resize_with_pad", lookAtResize},
      {"tf.io.decode_png", lookAtDecoder},  {"tf.io.decode_jpeg", lookAtDecoder},
      {"tf.io.decode_image", lookAtDecoder}};
  const auto found = looks.find(name);
  return found != looks.end() ? found->second : nullptr;
}

} // namespace

DatasetPtr CallWatch::watched(const DatasetPtr& stage) {
  if (!isOp(*stage, ops::map) || !stage->has("map_func")) {
    return stage;
  }
  const Function& original = stage->function("map_func");
  const auto function = std::make_shared<Function>(original);
  for (std::size_t i = 0; i < original.nodes.size(); ++i) {
    const Node& node = original.nodes[i];
    const Look look = lookFor(node.name);
    if (look == nullptr || node.inputs.empty() || node.outputCount != 1) {
      continue;
    }
    CallRecord& record = records_.try_emplace(&node, CallRecord{stage, &node}).first->second;
    function->nodes[i].kernel = [this, look, &record, &node](KernelCall& call) {
      // A second reference keeps the kernel from writing over its argument.
      const Tensor given = call[0];
      node.kernel(call);
      const std::scoped_lock lock(mutex_);
      const std::int64_t before = record.harmed;
      look(record, given, call.output());
      if (record.harmed > before && record.origins.size() < 3 && call.evaluation().origin.file != nullptr) {
        record.origins.push_back(call.evaluation().origin);
      }
    };
  }
  std::vector<StageArgument> arguments = stage->arguments();
  std::ranges::find(arguments, "map_func", &StageArgument::name)->function = function;
  return std::make_shared<Dataset>(std::make_shared<StageSite>(stage->site()), stage->inputs(), std::move(arguments));
}

std::vector<bool> resultsFedBy(const Function& function, const Node& node) {
  std::set<int> reached;
  const auto isReached = [&](const NodeInput& input) { return reached.contains(input.slot); };
  for (const Node& other : function.nodes) {
    const bool depends = &other == &node || std::ranges::any_of(other.inputs, isReached);
    for (int slot = other.firstOutput; depends && slot < other.firstOutput + other.outputCount; ++slot) {
      reached.insert(slot);
    }
  }
  std::vector<bool> fed;
  std::ranges::transform(function.results, std::back_inserter(fed), isReached);
  return fed;
}

} // namespace millrace

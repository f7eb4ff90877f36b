#pragma once

#include "engine/core/element.h"
#include "engine/core/work_splitter.h"
#include "engine/io/environment.h"
#include <stop_token>

namespace millrace {

/// What a run offers kernels. All but `readFile` may be empty.
struct KernelServices {
  WorkSplitter splitter;
  std::function<Tensor(std::string_view path)> readFile;
  std::function<void(std::int64_t features, std::int64_t values)> noteExample;
};

struct Listing;
struct Node;

/// Sees the nodes of a call as they run, in order. Those inside a branch or loop count as part of it.
class NodeObserver {
public:
  virtual ~NodeObserver() = default;
  virtual void afterNode(const Node& node) = 0;
};

/// What one call of a function knows of the run around it.
struct Evaluation {
  Environment* environment = nullptr;
  const std::stop_token* stop = nullptr;
  /// A kernel that reads a file points this at it.
  Origin origin;
  /// Differs for each stage, pass and element, but not with the thread count.
  std::uint64_t randomKey = 0;
  /// Stands in for the seed of unseeded functions.
  std::uint64_t runSeed = 0;
  const KernelServices* services = nullptr;
  NodeObserver* observer = nullptr;

  const WorkSplitter* splitter() const { return services != nullptr ? &services->splitter : nullptr; }
};

/// Throws Cancelled once `stop` is requested.
[[noreturn]] void throwCancelled();
inline void checkStop(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throwCancelled();
  }
}

struct NodeInput {
  /// A slot of the frame or, when negative, the bitwise complement of a constant's index.
  int slot = 0;
  bool isLastUse = false;
};

/// A kernel's view of its inputs and outputs.
class KernelCall {
public:
  KernelCall(std::span<const NodeInput> inputs, Tensor* slots, const Tensor* constants, Tensor* outputs,
             Evaluation& evaluation)
      : inputs_(inputs), slots_(slots), constants_(constants), outputs_(outputs), evaluation_(evaluation) {}

  std::size_t size() const { return inputs_.size(); }
  const Tensor& operator[](std::size_t index) const {
    const int slot = inputs_[index].slot;
    return slot < 0 ? constants_[~slot] : slots_[slot];
  }
  /// Moves the input out if nothing else will read it, so that it may be written in place.
  Tensor take(std::size_t index) {
    return inputs_[index].isLastUse ? std::move(slots_[inputs_[index].slot]) : Tensor((*this)[index]);
  }
  std::vector<Tensor> takeRange(std::size_t first, std::size_t count);
  std::vector<Tensor> takeAll() { return takeRange(0, size()); }
  Tensor& output(std::size_t index = 0) { return outputs_[index]; }
  Evaluation& evaluation() { return evaluation_; }

private:
  std::span<const NodeInput> inputs_;
  Tensor* slots_;
  const Tensor* constants_;
  Tensor* outputs_;
  Evaluation& evaluation_;
};

/// Kernels run on many threads at once, so they keep no state between calls.
using Kernel = std::function<void(KernelCall&)>;

enum class Purity : std::uint8_t {
  Pure,
  /// Must run on every call even with constant inputs: it reads a file, or makes a dataset with state of its own.
  Fresh,
  Random,
  /// Must run even if nothing uses its result.
  Asserts,
};

struct Node {
  Kernel kernel;
  std::vector<NodeInput> inputs;
  int firstOutput = 0;
  int outputCount = 0;
  Purity purity = Purity::Pure;
  /// The function that the user called, and where.
  std::string_view name;
  SourcePosition position;
};

/// A compiled function graph: nodes in order over a frame of slots. Immutable.
struct Function {
  std::vector<Node> nodes;
  std::vector<Tensor> constants;
  /// The arguments fill the first slots.
  int parameterCount = 0;
  std::vector<int> captureSlots;
  int slotCount = 0;
  std::vector<NodeInput> results;
  ElementSpec resultSpec;
  /// The name of each random call, at any depth.
  std::vector<std::string_view> statefulOps;
  /// It only does arithmetic on a few numbers, which takes less time than handing them to another thread.
  bool isTrivial = true;
  /// The calls that it was traced from. Only the function of one of the user's own stages has them.
  std::shared_ptr<const Listing> listing;
};

/// Runs a function with the tensors that it captured. Use one per thread; it keeps its frame between calls.
class Evaluator {
public:
  Evaluator(const Function& function, std::span<const Tensor> captured)
      : function_(function), captured_(captured), slots_(function.slotCount) {}

  /// Replaces the arguments in `values` with the results.
  void transform(std::vector<Tensor>& values, Evaluation& evaluation);
  /// Leaves the arguments as they are, and gives the first result.
  const Tensor& inspect(const std::vector<Tensor>& arguments, Evaluation& evaluation);

private:
  void run(Evaluation& evaluation);

  const Function& function_;
  std::span<const Tensor> captured_;
  std::vector<Tensor> slots_;
};

} // namespace millrace

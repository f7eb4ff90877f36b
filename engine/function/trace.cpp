#include "engine/function/trace.h"

#include "engine/core/philox.h"
#include "engine/function/fingerprint.h"
#include "engine/function/python_random.h"

namespace millrace {

namespace {

thread_local Trace* currentTrace = nullptr;
thread_local std::uintptr_t stackAtFirstTrace = 0;
constexpr std::int64_t seedModulus = 2147483647;

std::uintptr_t stackPosition() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

bool isAFewNumbers(DType dtype, const Shape& shape) {
  constexpr std::int64_t few = 64;
  return dtype < DType::String && shape.isFullyKnown() && shape.count() <= few;
}

bool isRelativeLiteral(const Text& path) {
  return path.literal.file != nullptr && !path.text.empty() && !path.text.starts_with('/') &&
         path.text.find("://") == std::string::npos;
}

std::vector<Operand> runNow(const std::vector<Operand>& inputs, std::size_t outputCount, const Kernel& kernel) {
  std::vector<Tensor> constants;
  std::vector<NodeInput> slots;
  for (const Operand& input : inputs) {
    if (input.constant() == nullptr) {
      invalid("a tensor from inside a function is used outside it");
    }
    slots.push_back({~static_cast<int>(constants.size())});
    constants.push_back(*input.constant());
  }
  std::vector<Tensor> outputs(outputCount);
  Evaluation evaluation{
      .environment = &currentTrace->environment(), .stop = &currentTrace->stop(), .runSeed = freshSeed()};
  KernelCall call(slots, nullptr, constants.data(), outputs.data(), evaluation);
  kernel(call);
  constexpr std::int64_t bytesPerStep = 1024;
  for (const Tensor& output : outputs) {
    currentTrace->spend(output.owner() && output.owner().isUnique() ? output.rawSize() / bytesPerStep : 0);
  }
  return {outputs.begin(), outputs.end()};
}

} // namespace

std::vector<Operand> emitMany(const std::vector<Operand>& inputs, const std::vector<TensorSpec>& outputs, Kernel kernel,
                              Purity purity) {
  Trace& trace = Trace::current();
  trace.spend(100);
  if (trace.graph == nullptr) {
    return runNow(inputs, outputs.size(), kernel);
  }
  if (purity == Purity::Pure &&
      std::all_of(inputs.begin(), inputs.end(), [](const Operand& input) { return input.constant() != nullptr; })) {
    try {
      return runNow(inputs, outputs.size(), kernel);
    } catch (const Error&) {
      // The node may lie in a branch that never runs; if it does run, it fails again then.
      checkStop(trace.stop());
    }
  }
  return trace.graph->addNode(
      {.kernel = std::move(kernel), .purity = purity, .name = trace.functionName, .position = trace.position}, inputs,
      outputs);
}

GraphBuilder::GraphBuilder()
    : outer_(Trace::current().graph), id_(freshSeed()), function_{.constants = CallSettings::blank()} {}
GraphBuilder::Scope::Scope(GraphBuilder& builder) : previous_(std::exchange(Trace::current().graph, &builder)) {}
GraphBuilder::Scope::~Scope() { currentTrace->graph = previous_; }

Operand GraphBuilder::addSlot(const TensorSpec& spec) {
  auto symbol = std::make_shared<Symbol>();
  symbol->dtype = spec.dtype;
  symbol->shape = spec.shape;
  symbol->graph = id_;
  symbol->slot = function_.slotCount++;
  return Operand(std::move(symbol));
}

Operand GraphBuilder::addParameter(const TensorSpec& spec) {
  ++function_.parameterCount;
  return addSlot(spec);
}

int GraphBuilder::slotOf(const Operand& operand) {
  if (const Tensor* constant = operand.constant()) {
    function_.constants.push_back(*constant);
    return ~static_cast<int>(function_.constants.size() - 1);
  }
  const Symbol& symbol = operand.symbol();
  if (symbol.graph == id_) {
    return symbol.slot;
  }
  if (!canSee(symbol.graph)) {
    invalid("a tensor from inside another function or branch is used outside it");
  }
  for (std::size_t i = 0; i < captures_.size(); ++i) {
    if (&captures_[i].symbol() == &symbol) {
      return function_.captureSlots[i];
    }
  }
  captures_.push_back(operand);
  return function_.captureSlots.emplace_back(function_.slotCount++);
}

std::vector<Operand> GraphBuilder::addNode(Node node, const std::vector<Operand>& inputs,
                                           const std::vector<TensorSpec>& outputs) {
  for (const Operand& input : inputs) {
    node.inputs.push_back({slotOf(input)});
    function_.isTrivial = function_.isTrivial && isAFewNumbers(input.dtype(), input.shape());
  }
  CallSettings::keepIn(function_);
  node.firstOutput = function_.slotCount;
  node.outputCount = static_cast<int>(outputs.size());
  function_.nodes.push_back(std::move(node));
  std::vector<Operand> results;
  results.reserve(outputs.size());
  for (const TensorSpec& output : outputs) {
    results.push_back(addSlot(output));
    function_.isTrivial = function_.isTrivial && isAFewNumbers(output.dtype, output.shape);
  }
  return results;
}

Closure GraphBuilder::finish(const std::vector<Operand>& results, ElementSpec resultSpec) {
  for (const Operand& result : results) {
    function_.results.push_back({slotOf(result)});
  }
  function_.resultSpec = std::move(resultSpec);

  std::vector<char> usedLater(function_.slotCount);
  const auto markUses = [&](std::vector<NodeInput>& inputs) {
    std::map<int, int> uses;
    for (const NodeInput& input : inputs) {
      ++uses[input.slot];
    }
    for (NodeInput& input : inputs) {
      input.isLastUse = input.slot >= 0 && std::exchange(usedLater[input.slot], 1) == 0 && uses[input.slot] == 1;
    }
  };
  markUses(function_.results);
  std::vector<Node> needed;
  for (auto node = function_.nodes.rbegin(); node != function_.nodes.rend(); ++node) {
    const auto outputs = usedLater.begin() + node->firstOutput;
    if (node->purity != Purity::Asserts && std::count(outputs, outputs + node->outputCount, 1) == 0) {
      continue;
    }
    if (node->purity == Purity::Random) {
      function_.statefulOps.push_back(node->name);
    }
    markUses(node->inputs);
    needed.push_back(std::move(*node));
  }
  std::reverse(needed.begin(), needed.end());
  function_.nodes = std::move(needed);
  if (outer_ != nullptr) {
    CallSettings::keepInner(function_, outer_->function_);
    outer_->function_.isTrivial = false;
    outer_->function_.statefulOps.insert(outer_->function_.statefulOps.end(), function_.statefulOps.begin(),
                                         function_.statefulOps.end());
  }
  return {std::make_shared<const Function>(std::move(function_)), std::move(captures_)};
}

SeedPair makeSeedPair(std::optional<std::int64_t> globalSeed, std::int64_t opSeed) {
  const auto reduced = [](std::int64_t seed) { return (seed % seedModulus + seedModulus) % seedModulus; };
  const SeedPair pair(reduced(globalSeed.value_or(87654321)), reduced(opSeed));
  return pair == SeedPair(0, 0) ? SeedPair(0, seedModulus) : pair;
}

Trace::Trace(Environment& environment, std::stop_token stop)
    : environment_(environment), stop_(std::move(stop)), previous_(std::exchange(currentTrace, this)) {
  if (previous_ == nullptr) {
    stackAtFirstTrace = stackPosition();
  }
}
Trace::~Trace() { currentTrace = previous_; }

Trace& Trace::current() {
  if (currentTrace == nullptr) {
    fail(ErrorCode::Internal, "nothing is being traced on this thread");
  }
  return *currentTrace;
}

void Trace::spend(std::int64_t steps) {
  checkStop(stop_);
  // Calls, blocks and expressions each have a limit of their own, but those multiply. Threads have 8 MiB.
  constexpr std::intptr_t mostStackBytes = 4 << 20;
  if (static_cast<std::intptr_t>(stackAtFirstTrace - stackPosition()) > mostStackBytes) {
    fail(ErrorCode::ResourceExhausted, "calls and expressions are nested past the limit of 4 MiB of stack");
  }
  steps_ += steps;
  if (steps_ > limits::scriptSteps) {
    fail(ErrorCode::ResourceExhausted, "the script takes more than {} steps; is there an endless loop?",
         limits::scriptSteps);
  }
}

void spendOnItems(std::size_t count) {
  constexpr std::size_t itemsPerStep = 8;
  if (currentTrace != nullptr && count >= itemsPerStep) {
    currentTrace->spend(static_cast<std::int64_t>(count / itemsPerStep));
  }
}

void requireItemCount(std::int64_t count) {
  if (count > limits::scriptItems) {
    fail(ErrorCode::ResourceExhausted, "a list or string of {} items is past the limit of {}", count,
         limits::scriptItems);
  }
  // Constants are also printed after tracing.
  if (currentTrace != nullptr) {
    currentTrace->spend(std::max<std::int64_t>(count, 0) / 8);
  }
}

void Trace::setGlobalSeed(std::optional<std::int64_t> seed) {
  unknownStates.erase({Ambient::DerivedSeeds, ""});
  unknownStates.erase({Ambient::GlobalSeed, ""});
  globalSeed_ = seed;
  seedSource_ = seed ? std::make_unique<PythonRandom>(*seed) : nullptr;
}

void Trace::requireKnown(Ambient state, const std::string& key) const {
  for (const std::string& part : {std::string(), key}) {
    if (const auto found = unknownStates.find({state, part}); found != unknownStates.end()) {
      Value(std::make_shared<Unsupported>(found->second)).requireSupported();
    }
  }
}

SeedPair Trace::seedPair(std::optional<std::int64_t> opSeed) {
  if (graph == nullptr) {
    requireKnown(Ambient::GlobalSeed);
    if (!opSeed && globalSeed_) {
      requireKnown(Ambient::DerivedSeeds);
    }
  }
  if (!opSeed && !globalSeed_) {
    return {0, 0};
  }
  if (!opSeed) {
    opSeed =
        graph != nullptr ? graph->nextRandomCall() : derivedSeeds.emplace_back(seedSource_->below(seedModulus + 1));
  }
  return makeSeedPair(globalSeed_, *opSeed);
}

void Trace::notePath(const Value& path) {
  const NestingGuard guard;
  if (path.as<Text>() != nullptr && !path.as<Text>()->text.empty() && !path.as<Text>()->text.starts_with('/')) {
    requireKnown(Ambient::WorkingFolder);
  }
  if (const auto* text = path.as<Text>(); text != nullptr && isRelativeLiteral(*text)) {
    pathLiterals.insert(text->literal);
  }
  if (const auto* sequence = path.as<Sequence>()) {
    for (const Value& item : sequence->items) {
      notePath(item);
    }
  }
}

void Trace::notePossiblePath(const Text& text) {
  constexpr int mostProbes = 4;
  const std::string& path = text.text;
  if (isRelativeLiteral(text) && path.find_first_of("./") != std::string::npos) {
    requireKnown(Ambient::WorkingFolder);
  }
  if (!isRelativeLiteral(text) || pathProbes_[text.literal]++ >= mostProbes) {
    return;
  }
  // A bare word that happens to name a folder is more likely a class name than a path.
  const std::size_t slash = path.rfind('/');
  std::error_code ignored;
  if (slash == std::string::npos
          ? std::filesystem::is_regular_file(environment_.resolve(path), ignored)
          : std::filesystem::is_directory(environment_.resolve(path.substr(0, slash)), ignored)) {
    pathLiterals.insert(text.literal);
  }
}

} // namespace millrace

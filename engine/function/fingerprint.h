#pragma once

#include "engine/function/operand.h"

namespace millrace {

/// A hash of values in order, the same in every process.
class Fingerprint {
public:
  void addText(std::string_view text);
  void addNumber(std::int64_t number);
  /// A dataset cannot be looked into from this layer, so it is only added to `datasets`.
  void addTensor(const Tensor& tensor);
  /// What it computes, at any depth. The names of variables and the layout of the source play no part.
  void addFunction(const Function& function);
  std::uint64_t value() const { return value_; }

  std::vector<Tensor> datasets;

private:
  std::uint64_t value_ = 0;
};

/// Kernels hold settings such as an axis in their closures, where `addFunction` cannot see them. So while this lives,
/// the arguments of its call go into the first constant of the function that the call adds a node to.
class CallSettings {
public:
  CallSettings(std::string_view name, const Arguments& arguments);
  CallSettings(const CallSettings&) = delete;
  CallSettings& operator=(const CallSettings&) = delete;
  ~CallSettings();

  /// The constants that a function starts with.
  static std::vector<Tensor> blank();
  /// Call for each node of the function being traced.
  static void keepIn(Function& function);
  /// The same for a branch, a loop or a stage's function, which a kernel of `outer` holds.
  static void keepInner(const Function& inner, Function& outer);

private:
  std::string_view name_;
  const Arguments& arguments_;
  /// Where the call began. Null once the arguments are kept.
  const void* graph_;
  CallSettings* previous_;
};

} // namespace millrace

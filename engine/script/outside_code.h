#pragma once

#include "engine/function/trace.h"

namespace millrace {

/// What is known of code that cannot be run, from the dotted name by which it is reached.
class OutsideName {
public:
  explicit OutsideName(std::string_view dotted);

  /// Of a library that changes what it is given only where the next two say so. Any other code may change all.
  bool isWellKnown() const;
  /// A method such as `append`.
  bool changesReceiver() const;
  /// The positional argument that it writes to, if it is given.
  std::optional<std::size_t> changedArgument() const;
  /// Whether its result may be, or share a part with, its receiver or an argument.
  bool mayShareParts() const;
  bool mayGiveDataset() const;
  /// Besides the environment.
  std::vector<Ambient> changedStates() const;

private:
  std::string_view dotted_;
  std::string_view package_;
  std::string_view last_;
};

bool isAmong(std::string_view word, std::string_view spacedWords);
bool isPythonBuiltin(std::string_view name);
/// Of Python itself or of TensorFlow's requirements, or so usual that it may well be installed.
bool isUsualModule(std::string_view dotted);

} // namespace millrace

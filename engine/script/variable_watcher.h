#pragma once

#include "engine/script/objects.h"

namespace millrace {

/// Sees the variables of chosen calls of a script's functions. It serves its thread while it lives.
class VariableWatcher {
public:
  VariableWatcher() { current() = this; }
  VariableWatcher(const VariableWatcher&) = delete;
  VariableWatcher& operator=(const VariableWatcher&) = delete;
  virtual ~VariableWatcher() { current() = nullptr; }

  static VariableWatcher*& current() {
    thread_local VariableWatcher* watcher = nullptr;
    return watcher;
  }

  virtual bool wantsCall(const UserFunction& function, const Arguments& arguments) = 0;
  /// A parameter, the target of an assignment as it is written, or "return".
  virtual void see(std::string_view name, const Value& value, const SourcePosition& position) = 0;
};

} // namespace millrace

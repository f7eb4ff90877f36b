#pragma once

#include "engine/tensorflow/tensorflow_reader.h"
#include "engine/tensorflow/verify.h"

namespace millrace {

/// A script, imported afresh, that real Python is to run.
struct ScriptToCompare {
  ScriptToCompare(Script text, const std::filesystem::path& baseDirectory, const std::stop_token& stop);

  Script script;
  OutputPlace output;
  /// What real Python would run that the tracer has not; empty if there is nothing.
  std::string untracedCode;
};

/// What comparing the export with the built-in engine has shown.
struct KnownChance {
  /// Places among an element's plain tensors whose values may differ.
  std::set<std::size_t> parts;
  bool inAllParts = false;
  bool inCount = false;
};

/// Runs the script beside the `exported` pipeline.py, both in TensorFlow, and adds the outcome to `result`.
void compareScript(const ScriptToCompare& script, const std::string& exported, const Plan& plan,
                   const std::filesystem::path& baseDirectory, const KnownChance& chance, TensorFlowReader& tensorFlow,
                   const VerifyRequest& request, Verification& result);

} // namespace millrace

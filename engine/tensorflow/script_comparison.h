#pragma once

#include "engine/tensorflow/tensorflow_reader.h"
#include "engine/tensorflow/verify.h"

namespace millrace {

/// What comparing the export with the built-in engine has shown.
struct KnownChance {
  /// Places among an element's plain tensors whose values may differ.
  std::set<std::size_t> parts;
  bool inAllParts = false;
  bool inCount = false;
};

/// Runs the script beside the `exported` pipeline.py, both in TensorFlow, and adds the outcome to `result`.
void compareScript(const Script& script, const std::string& exported, const Plan& plan,
                   const std::filesystem::path& baseDirectory, const KnownChance& chance, TensorFlowReader& tensorFlow,
                   const VerifyRequest& request, Verification& result);

} // namespace millrace

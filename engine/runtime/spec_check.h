#pragma once

#include "engine/core/element.h"

namespace millrace {

/// Checks for values restored from a checkpoint. Stages and kernels trust the types, ranks and row splits of what they
/// are given, so these trust nothing.
bool isElementOf(const ElementSpec& spec, std::span<const Tensor> components);
/// For the components of several elements, one after the other.
bool areElementsOf(const ElementSpec& spec, std::span<const Tensor> components);
/// Whether one element could be of both.
bool specsAgree(const ElementSpec& a, const ElementSpec& b);

} // namespace millrace

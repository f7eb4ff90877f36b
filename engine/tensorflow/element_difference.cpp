#include "engine/tensorflow/element_difference.h"

#include "engine/core/text.h"
#include <cmath>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

template <class ValueAt>
std::optional<std::int64_t> firstDifferingFloat(ValueAt valueAt, std::int64_t count, const Tensor& ours,
                                                const Tensor& theirs) {
  const double tolerance = ours.dtype() == DType::Float16 ? 1e-2 : 1e-4;
  double largest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    largest = std::isfinite(valueAt(theirs, i)) ? std::max(largest, std::abs(valueAt(theirs, i))) : largest;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const double a = valueAt(ours, i);
    const double b = valueAt(theirs, i);
    if (a != b && !(std::isnan(a) && std::isnan(b)) &&
        !(std::isfinite(b) && std::abs(a - b) <= tolerance * (std::abs(b) + largest / 10))) {
      return i;
    }
  }
  return std::nullopt;
}

double realAt(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() != DType::Complex64) {
    return tensor.numberAt(index);
  }
  const Complex value = tensor.data<Complex>()[index / 2];
  return index % 2 == 0 ? value.real() : value.imag();
}

std::string valueDifference(std::int64_t index, const std::string& ours, const std::string& theirs) {
  return fmt::format("value {} is {} here and {} in TensorFlow", index, ours, theirs);
}

bool specsAgree(const nlohmann::json& ours, const nlohmann::json& theirs) {
  if (ours.is_null() || theirs.is_null()) {
    return true;
  }
  if (!ours.is_structured() || ours.type() != theirs.type() || ours.size() != theirs.size()) {
    return ours == theirs;
  }
  if (ours.is_array()) {
    return std::equal(ours.begin(), ours.end(), theirs.begin(), specsAgree);
  }
  for (const auto& [key, item] : ours.items()) {
    if (!theirs.contains(key) || !specsAgree(item, theirs.at(key))) {
      return false;
    }
  }
  return true;
}

} // namespace

std::string tensorDifference(const Tensor& ours, const Tensor& theirs) {
  if (ours.dtype() != theirs.dtype() || ours.shape() != theirs.shape()) {
    return fmt::format("it is {} here and {} in TensorFlow", ours.describe(), theirs.describe());
  }
  if (ours.dtype() == DType::String) {
    const auto [a, b] = std::ranges::mismatch(ours.texts(), theirs.texts());
    return a == ours.texts().end() ? "" : valueDifference(a - ours.texts().begin(), excerpt(*a), excerpt(*b));
  }
  if (isInteger(ours.dtype()) || ours.dtype() == DType::Bool) {
    const std::int64_t index =
        (std::mismatch(ours.raw(), ours.raw() + ours.rawSize(), theirs.raw()).first - ours.raw()) /
        itemSize(ours.dtype());
    return index == ours.size()
               ? ""
               : valueDifference(index, std::to_string(ours.integerAt(index)), std::to_string(theirs.integerAt(index)));
  }
  const int width = ours.dtype() == DType::Complex64 ? 2 : 1;
  // Batches of images are most of what is compared, so float32 has a loop of its own.
  const auto floatAt = [](const Tensor& tensor, std::int64_t at) -> double { return tensor.data<float>()[at]; };
  const auto index = ours.dtype() == DType::Float32 ? firstDifferingFloat(floatAt, ours.size(), ours, theirs)
                                                    : firstDifferingFloat(realAt, width * ours.size(), ours, theirs);
  return !index ? ""
                : valueDifference(*index / width, fmt::format("{:.7g}", realAt(ours, *index)),
                                  fmt::format("{:.7g}", realAt(theirs, *index)));
}

std::string specDifference(const std::string& oursJson, const std::string& theirsJson) {
  const nlohmann::json ours = nlohmann::json::parse(oursJson).at("element");
  return specsAgree(ours, nlohmann::json::parse(theirsJson))
             ? ""
             : fmt::format("the elements are {} here and {} in TensorFlow", ours.dump(), theirsJson);
}

} // namespace millrace

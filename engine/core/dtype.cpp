#include "engine/core/dtype.h"

#include <array>
#include <limits>

namespace millrace {

namespace {
constexpr std::array<std::string_view, 15> dtypeNames = {"bool",    "int8",    "int16",     "int32",  "int64",
                                                         "uint8",   "uint16",  "uint32",    "uint64", "float16",
                                                         "float32", "float64", "complex64", "string", "variant"};
}

std::string_view dtypeName(DType dtype) { return dtypeNames.at(static_cast<std::size_t>(dtype)); }

std::optional<DType> dtypeFromName(std::string_view name) {
  if (name == "half") {
    return DType::Float16;
  }
  if (name == "double") {
    return DType::Float64;
  }
  for (std::size_t i = 0; i + 1 < dtypeNames.size(); ++i) {
    if (dtypeNames.at(i) == name) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

std::pair<double, double> dtypeRange(DType dtype) {
  if (dtype == DType::Float16) {
    return {-65504.0, 65504.0};
  }
  return visitDType(NumberTypes{}, dtype, []<class T>(T) {
    return std::pair(static_cast<double>(std::numeric_limits<T>::lowest()),
                     static_cast<double>(std::numeric_limits<T>::max()));
  });
}

void failOnDType(DType dtype) { invalid("this operation does not take {} values", dtype); }

} // namespace millrace

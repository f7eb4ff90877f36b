#pragma once

#include "engine/core/error.h"
#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace millrace {

/// Variant holds a sparse tensor, a ragged tensor, a dataset or a lookup table as one scalar.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
  Complex64,
  String,
  Variant
};

using Half = _Float16;
using Complex = std::complex<float>;

std::string_view dtypeName(DType dtype);
std::optional<DType> dtypeFromName(std::string_view name);

constexpr bool isInteger(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::UInt64; }
constexpr bool isUnsigned(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt64; }
constexpr bool isFloating(DType dtype) { return dtype >= DType::Float16 && dtype <= DType::Float64; }

constexpr std::int64_t itemSize(DType dtype) {
  // One nibble per type, in declaration order; strings are views.
  constexpr std::uint64_t sizes = 0x8842842184211;
  return dtype == DType::String ? std::int64_t{sizeof(std::string_view)}
                                : static_cast<std::int64_t>((sizes >> (4 * static_cast<int>(dtype))) & 15U);
}

/// The least and greatest value of a real type.
std::pair<double, double> dtypeRange(DType dtype);

template <class T> constexpr DType dtypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    const auto narrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
    return static_cast<DType>(static_cast<int>(narrowest) + __builtin_ctz(sizeof(T)));
  } else if constexpr (std::is_same_v<T, Half>) {
    return DType::Float16;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<T, Complex>) {
    return DType::Complex64;
  } else {
    static_assert(std::is_same_v<T, std::string_view>);
    return DType::String;
  }
}

template <class... Types> struct TypeList {};
using IntegerTypes = TypeList<std::int64_t, std::int32_t, std::uint8_t, std::int8_t, std::int16_t, std::uint16_t,
                              std::uint32_t, std::uint64_t>;
using FloatTypes = TypeList<float, double>;
/// Arithmetic on float16 goes through float32, so it has no loops of its own.
using NumberTypes = TypeList<float, std::int64_t, std::int32_t, std::uint8_t, double, std::int8_t, std::int16_t,
                             std::uint16_t, std::uint32_t, std::uint64_t>;
using RealTypes = TypeList<float, std::int64_t, std::int32_t, std::uint8_t, double, bool, std::int8_t, std::int16_t,
                           std::uint16_t, std::uint32_t, std::uint64_t, Half>;

[[noreturn]] void failOnDType(DType dtype);

/// Calls `visitor(T{})` for the listed type that `dtype` names, and fails for any other.
template <class First, class... Rest, class Visitor>
auto visitDType(TypeList<First, Rest...> /*types*/, DType dtype, Visitor&& visitor) {
  if (dtype == dtypeOf<First>()) {
    return visitor(First{});
  }
  if constexpr (sizeof...(Rest) == 0) {
    failOnDType(dtype);
  } else {
    return visitDType(TypeList<Rest...>{}, dtype, visitor);
  }
}

} // namespace millrace

template <> struct fmt::formatter<millrace::DType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(millrace::DType dtype, format_context& context) {
    return fmt::format_to(context.out(), "{}", millrace::dtypeName(dtype));
  }
};

#include "engine/core/vector_loops.h"

#include <algorithm>
#include <cstring>

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/core/vector_loops.cpp"
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `step(tag, index)` over whole vectors, and then over single lanes.
template <class Step> HWY_INLINE void forEachVector(std::int64_t count, Step step) {
  const hn::ScalableTag<float> whole;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(whole));
  std::int64_t at = 0;
  for (; at + lanes <= count; at += lanes) {
    step(whole, at);
  }
  for (; at < count; ++at) {
    step(hn::CappedTag<float, 1>(), at);
  }
}

template <class Tag> HWY_INLINE auto loadFloats(Tag tag, const float* from) { return hn::LoadU(tag, from); }
template <class Tag> HWY_INLINE auto loadFloats(Tag tag, const std::uint8_t* from) {
  return hn::ConvertTo(
      tag, hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(), hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), from)));
}

template <class Combine>
HWY_INLINE void combineWith(const float* left, const float* right, bool rightRepeats, float* out, std::int64_t count,
                            Combine combine) {
  if (rightRepeats) {
    forEachVector(count, [=, value = *right](auto tag, std::int64_t at) HWY_ATTR {
      hn::StoreU(combine(hn::LoadU(tag, left + at), hn::Set(tag, value)), tag, out + at);
    });
  } else {
    forEachVector(count, [=](auto tag, std::int64_t at) HWY_ATTR {
      hn::StoreU(combine(hn::LoadU(tag, left + at), hn::LoadU(tag, right + at)), tag, out + at);
    });
  }
}

void combineLanes(FloatOperation operation, const float* left, const float* right, bool rightRepeats, float* out,
                  std::int64_t count) {
  if (operation == FloatOperation::Add) {
    combineWith(left, right, rightRepeats, out, count, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
  } else if (operation == FloatOperation::Subtract) {
    combineWith(left, right, rightRepeats, out, count, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
  } else if (operation == FloatOperation::Multiply) {
    combineWith(left, right, rightRepeats, out, count, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
  } else {
    combineWith(left, right, rightRepeats, out, count, [](auto a, auto b) HWY_ATTR { return hn::Div(a, b); });
  }
}

void widenLanes(const std::uint8_t* bytes, float* out, std::int64_t count) {
  forEachVector(count,
                [=](auto tag, std::int64_t at) HWY_ATTR { hn::StoreU(loadFloats(tag, bytes + at), tag, out + at); });
}

template <class Tag, class T>
HWY_INLINE void blendInto(Tag tag, const T* first, const T* second, float fraction, float* out) {
  const auto start = loadFloats(tag, first);
  hn::StoreU(hn::Add(start, hn::Mul(hn::Sub(loadFloats(tag, second), start), hn::Set(tag, fraction))), tag, out);
}

void blendLanes(const float* top, const float* bottom, float fraction, float* out, std::int64_t count) {
  forEachVector(count,
                [=](auto tag, std::int64_t at) HWY_ATTR { blendInto(tag, top + at, bottom + at, fraction, out + at); });
}

void streamLanes(const char* from, char* to, std::int64_t bytes) {
  const hn::ScalableTag<std::uint8_t> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  std::int64_t at = std::min<std::int64_t>(bytes, -reinterpret_cast<std::uintptr_t>(to) % lanes);
  std::memcpy(to, from, at);
  for (; at + lanes <= bytes; at += lanes) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from) + at), tag,
               reinterpret_cast<std::uint8_t*>(to) + at);
  }
  std::memcpy(to + at, from + at, bytes - at);
  hwy::FlushStream();
}

template <class T> HWY_INLINE void interpolatePixels(const T* row, std::span<const Neighbours> columns, float* out) {
  const hn::CappedTag<float, 4> pixel;
  for (const Neighbours& column : columns) {
    for (std::size_t channel = 0; channel < 3; channel += hn::Lanes(pixel)) {
      blendInto(pixel, row + 3 * column.low + channel, row + 3 * column.high + channel, column.fraction, out + channel);
    }
    out += 3;
  }
}
void interpolateBytes(const std::uint8_t* row, std::span<const Neighbours> columns, float* out) {
  interpolatePixels(row, columns, out);
}
void interpolateFloats(const float* row, std::span<const Neighbours> columns, float* out) {
  interpolatePixels(row, columns, out);
}

} // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millrace {

// NOLINTBEGIN(readability-identifier-naming): Highway names the tables.
HWY_EXPORT(combineLanes);
HWY_EXPORT(widenLanes);
HWY_EXPORT(blendLanes);
HWY_EXPORT(streamLanes);
HWY_EXPORT(interpolateBytes);
HWY_EXPORT(interpolateFloats);
// NOLINTEND(readability-identifier-naming)

void combineFloats(FloatOperation operation, const float* left, const float* right, bool rightRepeats, float* out,
                   std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(combineLanes)(operation, left, right, rightRepeats, out, count);
}
void bytesToFloats(const std::uint8_t* bytes, float* out, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(widenLanes)(bytes, out, count);
}
void blendFloats(const float* top, const float* bottom, float fraction, float* out, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(blendLanes)(top, bottom, fraction, out, count);
}
void copyPastCaches(const char* from, char* to, std::int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(streamLanes)(from, to, bytes);
}
void interpolateRgb(const std::uint8_t* row, std::span<const Neighbours> columns, float* out) {
  HWY_DYNAMIC_DISPATCH(interpolateBytes)(row, columns, out);
}
void interpolateRgb(const float* row, std::span<const Neighbours> columns, float* out) {
  HWY_DYNAMIC_DISPATCH(interpolateFloats)(row, columns, out);
}

} // namespace millrace
#endif

#pragma once

#include <cstdint>

/// Bounds above any real use, so that damaged or hostile input is refused instead of exhausting the machine.
namespace millrace::limits {

/// The fuzzer divides sizes by this, so that a large allocation or a slow input shows a missing check.
#ifdef MILLRACE_FUZZ
constexpr std::int64_t divisor = 512;
#else
constexpr std::int64_t divisor = 1;
#endif

constexpr int rank = 8;
constexpr std::int64_t tensorBytes = (std::int64_t{8} << 30) / divisor;
constexpr std::int64_t recordBytes = (std::int64_t{2} << 30) / divisor;
constexpr std::int64_t lineBytes = (std::int64_t{1} << 30) / divisor;
constexpr std::int64_t csvRecordBytes = (std::int64_t{256} << 20) / divisor;
constexpr std::int64_t csvColumns = 1'000'000 / divisor;
constexpr std::int64_t imagePixels = (std::int64_t{1} << 29) / divisor;
constexpr std::int64_t scriptBytes = (std::int64_t{64} << 20) / divisor;
constexpr std::int64_t scriptSteps = 50'000'000 / divisor;
constexpr std::int64_t scriptItems = 20'000'000 / divisor;
constexpr int scriptNesting = 100;
constexpr int callDepth = 100;
constexpr int stages = 5000;
constexpr int parallelism = 4096;
constexpr int passesWithoutElements = 10'000;

} // namespace millrace::limits

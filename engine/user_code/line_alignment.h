#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace millrace {

struct DiffLine {
  bool operator==(const DiffLine& other) const = default;

  enum class Kind : std::uint8_t { Same, Removed, Added, Gap };

  Kind kind = Kind::Same;
  std::string text;
};

/// All lines of both texts, by a longest common subsequence.
std::vector<DiffLine> alignLines(const std::vector<std::string>& before, const std::vector<std::string>& after);
/// Whether the line differs, or lies within `context` lines of one that does.
bool isNearChange(const std::vector<DiffLine>& lines, std::size_t index, std::size_t context);
/// Only those lines. A gap stands for the rest.
std::vector<DiffLine> diffLines(const std::vector<std::string>& before, const std::vector<std::string>& after,
                                std::size_t context);
/// With `keepsEnds`, each has its line feed, if it had one.
std::vector<std::string> linesOf(std::string_view text, bool keepsEnds = false);

} // namespace millrace

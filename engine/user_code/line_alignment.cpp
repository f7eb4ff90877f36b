#include "engine/user_code/line_alignment.h"

#include <algorithm>
#include <span>

namespace millrace {

std::vector<DiffLine> alignLines(const std::vector<std::string>& before, const std::vector<std::string>& after) {
  // The table covers only what lies between the first and the last change.
  const std::ptrdiff_t start =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first - before.begin();
  const std::ptrdiff_t end =
      std::mismatch(before.rbegin(), before.rend() - start, after.rbegin(), after.rend() - start).first -
      before.rbegin();
  const std::ptrdiff_t rows = std::ssize(before) - start - end;
  const std::ptrdiff_t columns = std::ssize(after) - start - end;
  std::vector<std::vector<int>> common(rows + 1, std::vector<int>(columns + 1));
  const auto isSame = [&](std::ptrdiff_t row, std::ptrdiff_t column) {
    return before[start + row] == after[start + column];
  };
  for (std::ptrdiff_t row = rows - 1; row >= 0; --row) {
    for (std::ptrdiff_t column = columns - 1; column >= 0; --column) {
      common[row][column] = isSame(row, column) ? common[row + 1][column + 1] + 1
                                                : std::max(common[row + 1][column], common[row][column + 1]);
    }
  }
  std::vector<DiffLine> lines;
  for (const std::string& line : std::span(before).first(start)) {
    lines.push_back({DiffLine::Kind::Same, line});
  }
  for (std::ptrdiff_t row = 0, column = 0; row < rows || column < columns;) {
    if (row < rows && column < columns && isSame(row, column)) {
      lines.push_back({DiffLine::Kind::Same, before[start + row++]});
      ++column;
    } else if (column == columns || (row < rows && common[row + 1][column] >= common[row][column + 1])) {
      lines.push_back({DiffLine::Kind::Removed, before[start + row++]});
    } else {
      lines.push_back({DiffLine::Kind::Added, after[start + column++]});
    }
  }
  for (const std::string& line : std::span(before).last(end)) {
    lines.push_back({DiffLine::Kind::Same, line});
  }
  return lines;
}

bool isNearChange(const std::vector<DiffLine>& lines, std::size_t index, std::size_t context) {
  const std::size_t first = index - std::min(context, index);
  return std::ranges::any_of(std::span(lines).subspan(first, std::min(index + context + 1, lines.size()) - first),
                             [](const DiffLine& near) { return near.kind != DiffLine::Kind::Same; });
}

std::vector<DiffLine> diffLines(const std::vector<std::string>& before, const std::vector<std::string>& after,
                                std::size_t context) {
  const std::vector<DiffLine> all = alignLines(before, after);
  std::vector<DiffLine> shown;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (isNearChange(all, index, context)) {
      shown.push_back(all[index]);
    } else if (!shown.empty() && shown.back().kind != DiffLine::Kind::Gap) {
      shown.push_back({DiffLine::Kind::Gap, {}});
    }
  }
  if (!shown.empty() && shown.back().kind == DiffLine::Kind::Gap) {
    shown.pop_back();
  }
  return shown;
}

std::vector<std::string> linesOf(std::string_view text, bool keepsEnds) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.emplace_back(text.substr(0, end + (keepsEnds ? 1 : 0)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

} // namespace millrace

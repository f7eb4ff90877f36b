#include "widgets/advice/line_diff.h"

namespace millrace {

namespace {

using LineKind = DiffLine::Kind;

/// By a longest common subsequence. Its table covers only what lies between the first and the last change.
std::vector<DiffLine> alignLines(const QStringList& before, const QStringList& after) {
  const qsizetype start =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first - before.begin();
  const qsizetype end =
      std::mismatch(before.rbegin(), before.rend() - start, after.rbegin(), after.rend() - start).first -
      before.rbegin();
  const qsizetype rows = before.size() - start - end;
  const qsizetype columns = after.size() - start - end;
  std::vector<std::vector<int>> common(rows + 1, std::vector<int>(columns + 1));
  const auto isSame = [&](qsizetype row, qsizetype column) { return before[start + row] == after[start + column]; };
  for (qsizetype row = rows - 1; row >= 0; --row) {
    for (qsizetype column = columns - 1; column >= 0; --column) {
      common[row][column] = isSame(row, column) ? common[row + 1][column + 1] + 1
                                                : std::max(common[row + 1][column], common[row][column + 1]);
    }
  }
  std::vector<DiffLine> lines;
  for (const QString& line : before.first(start)) {
    lines.push_back({LineKind::Same, line});
  }
  for (qsizetype row = 0, column = 0; row < rows || column < columns;) {
    if (row < rows && column < columns && isSame(row, column)) {
      lines.push_back({LineKind::Same, before[start + row++]});
      ++column;
    } else if (column == columns || (row < rows && common[row + 1][column] >= common[row][column + 1])) {
      lines.push_back({LineKind::Removed, before[start + row++]});
    } else {
      lines.push_back({LineKind::Added, after[start + column++]});
    }
  }
  for (const QString& line : before.last(end)) {
    lines.push_back({LineKind::Same, line});
  }
  return lines;
}

} // namespace

std::vector<DiffLine> diffLines(const QStringList& before, const QStringList& after, int context) {
  const std::vector<DiffLine> all = alignLines(before, after);
  std::vector<DiffLine> shown;
  for (auto line = all.begin(); line != all.end(); ++line) {
    const auto first = line - std::min<std::ptrdiff_t>(context, line - all.begin());
    const auto last = line + std::min<std::ptrdiff_t>(context + 1, all.end() - line);
    if (std::any_of(first, last, [](const DiffLine& near) { return near.kind != LineKind::Same; })) {
      shown.push_back(*line);
    } else if (!shown.empty() && shown.back().kind != LineKind::Gap) {
      shown.push_back({LineKind::Gap, {}});
    }
  }
  if (!shown.empty() && shown.back().kind == LineKind::Gap) {
    shown.pop_back();
  }
  return shown;
}

} // namespace millrace

#pragma once

#include <QStringList>
#include <vector>

namespace millrace {

struct DiffLine {
  bool operator==(const DiffLine& other) const = default;

  enum class Kind : std::uint8_t { Same, Removed, Added, Gap };

  Kind kind = Kind::Same;
  QString text;
};

/// The lines that differ, with `context` unchanged ones around them. A gap stands for the rest.
std::vector<DiffLine> diffLines(const QStringList& before, const QStringList& after, int context);

} // namespace millrace

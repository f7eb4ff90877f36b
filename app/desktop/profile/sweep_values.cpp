#include "app/desktop/profile/sweep_values.h"

#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <QRegularExpression>

namespace millrace {

QString usualSweepValues(const proto::Stage& stage, const std::string& argument) {
  const proto::Argument* present = findArgument(stage, argument);
  const std::int64_t now = present != nullptr ? parseInteger(present->source()).value_or(0) : 0;
  const bool countsThreads = argument.starts_with("num_parallel");
  std::int64_t first = countsThreads || now > (1 << 30) ? 1 : std::max<std::int64_t>(now / 4, 1);
  if (now <= 0 && argument == "buffer_size" && stage.op() != ops::prefetch) {
    first = 1024;
  }
  const std::int64_t last = countsThreads ? std::max(2 * availableCores(), 8) : 16 * first;
  QStringList values;
  for (std::int64_t value = first; value <= last; value *= 2) {
    values << QString::number(value);
  }
  return values.join(", ");
}

std::vector<std::int64_t> parseSweepValues(const QString& text, bool takesAutotune) {
  constexpr std::size_t mostValues = 32;
  static const QRegularExpression separator(R"([\s,;]+)");
  static const QRegularExpression doublings(R"(^([1-9]\d{0,11})\.\.(\d{1,12})$)");
  std::vector<std::int64_t> values;
  const auto add = [&](std::int64_t value) {
    if (std::ranges::count(values, value) == 0) {
      values.push_back(value);
    }
  };
  for (const QString& word : text.split(separator, Qt::SkipEmptyParts)) {
    if (const QRegularExpressionMatch range = doublings.match(word);
        range.hasMatch() && range.captured(1).toLongLong() <= range.captured(2).toLongLong()) {
      const std::int64_t last = range.captured(2).toLongLong();
      for (std::int64_t value = range.captured(1).toLongLong(); value < last; value *= 2) {
        add(value);
      }
      add(last);
    } else if (takesAutotune && word.endsWith("AUTOTUNE", Qt::CaseInsensitive)) {
      add(autotune);
    } else if (const auto value = parseInteger(word.toStdString())) {
      add(*value);
    } else {
      invalid("{} is not a whole number{} or a range such as 1..16.", excerpt(word.toStdString()),
              takesAutotune ? ", AUTOTUNE" : "");
    }
  }
  if (values.empty() || values.size() > mostValues) {
    invalid("Give from 1 to {} values, such as 1, 2, 4.", mostValues);
  }
  return values;
}

bool changesElementSize(const std::vector<SweepPoint>& points) {
  std::vector<double> sizes;
  for (const SweepPoint& point : points) {
    if (point.elementsPerSecond.median > 0) {
      sizes.push_back(point.bytesPerSecond.median / point.elementsPerSecond.median);
    }
  }
  return !sizes.empty() && std::ranges::max(sizes) > 1.5 * std::ranges::min(sizes);
}

int suggestedSweepPoint(const std::vector<SweepPoint>& points) {
  const auto rate = changesElementSize(points) ? &SweepPoint::bytesPerSecond : &SweepPoint::elementsPerSecond;
  double best = 0;
  for (const SweepPoint& point : points) {
    best = std::max(best, (point.*rate).median);
  }
  const auto rank = [&](const SweepPoint& point) { return std::pair((point.*rate).median < 0.95 * best, point.value); };
  return static_cast<int>(std::ranges::min_element(points, {}, rank) - points.begin());
}

} // namespace millrace

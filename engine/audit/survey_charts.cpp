#include "engine/audit/survey.h"
#include "engine/core/text.h"
#include <cmath>
#include <numeric>
#include <set>

namespace millrace {

namespace {

constexpr std::size_t mostChartBars = 20;

/// `measures` has one for each survey, which may be empty.
SurveyChart chartOfClasses(const std::vector<const Measure*>& measures, const std::vector<Survey>& surveys) {
  std::map<std::string, std::int64_t> totals;
  for (const Measure* measure : measures) {
    for (const auto& [name, count] : measure->classes) {
      totals[name] += count;
    }
  }
  std::vector<std::pair<std::string, std::int64_t>> shown(totals.begin(), totals.end());
  SurveyChart chart{.remark = fmt::format("{} different", shown.size())};
  if (shown.size() > mostChartBars) {
    // The commonest and the rarest tell most.
    std::ranges::stable_sort(shown, std::greater(), [](const auto& entry) { return entry.second; });
    shown.erase(shown.begin() + mostChartBars / 2, shown.end() - mostChartBars / 2);
    chart.remark += ": the commonest and the rarest";
  } else {
    std::ranges::stable_sort(shown, {}, [](const auto& entry) { return parseDouble(entry.first).value_or(0); });
  }
  for (const auto& [name, total] : shown) {
    SurveyChart::Bar& bar = chart.bars.emplace_back(SurveyChart::Bar{name});
    for (std::size_t i = 0; i < measures.size(); ++i) {
      const bool isThere = measures[i]->classes.contains(name);
      bar.shares.push_back(
          isThere ? static_cast<double>(measures[i]->classes.at(name)) / static_cast<double>(surveys[i].rows) : 0);
      bar.examples.push_back(isThere ? measures[i]->byClass.at(name) : nullptr);
    }
  }
  return chart;
}

SurveyChart chartOfValues(const std::vector<const Measure*>& measures) {
  std::vector<float> all;
  for (const Measure* measure : measures) {
    all.insert(all.end(), measure->values.begin(), measure->values.end());
  }
  if (all.empty()) {
    return {};
  }
  const auto [least, most] = std::ranges::minmax(all);
  const bool areWhole = std::ranges::all_of(all, [](float value) { return value == std::floor(value); });
  const double span = static_cast<double>(most) - least + (areWhole ? 1 : 0);
  const double width = areWhole ? std::ceil(span / mostChartBars) : span > 0 ? span / mostChartBars : 1;
  SurveyChart chart{.isHistogram = true,
                    .remark =
                        fmt::format("{:.4g} to {:.4g}, mean {:.3g}", least, most,
                                    std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size()))};
  const auto count = std::clamp<std::size_t>(std::llround(std::ceil(span / width)), 1, mostChartBars);
  for (std::size_t bin = 0; bin < count; ++bin) {
    chart.bars.push_back({fmt::format("{:.4g}", least + width * static_cast<double>(bin)),
                          std::vector<double>(measures.size()), std::vector<SurveyedRowPtr>(measures.size())});
  }
  const auto barOf = [&, start = static_cast<double>(least)](float value) -> SurveyChart::Bar& {
    return chart
        .bars[static_cast<std::size_t>(std::clamp((value - start) / width, 0.0, static_cast<double>(count - 1)))];
  };
  for (std::size_t i = 0; i < measures.size(); ++i) {
    for (const float value : measures[i]->values) {
      barOf(value).shares[i] += 1 / static_cast<double>(measures[i]->values.size());
    }
    // In the first bar the least stays, and in any other the greatest.
    for (const auto& [value, row] : measures[i]->byValue) {
      SurveyedRowPtr& example = barOf(value).examples[i];
      example = example && &barOf(value) == chart.bars.data() ? example : row;
    }
  }
  return chart;
}

} // namespace

std::vector<SurveyChart> chartsOf(const std::vector<Survey>& surveys) {
  static const Measure none;
  std::vector<SurveyChart> charts;
  std::set<std::string> done;
  for (const Survey& leading : surveys) {
    for (const auto& entry : leading.measures) {
      const std::string& title = entry.first;
      if (!done.insert(title).second) {
        continue;
      }
      std::vector<const Measure*> measures;
      for (const Survey& survey : surveys) {
        const auto found =
            std::ranges::find_if(survey.measures, [&](const auto& other) { return other.first == title; });
        measures.push_back(found != survey.measures.end() ? &found->second : &none);
      }
      const Measure& first = entry.second;
      const bool areClasses = !first.classes.empty() && std::ranges::none_of(measures, &Measure::hasManyClasses) &&
                              (first.values.empty() || first.classes.size() <= mostChartBars || title == "label");
      SurveyChart chart = areClasses ? chartOfClasses(measures, surveys) : chartOfValues(measures);
      chart.title = areClasses ? title : replacedAll(title, "width × height", "size, as a square's side");
      // The lengths of a few names say nothing.
      const bool repeatsClasses =
          !charts.empty() && !charts.back().isHistogram && title == charts.back().title + ": length in bytes";
      if (!chart.bars.empty() && !repeatsClasses) {
        charts.push_back(std::move(chart));
      }
    }
  }
  std::ranges::stable_partition(
      charts, [](const SurveyChart& chart) { return chart.title == "label" || chart.title == "Missing values"; });
  return charts;
}

} // namespace millrace

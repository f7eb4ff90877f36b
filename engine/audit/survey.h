#pragma once

#include "engine/audit/sampler.h"
#include <map>

namespace millrace {

/// One example, small enough to keep.
struct SurveyedRow {
  Origin origin;
  /// Each leaf, in short.
  std::string summary;
  /// Its first picture, thinned out.
  std::optional<Tensor> picture;
};
using SurveyedRowPtr = std::shared_ptr<const SurveyedRow>;

/// How one property, such as a leaf's length, is spread over the examples.
struct Measure {
  /// Empty once there are too many for classes.
  std::map<std::string, std::int64_t> classes;
  bool hasManyClasses = false;
  /// A sample of them, if they are numbers.
  std::vector<float> values;
  /// An example of each class, and of every order of size.
  std::map<std::string, SurveyedRowPtr> byClass;
  std::map<float, SurveyedRowPtr> byValue;
};

struct Survey {
  std::string name;
  /// By their titles, in the order of the leaves.
  std::vector<std::pair<std::string, Measure>> measures;
  std::int64_t rows = 0;
  /// From 0 to 1, by the count if that is known and else by the time.
  double progress = 0;
  bool isWhole = false;
};

using RowVisitor = std::function<void(const std::vector<std::optional<Tensor>>& leaves, const Origin& origin)>;
/// One pass over a stage's examples, as the audit reads them, without its repeats and with small shuffles. It ends
/// after `seconds` or `mostRows`, and gives true if the data ended first.
bool scanRows(const Plan& plan, const Environment& environment, const DatasetPtr& dataset, double seconds,
              std::int64_t mostRows, const std::stop_token& stop, const RowVisitor& visit);

/// Measures classes, values, lengths, gaps, the sizes of pictures and padding. `onProgress` sees it a few times a
/// second.
Survey surveyOf(const Plan& plan, const Environment& environment, const DatasetPtr& dataset,
                const std::stop_token& stop, const std::function<void(const Survey&)>& onProgress = {});

/// One measure of several surveys, side by side.
struct SurveyChart {
  struct Bar {
    std::string label;
    /// For each survey, the share of its examples or values, and one of them if one was kept.
    std::vector<double> shares;
    std::vector<SurveyedRowPtr> examples;
  };

  std::string title;
  /// The bars are ranges of a number, and the labels their starts.
  bool isHistogram = false;
  /// Such as "0 to 255", or "12% of all positions".
  std::string remark;
  std::vector<Bar> bars;
};
std::vector<SurveyChart> chartsOf(const std::vector<Survey>& surveys);

} // namespace millrace

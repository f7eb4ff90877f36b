#include "engine/audit/survey.h"

#include "engine/audit/inspection.h"
#include "engine/checks/mistake_search.h"
#include "engine/core/tensor_ops.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <cmath>

namespace millrace {

namespace {

constexpr double surveySeconds = 20;
constexpr std::int64_t mostSurveyedRows = 200'000;

bool isPicture(const Tensor& leaf) {
  constexpr std::int64_t leastSide = 8;
  return leaf.dtype() < DType::Complex64 && leaf.rank() == 3 && leaf.dim(2) <= 4 &&
         std::min(leaf.dim(0), leaf.dim(1)) >= leastSide;
}

Tensor thinnedOut(const Tensor& picture) {
  constexpr std::int64_t longestSide = 128;
  const std::int64_t step = (std::max(picture.dim(0), picture.dim(1)) + longestSide - 1) / longestSide;
  const Shape strides = rowMajorStrides(picture.shape());
  return copyStrided(picture, {(picture.dim(0) + step - 1) / step, (picture.dim(1) + step - 1) / step, picture.dim(2)},
                     {strides[0] * step, strides[1] * step, 1}, 0);
}

class Surveyor {
public:
  explicit Surveyor(const Dataset& stage) : spec_(stage.spec()), isBatch_(givesBatches(stage)) {
    for (std::size_t leaf = 0; const std::string& path : spec_.leafPaths()) {
      const bool isNumbered = path.find_first_not_of("0123456789") == std::string::npos;
      names_.push_back(!isNumbered ? path : targets_[leaf] ? "label" : leaf == 0 ? "input" : "part " + path);
      ++leaf;
    }
  }

  void add(const std::vector<std::optional<Tensor>>& leaves, const Origin& origin) {
    leaves_ = &leaves;
    origin_ = origin;
    row_ = nullptr;
    ++survey.rows;
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      if (leaves[leaf] && leaves[leaf]->dtype() != DType::Complex64) {
        addLeaf(leaf, *leaves[leaf]);
      }
    }
  }

  Survey survey;

private:
  void addLeaf(std::size_t leaf, const Tensor& part) {
    const std::string& name = names_[leaf];
    const bool isText = part.dtype() == DType::String;
    const bool isGap = part.rank() == 0 && (isText ? trimmed(part.text()).empty() : std::isnan(part.number()));
    if (isGap || (name.ends_with("_missing") && part.size() == 1 && !isText && part.number() != 0)) {
      addClass(measure("Missing values"), isGap ? name : name.substr(0, name.rfind('_')));
    }
    if (isGap || name.ends_with("_missing")) {
      return;
    }
    if (isText && part.rank() == 0) {
      addClass(measure(name), classOf(part));
      addValue(measure(name + ": length in bytes"), static_cast<double>(part.text().size()));
    } else if (part.size() == 1 || (targets_[leaf] && !classOf(part).empty())) {
      addClass(measure(name), classOf(part));
    }
    if (isPicture(part)) {
      addClass(measure(name + ": width × height"), fmt::format("{} × {}", part.dim(1), part.dim(0)));
      addValue(measure(name + ": width × height"), std::sqrt(static_cast<double>(part.dim(0) * part.dim(1))));
    } else if (const Shape& shape = spec_.leaves[leaf].shape; part.rank() > 0 && shape.hasRank()) {
      addLength(name, part, shape[shape.rank() - part.rank()] == unknownDim, spec_.leaves[leaf].raggedRank == 0);
    }
    const std::int64_t step = (part.size() / 16) | 1;
    for (std::int64_t i = survey.rows % step; !isText && i < part.size(); i += step) {
      addValue(measure(name), part.numberAt(i));
    }
  }

  void addLength(const std::string& name, const Tensor& part, bool varies, bool isDense) {
    std::int64_t length = part.dim(0);
    if (isBatch_ && isDense && length > 0 && (varies || (isInteger(part.dtype()) && part.rank() == 1 && length >= 8))) {
      const auto isBlank = [&](std::int64_t i) {
        return part.dtype() == DType::String ? part.texts()[i].empty() : part.numberAt(i) == 0;
      };
      std::int64_t end = part.size();
      while (end > 0 && isBlank(end - 1)) {
        --end;
      }
      length = (end * part.dim(0) + part.size() - 1) / std::max<std::int64_t>(part.size(), 1);
      addValue(measure(name + ": padding, %"),
               100 - 100 * static_cast<double>(length) / static_cast<double>(part.dim(0)));
      varies = true;
    }
    if (varies) {
      addValue(measure(name + ": length"), static_cast<double>(length));
    }
  }

  Measure& measure(const std::string& title) {
    const auto [place, isNew] = places_.try_emplace(title, survey.measures.size());
    return (isNew ? survey.measures.emplace_back(title, Measure()) : survey.measures[place->second]).second;
  }

  void addClass(Measure& measure, const std::string& name) {
    constexpr std::size_t mostClasses = 200;
    measure.hasManyClasses = measure.hasManyClasses || name.empty() || measure.classes.size() > mostClasses;
    if (measure.hasManyClasses) {
      measure.classes.clear();
      measure.byClass.clear();
    } else if (measure.classes[name]++ == 0) {
      measure.byClass[name] = row();
    }
  }

  /// A row is kept if no kept one has nearly its value, which every outlier is.
  void addValue(Measure& measure, double number) {
    constexpr std::size_t mostValues = 400'000;
    const auto value = static_cast<float>(number);
    if (!std::isfinite(value)) {
      return;
    }
    if (measure.values.size() < mostValues) {
      measure.values.push_back(value);
    }
    std::map<float, SurveyedRowPtr>& kept = measure.byValue;
    const float reach = kept.empty() ? 0 : (kept.rbegin()->first - kept.begin()->first) / 64;
    if (const auto near = kept.lower_bound(value - reach); near == kept.end() || near->first > value + reach) {
      kept[value] = row();
    }
  }

  const SurveyedRowPtr& row() {
    if (!row_) {
      SurveyedRow kept{origin_};
      for (std::size_t leaf = 0; leaf < leaves_->size(); ++leaf) {
        if (const std::optional<Tensor>& part = (*leaves_)[leaf]) {
          kept.summary += fmt::format("{}{}: {}", kept.summary.empty() ? "" : "\n", names_[leaf], summaryOfPart(*part));
          kept.picture = !kept.picture && isPicture(*part) ? thinnedOut(*part) : kept.picture;
        }
      }
      row_ = std::make_shared<SurveyedRow>(std::move(kept));
    }
    return row_;
  }

  const ElementSpec& spec_;
  const bool isBatch_;
  const std::vector<bool> targets_ = targetsOf(spec_);
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> places_;
  const std::vector<std::optional<Tensor>>* leaves_ = nullptr;
  Origin origin_;
  SurveyedRowPtr row_;
};

} // namespace

bool scanRows(const Plan& plan, const Environment& environment, const DatasetPtr& dataset, double seconds,
              std::int64_t mostRows, const std::stop_token& stop, const RowVisitor& visit) {
  constexpr std::int64_t largestBuffer = 256;
  const bool isBatch = givesBatches(*dataset);
  const StageGraph graph(plan);
  const auto adjust = [&](const DatasetPtr& stage) {
    const PlannedStage* planned = plan.findStage(stage->identity().id);
    // Which rows there are must stay as it is.
    const bool isFree = planned != nullptr && planned->dataset && standsAlone(*stage) &&
                        graph.orderDependentAfter(*planned->dataset) == nullptr;
    if (isFree && repeats(*stage)) {
      return stage->inputs().front();
    }
    const bool holdsPictures =
        std::ranges::any_of(stage->spec().leaves, [](const LeafSpec& leaf) { return leaf.shape.rank() >= 3; });
    return isFree && holdsPictures && isOp(*stage, ops::shuffle)
               ? stage->withArgument("buffer_size", Tensor::scalar(largestBuffer))
               : stage;
  };
  return Sampler(plan, environment, seconds, stop).visitPass(dataset, seconds, adjust, [&](const Element& element) {
    forEachRow(element, dataset->spec(), isBatch, [&](const auto& leaves, const Origin& origin) {
      visit(leaves, origin);
      --mostRows;
    });
    return mostRows > 0;
  });
}

Survey surveyOf(const Plan& plan, const Environment& environment, const DatasetPtr& dataset,
                const std::stop_token& stop, const std::function<void(const Survey&)>& onProgress) {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds interval(0.25);
  Surveyor surveyor(*dataset);
  const auto start = std::chrono::steady_clock::now();
  Seconds nextReport = interval;
  const std::int64_t count = selectionOf(dataset)->cardinality();
  const auto expected = static_cast<double>(count > 0 ? std::min(count, mostSurveyedRows) : mostSurveyedRows);
  const bool isWhole = scanRows(
      plan, environment, dataset, surveySeconds, mostSurveyedRows, stop, [&](const auto& leaves, const Origin& origin) {
        surveyor.add(leaves, origin);
        if (const Seconds spent = std::chrono::steady_clock::now() - start; onProgress && spent > nextReport) {
          nextReport = spent + interval;
          surveyor.survey.progress = std::min(
              std::max(static_cast<double>(surveyor.survey.rows) / expected, spent.count() / surveySeconds), 1.0);
          onProgress(surveyor.survey);
        }
      });
  surveyor.survey.isWhole = isWhole;
  surveyor.survey.progress = 1;
  return std::move(surveyor.survey);
}

} // namespace millrace

#include "engine/kernels/example_parser.h"

#include "engine/core/text.h"
#include "engine/formats/example.h"
#include <unordered_map>

namespace millrace {

struct ExampleParser::Column {
  /// The feature in the current record.
  std::optional<std::string_view> found;
  Tensor fixed;
  std::string values;
  std::int64_t count = 0;
  std::vector<std::int64_t> recordSplits;
  std::vector<std::int64_t> stepSplits;
};

namespace {

void requireFeatureType(const FeatureRequest& request, const FeatureView& feature) {
  if (feature.dtype() != request.dtype) {
    invalid("the feature {} holds {} values, but it is read as {}", excerpt(request.key),
            feature.dtype().value_or(request.dtype), request.dtype);
  }
}

/// Appends the items as they lie in a tensor, and gives their number.
std::int64_t appendFeature(const FeatureRequest& request, const FeatureView& feature, std::string& values) {
  if (!feature.dtype()) {
    return 0;
  }
  requireFeatureType(request, feature);
  const std::size_t before = values.size();
  visitDType(FeatureTypes(), request.dtype,
             [&]<class T>(T) { feature.forEach<T>([&](T value) { appendLittleEndian(values, value); }); });
  return static_cast<std::int64_t>(values.size() - before) / itemSize(request.dtype);
}

[[noreturn]] void failOnValueCount(const FeatureRequest& request, std::int64_t count) {
  invalid("the feature {} has {} values, which does not fit its shape {}; if the number varies, use VarLenFeature or "
          "RaggedFeature",
          excerpt(request.key), count, request.shape);
}

} // namespace

ExampleParser::ExampleParser(std::vector<FeatureRequest> requests, ExamplePart part)
    : requests_(std::move(requests)), part_(part) {
  for (const FeatureRequest& request : requests_) {
    hasSharedKeys_ = hasSharedKeys_ || byKey_.contains(request.key);
    byKey_.emplace(request.key, &request - requests_.data());
  }
}

void ExampleParser::failOnMissing(const FeatureRequest& request, std::string_view record) const {
  invalid("the feature {} is required but missing; the record has: {}", excerpt(request.key),
          listFeatureNames(record, part_));
}

void ExampleParser::addFixed(const FeatureRequest& request, std::string_view record, std::int64_t row,
                             Column& column) const {
  const FeatureView feature = column.found ? FeatureView(*column.found) : FeatureView();
  const std::int64_t width = request.shape.count();
  if (!feature.dtype()) {
    if (!request.fallback) {
      failOnMissing(request, record);
    }
    column.fixed.copyFrom(row * width, *request.fallback, 0, width);
    return;
  }
  requireFeatureType(request, feature);
  std::int64_t count = 0;
  visitDType(FeatureTypes(), request.dtype, [&]<class T>(T) {
    T* to = column.fixed.data<T>() + row * width;
    feature.forEach<T>([&](T value) {
      if (count++ < width) {
        *to++ = value;
      }
    });
  });
  if (count != width) {
    failOnValueCount(request, count);
  }
}

void ExampleParser::addSteps(const FeatureRequest& request, std::string_view record, Column& column) const {
  const bool isFixed = request.kind == FeatureRequest::Kind::FixedSequence;
  if (!column.found && isFixed && !request.allowsMissing) {
    failOnMissing(request, record);
  }
  for (const FeatureView& step : featureListSteps(column.found.value_or(""))) {
    const std::int64_t count = appendFeature(request, step, column.values);
    if (isFixed && count != request.shape.count()) {
      failOnValueCount(request, count);
    }
    column.stepSplits.push_back(column.count += count);
  }
  column.recordSplits.push_back(std::ssize(column.stepSplits) - 1);
}

void ExampleParser::addRecord(std::string_view record, std::int64_t row, std::vector<Column>& columns,
                              std::vector<std::pair<std::string_view, int>>& layout) const {
  // Records from one writer list their features in one order, so a name is mostly found by one comparison.
  std::size_t position = 0;
  forEachFeature(record, part_, [&](std::string_view name, std::string_view feature) {
    if (position == layout.size() || layout[position].first != name || hasSharedKeys_) {
      layout.resize(std::max(layout.size(), position + 1));
      layout[position] = {name, -1};
      for (auto [entry, end] = byKey_.equal_range(name); entry != end; ++entry) {
        columns[layout[position].second = entry->second].found = feature;
      }
    } else if (layout[position].second >= 0) {
      columns[layout[position].second].found = feature;
    }
    ++position;
  });
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const FeatureRequest& request = requests_[i];
    Column& column = columns[i];
    if (part_ == ExamplePart::FeatureLists) {
      addSteps(request, record, column);
    } else if (request.kind == FeatureRequest::Kind::Fixed) {
      addFixed(request, record, row, column);
    } else {
      const std::int64_t count = appendFeature(request, FeatureView(column.found.value_or("")), column.values);
      if (request.kind == FeatureRequest::Kind::FixedSequence &&
          count % std::max<std::int64_t>(request.shape.count(), 1) != 0) {
        failOnValueCount(request, count);
      }
      column.recordSplits.push_back(column.count += count);
    }
    column.found.reset();
  }
}

void ExampleParser::parse(const Tensor& records, Tensor* outputs) const {
  if (records.rank() > 1) {
    invalid("the records must be a scalar or a vector, not of shape {}", records.shape());
  }
  std::vector<Column> columns(requests_.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (outputCount(requests_[i]) == 1) {
      columns[i].fixed = Tensor(requests_[i].dtype, records.shape() + requests_[i].shape);
    } else {
      columns[i].recordSplits = columns[i].stepSplits = {0};
    }
  }
  std::vector<std::pair<std::string_view, int>> layout;
  layout.reserve(requests_.size());
  for (std::int64_t row = 0; row < records.size(); ++row) {
    // After a shuffle, each record lies in a block that another core has read.
    const std::string_view coming = records.texts()[std::min(row + 4, records.size() - 1)];
    __builtin_prefetch(coming.data());
    __builtin_prefetch(coming.data() + coming.size());
    try {
      addRecord(records.texts()[row], row, columns, layout);
    } catch (Error& error) {
      error.row = row;
      throw;
    }
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    const int count = outputCount(requests_[i]);
    Tensor& values = *outputs++ = count == 1 ? std::move(column.fixed) : Tensor(requests_[i].dtype, {column.count});
    std::copy(column.values.begin(), column.values.end(), values.raw());
    values.keep(values.dtype() == DType::String ? records.owner() : Buffer());
    if (count > 1) {
      *outputs++ = Tensor::vector(column.recordSplits);
    }
    if (count > 2) {
      *outputs++ = Tensor::vector(column.stepSplits);
    }
  }
}

void countFeatures(const Tensor& records, const KernelServices& services) {
  for (const std::string_view record : records.texts()) {
    std::int64_t features = 0;
    std::int64_t values = 0;
    forEachFeature(record, ExamplePart::Features, [&](std::string_view, std::string_view bytes) {
      ++features;
      if (const FeatureView feature(bytes); feature.dtype()) {
        visitDType(FeatureTypes(), *feature.dtype(), [&]<class T>(T) { feature.forEach<T>([&](T) { ++values; }); });
      }
    });
    services.noteExample(features, values);
  }
}

} // namespace millrace

#pragma once

#include "engine/formats/example.h"
#include "engine/function/function.h"
#include <unordered_map>

namespace millrace {

struct FeatureRequest {
  enum class Kind : std::uint8_t { VarLen, Fixed, FixedSequence, Ragged };

  std::string key;
  Kind kind;
  DType dtype;
  /// Of the feature, or of each step of a sequence.
  Shape shape;
  std::optional<Tensor> fallback;
  bool allowsMissing = false;
};

/// Reads the requested features from a batch of records. Strings in the results are views of the records.
class ExampleParser {
public:
  ExampleParser(std::vector<FeatureRequest> requests, ExamplePart part);
  ExampleParser(const ExampleParser&) = delete;
  ExampleParser& operator=(const ExampleParser&) = delete;

  /// A Fixed feature gives one tensor, of the records' shape and then its own. Any other gives its flat values and the
  /// splits by record. A feature list gives its flat values, the splits of steps by record, and of values by step.
  void parse(const Tensor& records, Tensor* outputs) const;
  int outputCount(const FeatureRequest& request) const {
    return part_ == ExamplePart::FeatureLists ? 3 : request.kind == FeatureRequest::Kind::Fixed ? 1 : 2;
  }
  const std::vector<FeatureRequest>& requests() const { return requests_; }

private:
  struct Column;

  void addRecord(std::string_view record, std::int64_t row, std::vector<Column>& columns,
                 std::vector<std::pair<std::string_view, int>>& layout) const;
  void addFixed(const FeatureRequest& request, std::string_view record, std::int64_t row, Column& column) const;
  void addSteps(const FeatureRequest& request, std::string_view record, Column& column) const;
  [[noreturn]] void failOnMissing(const FeatureRequest& request, std::string_view record) const;

  std::vector<FeatureRequest> requests_;
  ExamplePart part_;
  std::unordered_multimap<std::string_view, int> byKey_;
  bool hasSharedKeys_ = false;
};

/// Tells the statistics how many features and values each record holds, requested or not.
void countFeatures(const Tensor& records, const KernelServices& services);

} // namespace millrace

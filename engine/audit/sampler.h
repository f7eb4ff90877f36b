#pragma once

#include "engine/pipeline/run.h"
#include <chrono>

namespace millrace {

/// One example: an element, or a row of a batch.
struct SampledRow {
  /// Where it comes from and, for the first rows of a sample, what it holds.
  std::string describe() const;

  std::size_t content = 0;
  Origin origin;
  /// Empty if it has none that could name a class.
  std::string label;
  std::string summary;
  bool isFinite = true;
};

/// Of the finite values of a part that holds floats.
struct ValueRange {
  double least() const;
  double most() const;
  /// The widest range within one colour channel.
  double spread() const;

  /// The least and the greatest for each channel, or for all values if there are no channels.
  std::vector<std::pair<double, double>> channels;
  Shape rowShape;
};

struct Sample {
  std::vector<SampledRow> rows;
  /// The rows of each element.
  std::vector<std::int64_t> sizes;
  /// By leaf.
  std::vector<ValueRange> ranges;
  bool isWhole = false;
  /// Why it ended early, unless the time or the room was used up.
  std::string failure;
};

/// Calls `visit` with the leaves of each row of a batch, or else of the element. A leaf that has no such row is null,
/// and a row of a ragged leaf is its values.
void forEachRow(const Element& element, const ElementSpec& spec, bool isBatch,
                const std::function<void(const std::vector<std::optional<Tensor>>&, const Origin&)>& visit);
/// A whole number, a short text, or the place of the one in a one-hot vector; else empty.
std::string classOf(const Tensor& label);
/// Its values if they are few, else its type and shape.
std::string summaryOfPart(const Tensor& part);

/// Reads passes of any of a plan's stages in one run, so that they share shuffles as they do in one program.
class Sampler {
public:
  /// No read goes on after `seconds`.
  Sampler(const Plan& plan, const Environment& environment, double seconds, const std::stop_token& stop);

  /// `adjust` sees each stage first. Rows from memory get their index as their origin.
  Sample read(const DatasetPtr& dataset, double seconds,
              const std::function<DatasetPtr(const DatasetPtr&)>& adjust = {});
  /// Nothing if it has none, or fails.
  std::optional<Element> firstOf(const DatasetPtr& dataset);

  /// Until `visit` gives false, or the time is up. True if the data ended first.
  bool visitPass(const DatasetPtr& dataset, double seconds, const std::function<DatasetPtr(const DatasetPtr&)>& adjust,
                 const std::function<bool(const Element&)>& visit);

private:
  DatasetPtr prepared(const DatasetPtr& stage) const;

  Plan plan_;
  Environment quiet_;
  std::stop_token stop_;
  std::chrono::steady_clock::time_point deadline_;
  std::unique_ptr<Run> run_;
};

} // namespace millrace

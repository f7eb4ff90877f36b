#pragma once

#include "engine/pipeline/plan.h"
#include "engine/runtime/stage_facts.h"
#include <map>

namespace millrace {

/// Sizes that the graph alone does not give, from the sizes of files and their first few records. It reads for a
/// fraction of a second at most per question, so use it off the GUI thread. Only Cancelled is thrown.
class SizeEstimator {
public:
  /// The plan must outlive it.
  SizeEstimator(const Plan& plan, const Environment& environment, std::stop_token stop = {});

  /// The elements of one epoch, which is to say without repeats. It errs low. Nothing after a filter, for instance.
  std::optional<double> count(const DatasetPtr& dataset);
  /// The mean size of an element.
  std::optional<double> elementBytes(const DatasetPtr& dataset);

private:
  std::optional<double> deriveCount(const DatasetPtr& dataset);
  std::optional<double> countRecords(const DatasetPtr& reader);
  /// Shows `visit` elements, with the bytes read so far, until it gives false. True if the data ended first.
  bool readStart(const DatasetPtr& dataset, const std::function<bool(const Element&, std::int64_t)>& visit);

  const Plan& plan_;
  Environment quiet_;
  std::stop_token stop_;
  std::map<DatasetPtr, std::optional<double>> counts_;
};

} // namespace millrace

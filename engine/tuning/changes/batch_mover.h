#pragma once

#include "engine/listings/vectorizer.h"
#include "engine/tuning/proposals.h"

namespace millrace {

/// Moves the maps and filters before one batch to after it, one at a time and for as long as it can.
class BatchMover {
public:
  BatchMover(Subject subject, std::string batchId, bool isUnbatched);
  /// Where no batch can be reached, a batch and an unbatch around the work do nearly as well. Nothing if none of it
  /// moves.
  static std::optional<BatchMover> inBlocks(const Subject& subject, const proto::Stage& last, bool keepsCount = true);

  bool hasMoved(const std::string& id) const { return std::ranges::count(moved_, id, &Moved::id) > 0; }
  const Subject& result() const { return subject_; }
  void propose(Proposals& proposals) const;

private:
  struct Moved {
    std::string id;
    std::string name;
    std::int64_t calls = 0;
  };

  const proto::Stage& batch() const { return *findDocumentStage(subject_.document, batchId_); }
  void adopt(const BatchMover& other);
  Document moveNext();
  Vectorized vectorized(const Listing& listing, const proto::Stage& first, BatchTarget target) const;
  Document moveMap(const proto::Stage& map);
  Document withMapMoved(const std::vector<const proto::Stage*>& merged, const Vectorized& parts) const;
  Document moveFilter(const proto::Stage& filter);
  void passZip(const proto::Stage& zip);

  Subject subject_;
  std::string batchId_;
  bool isUnbatched_;
  bool isRebatched_ = false;
  std::vector<Moved> moved_;
  std::string obstacle_;
  std::string passedFilterId_;
};

/// The rows of a block after this stage: as many as fit in a few megabytes, up to `most`. Fails if they would be few,
/// or if the stage may not work ahead.
std::int64_t blockSizeAt(const Subject& subject, const proto::Stage& stage, std::int64_t most);
/// For a rebatch that gives batches like this stage's.
ArgumentSources sizeArgumentsOf(const proto::Stage& batch);
/// Adds an unbatch after `id`, and gives its id. TensorFlow cannot count past one, so the count that `counted` has is
/// asserted after it; that fails if the count may change.
std::string insertUnbatch(Document& document, const std::string& id, const Subject& subject,
                          const proto::Stage* counted);

} // namespace millrace

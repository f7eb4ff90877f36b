#pragma once

#include "engine/feeding/parcel.h"
#include "engine/pipeline/run.h"
#include "engine/profile/profile_file.h"
#include <deque>

namespace millrace {

/// A script or a document, planned for a training job in this process.
struct FedPipeline {
  /// `dataset` chooses the output. A script's relative paths start at the working directory.
  FedPipeline(const std::filesystem::path& file, const std::string& dataset, Environment::Listener onWarning);

  /// What a profile stores.
  Document document() const;

  std::unique_ptr<Environment> environment;
  Plan plan;

private:
  std::optional<Script> script_;
  Document document_;
};

/// One run that lasts for a whole job, so that caches stay and shuffles go on from pass to pass.
class Feed {
public:
  /// Of the plan's output if `stageId` is empty. It refuses a `shard` that would lose or double rows.
  Feed(std::shared_ptr<const FedPipeline> pipeline, std::string stageId, std::optional<WorkerShard> shard);

  Run& run() { return run_; }
  /// Called as the job begins to wait, and as it has waited for `count` elements. What lies between is its step.
  void noteRequest();
  void noteDelivery(std::int64_t count);
  /// Of the job so far.
  ProfiledRun profile();

private:
  RunSample sampleNow() const;
  void addSample();

  std::shared_ptr<const FedPipeline> pipeline_;
  std::string stageId_;
  Run run_;

  std::mutex mutex_;
  Recording recording_;
  std::int64_t elements_ = 0;
  double firstCpuSeconds_;
  double steppingSeconds_ = 0;
  /// Until its first request, the job has not waited either.
  std::optional<double> steppingSince_ = 0;
  std::int64_t lastCount_ = 0;
  /// The latest ones, whose median leaves out compiling and validating.
  std::deque<double> steps_;
};

/// One pass of a feed, for one thread at a time. Several may be open.
class FeedPass {
public:
  explicit FeedPass(std::shared_ptr<Feed> feed);
  FeedPass(const FeedPass&) = delete;
  FeedPass& operator=(const FeedPass&) = delete;
  ~FeedPass();

  /// Adds what comes within a moment of the first element, or nothing if none comes in time. False at the end. An
  /// element's error is thrown after the elements before it have been given, and does not end the pass.
  bool fill(Parcel& parcel, std::chrono::milliseconds patience);
  /// As a checkpoint file holds it. Call it only on a pass that gives single elements.
  std::string savePosition();
  /// Call it on the first pass of a new feed, before `fill`.
  void restorePosition(std::string_view saved);

private:
  bool pullInto(Parcel& parcel, std::chrono::steady_clock::time_point deadline);

  std::shared_ptr<Feed> feed_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> onRunStop_;
  IteratorPtr root_;
  std::int64_t position_ = 0;
  /// What did not fit in the last parcel.
  std::optional<std::vector<Tensor>> leftOver_;
  std::exception_ptr error_;
};

} // namespace millrace

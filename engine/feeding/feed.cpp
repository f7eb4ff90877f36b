#include "engine/feeding/feed.h"

#include "engine/capture/settling.h"
#include "engine/checks/mistakes.h"
#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/checkpoint.h"
#include "engine/profile/profiler.h"
#include "engine/runtime/pump.h"

namespace millrace {

namespace {

RunRequest requestForFeed(const FedPipeline& pipeline, const std::string& stageId, std::optional<WorkerShard> shard) {
  const std::int64_t workers = shard ? shard->workers : 1;
  for (const Diagnostic& mistake :
       workers > 1 ? findMistakes(pipeline.plan, *pipeline.environment, {.workers = workers}) : Diagnostics()) {
    if (mistake.kind == "shard_after_unseeded_shuffle" || mistake.kind == "too_few_files") {
      fail(ErrorCode::FailedPrecondition, "{}", mistake.describe());
    }
  }
  return {.stageId = stageId, .shard = shard, .hasOwnPass = false};
}

} // namespace

FedPipeline::FedPipeline(const std::filesystem::path& file, const std::string& dataset,
                         Environment::Listener onWarning) {
  if (asciiLower(file.extension().string()) == ".py") {
    script_ = {readTextFile(file), file.string(), dataset};
    environment = std::make_unique<Environment>(std::filesystem::current_path(), std::move(onWarning));
    plan = planScript(*script_, *environment);
  } else {
    document_ = withOutputFirst(openDocumentFile(file), dataset);
    environment = std::make_unique<Environment>(std::filesystem::absolute(baseDirectoryOf(document_, file) / "."),
                                                std::move(onWarning));
    plan = planDocument(document_, *environment);
  }
}

Document FedPipeline::document() const {
  Environment quiet = environment->quiet();
  return script_ ? importScript(*script_, quiet) : document_;
}

Feed::Feed(std::shared_ptr<const FedPipeline> pipeline, std::string stageId, std::optional<WorkerShard> shard)
    : pipeline_(std::move(pipeline)), stageId_(std::move(stageId)),
      run_(pipeline_->plan, *pipeline_->environment, requestForFeed(*pipeline_, stageId_, shard)),
      firstCpuSeconds_(processCpuSeconds()) {
  if (std::ranges::any_of(run_.dataset().spec().leaves, [](const LeafSpec& leaf) { return leaf.element != nullptr; })) {
    unsupported("the elements hold datasets, which no array can; flatten them, as with flat_map");
  }
}

RunSample Feed::sampleNow() const {
  const std::int64_t nanoseconds = Clock::system().wall() - run_.context().counters().journal().startTime();
  return {
      .seconds = static_cast<double>(nanoseconds) * 1e-9, .elements = elements_, .steppingSeconds = steppingSeconds_};
}

void Feed::noteRequest() {
  constexpr std::size_t mostSteps = 101;
  const std::lock_guard lock(mutex_);
  const std::optional<double> since = std::exchange(steppingSince_, std::nullopt);
  const double away = since ? sampleNow().seconds - *since : 0;
  steppingSeconds_ += away;
  if (since && lastCount_ > 0) {
    steps_.push_back(away / static_cast<double>(lastCount_));
  }
  if (steps_.size() > mostSteps) {
    steps_.pop_front();
  }
}

void Feed::noteDelivery(std::int64_t count) {
  const std::lock_guard lock(mutex_);
  elements_ += count;
  lastCount_ = count;
  const RunSample now = sampleNow();
  steppingSince_ = now.seconds;
  if (count > 0 &&
      (recording_.samples.empty() || now.seconds >= recording_.samples.back()->seconds + recording_.sampleInterval())) {
    addSample();
  }
}

void Feed::addSample() {
  RunSample sample = sampleNow();
  std::vector<double> steps(steps_.begin(), steps_.end());
  std::ranges::sort(steps);
  sample.stepSeconds = steps.empty() ? 0 : steps[steps.size() / 2];
  sample.cpuSeconds = processCpuSeconds() - firstCpuSeconds_;
  sample.residentBytes = residentBytes();
  sample.steppingSeconds += steppingSince_ ? sample.seconds - *steppingSince_ : 0;
  recording_.addSample(run_.context().counters(), std::move(sample));
}

ProfiledRun Feed::profile() {
  auto profile = std::make_shared<Profile>(Profile{.state = Profile::State::Finished,
                                                   .cores = availableCores(),
                                                   .poolThreads = run_.context().settings().workerThreads});
  {
    const std::lock_guard lock(mutex_);
    addSample();
    profile->recording = recording_;
  }
  profile->stepSeconds = profile->recording.samples.back()->stepSeconds;
  analyse(*profile);
  Document document = pipeline_->document();
  document.set_output(stageId_.empty() ? document.output() : stageId_);
  document.mutable_simulation()->set_step_ms(profile->stepSeconds * 1e3);
  return {profile, document, pipeline_->environment->baseDirectory()};
}

FeedPass::FeedPass(std::shared_ptr<Feed> feed)
    : feed_(std::move(feed)), onRunStop_(feed_->run().stopToken(), [this] { stop_.request_stop(); }),
      root_(feed_->run().openPass(feed_->run().datasetPointer(), stop_.get_token())) {}

FeedPass::~FeedPass() { stop_.request_stop(); }

bool FeedPass::pullInto(Parcel& parcel, std::chrono::steady_clock::time_point deadline) {
  constexpr std::chrono::milliseconds gatheringTime(4);
  Pump& pump = dynamic_cast<PumpedIterator&>(*root_).pump();
  while (!parcel.isFull()) {
    if (!leftOver_) {
      Element element;
      if (!pump.becomesReady(deadline)) {
        return true;
      }
      if (!root_->next(element)) {
        return parcel.count() > 0;
      }
      leftOver_ = Parcel::partsOf(std::move(element));
    }
    if (!parcel.accepts(*leftOver_)) {
      break;
    }
    parcel.add(*std::exchange(leftOver_, std::nullopt));
    deadline = parcel.count() == 1 ? std::chrono::steady_clock::now() + gatheringTime : deadline;
  }
  return true;
}

bool FeedPass::fill(Parcel& parcel, std::chrono::milliseconds patience) {
  feed_->noteRequest();
  bool goesOn = true;
  try {
    goesOn = error_ || pullInto(parcel, std::chrono::steady_clock::now() + patience);
  } catch (const Error&) {
    error_ = std::current_exception();
  }
  position_ += parcel.count();
  feed_->noteDelivery(parcel.count());
  if (error_ && parcel.count() == 0) {
    feed_->run().requireWithinBudget();
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
  return goesOn;
}

std::string FeedPass::savePosition() { return encodeCheckpoint(feed_->run(), position_, root_.get()); }

void FeedPass::restorePosition(std::string_view saved) {
  position_ = applyCheckpoint(feed_->run(), saved, "the position", root_.get());
}

} // namespace millrace

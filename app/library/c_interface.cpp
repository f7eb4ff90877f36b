// What python/millrace/engine.py calls. A function that gives a handle gives null on failure, and any other a negative
// number. `millraceText` then has the error's code and, after a line break, its text.

#include "engine/feeding/feed.h"
#include "engine/formats/spared_files.h"
#include "engine/pipeline/element_json.h"
#include <csignal>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

/// Python holds these by address, and gives each to `millraceRelease`.
using Handle = std::shared_ptr<void>;

thread_local std::string resultText;
std::atomic<std::int64_t> interrupts = 0;
struct sigaction pythonsHandler;

template <class T> std::shared_ptr<T> held(const Handle* handle) { return std::static_pointer_cast<T>(*handle); }

template <class Result, class Body> Result guarded(Result failure, const Body& body) {
  try {
    return body();
  } catch (...) {
    const Error error = currentError();
    resultText = fmt::format("{}\n{}", errorCodeName(error.code), error.describe());
    return failure;
  }
}

struct Delivery {
  std::vector<Tensor> arrays;
  /// The number of elements and then, for each array, its address, its rank and its dimensions.
  std::vector<std::int64_t> layout;
};

void countInterrupt(int number) {
  ++interrupts;
  pythonsHandler.sa_handler(number);
}

} // namespace

extern "C" {

const char* millraceText(std::int64_t* size) {
  *size = std::ssize(resultText);
  return resultText.data();
}

void millraceRelease(const Handle* handle) { delete handle; }

/// Its text is JSON: by the id of each stage that cannot run, the reason.
Handle* millraceOpenPipeline(const char* file, const char* dataset, bool warns) {
  return guarded<Handle*>(nullptr, [&] {
    const auto pipeline = std::make_shared<FedPipeline>(file, dataset, [warns](const Diagnostic& warning) {
      if (warns) {
        fmt::print(stderr, "millrace: warning: {}\n", warning.describe());
      }
    });
    nlohmann::json problems = nlohmann::json::object();
    for (const PlannedStage& stage : pipeline->plan.stages) {
      if (stage.problem) {
        problems[stage.id] = stage.problem->message;
      }
    }
    resultText = problems.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return new Handle(pipeline);
  });
}

/// Its text is JSON: what `millrace-cli spec` prints, and under "parts" how many arrays each leaf has.
Handle* millraceOpenFeed(const Handle* pipeline, const char* stageId, std::int64_t workers, std::int64_t index) {
  return guarded<Handle*>(nullptr, [&] {
    const auto feed = std::make_shared<Feed>(held<FedPipeline>(pipeline), stageId,
                                             workers > 1 ? std::optional(WorkerShard{workers, index}) : std::nullopt);
    nlohmann::ordered_json spec = nlohmann::ordered_json::parse(specJson(feed->run().dataset()));
    spec["parts"] = nlohmann::ordered_json::array();
    for (const LeafSpec& leaf : feed->run().dataset().spec().leaves) {
      spec["parts"].push_back(leaf.kind == LeafSpec::Kind::Sparse ? 3 : 1 + leaf.raggedRank);
    }
    resultText = spec.dump();
    return new Handle(feed);
  });
}

/// `number` counts the job's passes from 0. With a `position`, the feed must be new.
Handle* millraceOpenPass(const Handle* feed, std::int64_t number, const char* position, std::int64_t size) {
  return guarded<Handle*>(nullptr, [&] {
    held<Feed>(feed)->run().setPasses(number);
    const auto pass = std::make_shared<FeedPass>(held<Feed>(feed));
    if (position != nullptr) {
      pass->restorePosition({position, static_cast<std::size_t>(size)});
    }
    return new Handle(pass);
  });
}

/// The length of `layout`; 1 if nothing came within a tenth of a second, and 0 at the end. Only with more does
/// `delivery` get a handle, which keeps the layout and the arrays.
std::int64_t millraceNext(const Handle* pass, int packing, Handle** delivery, const std::int64_t** layout) {
  return guarded<std::int64_t>(-1, [&]() -> std::int64_t {
    Parcel parcel(static_cast<Packing>(packing));
    if (const bool goesOn = held<FeedPass>(pass)->fill(parcel, std::chrono::milliseconds(100)); parcel.count() == 0) {
      return goesOn ? 1 : 0;
    }
    const auto made = std::make_shared<Delivery>();
    made->layout = {parcel.count()};
    made->arrays = parcel.takeArrays();
    for (const Tensor& array : made->arrays) {
      made->layout.insert(made->layout.end(), {reinterpret_cast<std::intptr_t>(array.raw()), array.rank()});
      made->layout.insert(made->layout.end(), array.shape().begin(), array.shape().end());
    }
    // An element may have no arrays.
    made->layout.push_back(0);
    *layout = made->layout.data();
    *delivery = new Handle(made);
    return std::ssize(made->layout);
  });
}

/// Its text is the position.
int millraceSavePosition(const Handle* pass) {
  return guarded(-1, [&] {
    resultText = held<FeedPass>(pass)->savePosition();
    return 0;
  });
}

int millraceSaveProfile(const Handle* feed, const char* path) {
  return guarded(-1, [&] {
    if (const std::string reason = reasonToSpare(path, OutputKind::Profile); !reason.empty()) {
      fail(ErrorCode::AlreadyExists, "{} {}; choose another name for the profile", path, reason);
    }
    saveProfile(held<Feed>(feed)->profile(), path);
    return 0;
  });
}

/// How often Ctrl+C was pressed since the first call. Python's handler runs only on its main thread, which may be
/// waiting inside TensorFlow.
std::int64_t millraceInterrupts() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) == 0 && action.sa_handler != countInterrupt && action.sa_handler != SIG_DFL &&
      action.sa_handler != SIG_IGN) {
    pythonsHandler = action;
    action.sa_handler = countInterrupt;
    sigaction(SIGINT, &action, nullptr);
  }
  return interrupts;
}

} // extern "C"

} // namespace millrace

#include "engine/pipeline/iterators.h"

#include "engine/formats/sealed_file.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/checkpoint.h"
#include "engine/pipeline/external_state.h"
#include <map>

namespace millrace {

struct DatasetIterator::Source {
  Source(std::shared_ptr<const Plan> planned, std::shared_ptr<Environment> outside, RunRequest asked)
      : plan(std::move(planned)), environment(std::move(outside)), request(std::move(asked)),
        spec(datasetToRun(*plan, request, *environment)->spec()) {}

  std::shared_ptr<const Plan> plan;
  std::shared_ptr<Environment> environment;
  RunRequest request;
  ElementSpec spec;
};

struct DatasetIterator::Cursor {
  /// A run with what it needs to outlive the handle that started it.
  struct Pass {
    explicit Pass(std::shared_ptr<const Source> from)
        : source(std::move(from)), run(*source->plan, *source->environment, source->request) {}

    std::shared_ptr<const Source> source;
    Run run;
    std::atomic<std::int64_t> position = 0;
  };

  explicit Cursor(ElementSpec elements, bool oneShot = false) : spec(std::move(elements)), isOneShot(oneShot) {}

  std::shared_ptr<Pass> current() const {
    const std::lock_guard lock(passMutex);
    return pass;
  }
  void replace(std::shared_ptr<Pass> next) {
    if (const auto old = current()) {
      old->run.requestStop();
    }
    const std::scoped_lock lock(readMutex, passMutex);
    pass.swap(next);
  }

  const ElementSpec spec;
  const bool isOneShot;
  /// Held for as long as the run is in use, which may be long.
  std::mutex readMutex;
  /// Changing `pass` takes both.
  mutable std::mutex passMutex;
  std::shared_ptr<Pass> pass;
};

void DatasetIterator::initialize() {
  if (cursor_->isOneShot) {
    fail(ErrorCode::FailedPrecondition, "a one-shot iterator cannot be initialized; make an initializable one");
  }
  cursor_->replace(std::make_shared<Cursor::Pass>(source_));
}

Run& DatasetIterator::currentRun() {
  if (!cursor_->pass && !cursor_->isOneShot) {
    fail(ErrorCode::FailedPrecondition, "the iterator has not been initialized");
  }
  if (!cursor_->pass) {
    const std::lock_guard lock(cursor_->passMutex);
    cursor_->pass = std::make_shared<Cursor::Pass>(source_);
  }
  return cursor_->pass->run;
}

bool DatasetIterator::next(Element& out) {
  const std::lock_guard lock(cursor_->readMutex);
  Run& run = currentRun();
  try {
    const bool produced = run.next(out);
    cursor_->pass->position += produced ? 1 : 0;
    return produced;
  } catch (const Error&) {
    cursor_->pass->position += run.isStopped() ? 0 : 1;
    throw;
  }
}

Element DatasetIterator::getNext() {
  Element element;
  if (!next(element)) {
    fail(ErrorCode::OutOfRange, "end of sequence");
  }
  return element;
}

std::int64_t DatasetIterator::position() const {
  const auto pass = cursor_->current();
  return pass ? pass->position.load() : 0;
}

const ElementSpec& DatasetIterator::elementSpec() const { return source_->spec; }

void DatasetIterator::withRun(const std::function<void(Run&)>& visit) {
  const std::lock_guard lock(cursor_->readMutex);
  visit(currentRun());
}

void DatasetIterator::saveCheckpoint(const std::filesystem::path& path) {
  withRun([&](Run& run) {
    const Source& source = *cursor_->pass->source;
    checkExternalState(run.datasetPointer(), source.plan->options, StateUse::Checkpointing, *source.environment);
    writeFileAtomically(path, encodeCheckpoint(run, cursor_->pass->position));
  });
}

void DatasetIterator::restoreCheckpoint(const std::filesystem::path& path) {
  auto restored = std::make_shared<Cursor::Pass>(source_);
  restored->position = applyCheckpoint(
      restored->run, readWholeFile(Environment(), path.string(), mostSealedBytes).text(), path.string());
  cursor_->replace(std::move(restored));
}

DatasetIterator makeOneShotIterator(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                    const RunRequest& request) {
  const auto source = std::make_shared<const DatasetIterator::Source>(std::move(plan), std::move(environment), request);
  return {source, std::make_shared<DatasetIterator::Cursor>(source->spec, true)};
}

DatasetIterator makeInitializableIterator(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                          const std::string& sharedName, const RunRequest& request) {
  const auto source = std::make_shared<const DatasetIterator::Source>(std::move(plan), std::move(environment), request);
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<DatasetIterator::Cursor>> shared;
  const std::lock_guard lock(mutex);
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  auto cursor = sharedName.empty() ? nullptr : shared[sharedName].lock();
  if (!cursor) {
    shared[sharedName] = cursor = std::make_shared<DatasetIterator::Cursor>(source->spec);
  } else if (cursor->spec.toString() != source->spec.toString()) {
    invalid("the iterator named \"{}\" gives {}, so it cannot be shared with a dataset of {}", sharedName,
            cursor->spec.toString(), source->spec.toString());
  }
  return {source, cursor};
}

} // namespace millrace

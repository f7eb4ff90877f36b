#include "engine/runtime/spec_check.h"
#include "engine/stages/stages.h"
#include <fcntl.h>
#include <unistd.h>

namespace millrace {

namespace {

/// Elements in memory or, given a path, in a nameless file in its folder. Such a file cannot go stale after an
/// edit, clash with TensorFlow's own cache, or be left behind.
class CacheStore {
public:
  /// `counters` may be null.
  CacheStore(const RunContext& run, std::string_view path, Counters* counters = nullptr) : run_(run), path_(path) {
    if (counters != nullptr) {
      holding_.emplace(*counters);
    }
    if (path.empty()) {
      return;
    }
    std::string name = (run.environment().resolve(path).parent_path() / ".millrace-cache-XXXXXX").string();
    file_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0) {
      failFromErrno("create the cache", path);
    }
    ::unlink(name.c_str());
  }
  CacheStore(const CacheStore&) = delete;
  CacheStore& operator=(const CacheStore&) = delete;
  ~CacheStore() {
    if (file_ >= 0) {
      ::close(file_);
    }
  }

  /// Its elements came from a checkpoint, so they are checked as they are read.
  bool isRestored = false;

  std::size_t size() const { return file_ < 0 ? elements_.size() : offsets_.size() - 1; }

  void append(Element element) {
    if (file_ < 0) {
      for (Tensor& component : element.components) {
        component = component.compacted();
      }
      if (holding_) {
        holding_->add(1, element.byteSize());
      }
      elements_.push_back(std::move(element));
      return;
    }
    StateArchive archive(run_);
    archive(element);
    for (std::string_view rest = archive.bytes(); !rest.empty();) {
      const ssize_t written =
          ::pwrite(file_, rest.data(), rest.size(), offsets_.back() + (rest.data() - archive.bytes().data()));
      if (written < 0) {
        failFromErrno("write the cache", path_);
      }
      rest.remove_prefix(written);
    }
    offsets_.push_back(offsets_.back() + std::ssize(archive.bytes()));
  }

  void read(std::size_t index, Element& out) const {
    if (file_ < 0) {
      out = elements_[index];
      return;
    }
    std::string bytes(offsets_[index + 1] - offsets_[index], '\0');
    if (::pread(file_, bytes.data(), bytes.size(), offsets_[index]) != std::ssize(bytes)) {
      failFromErrno("read the cache", path_);
    }
    StateArchive(run_, bytes)(out);
  }

private:
  const RunContext& run_;
  std::string path_;
  int file_ = -1;
  std::deque<Element> elements_;
  std::optional<Holding> holding_;
  std::vector<std::int64_t> offsets_ = {0};
};

void transferStore(StateArchive& archive, std::shared_ptr<CacheStore>& store, const RunContext& run) {
  if (!archive.exchange(store != nullptr)) {
    store = nullptr;
    return;
  }
  const std::size_t count = archive.exchangeCount(store ? store->size() : 0);
  if (archive.isRestoring()) {
    store = std::make_shared<CacheStore>(run, "");
    store->isRestored = true;
  }
  for (std::size_t i = 0; i < count; ++i) {
    Element element;
    if (!archive.isRestoring()) {
      store->read(i, element);
    }
    archive(element);
    if (archive.isRestoring()) {
      store->append(std::move(element));
    }
  }
}

/// Set once a pass has reached the end. A pass that is cut short or cancelled publishes nothing.
struct CacheState final : DatasetState {
  void transfer(StateArchive& archive) override {
    const std::lock_guard lock(mutex);
    transferStore(archive, complete, archive.run());
  }

  std::mutex mutex;
  std::shared_ptr<CacheStore> complete;
};

class CacheIterator final : public Iterator {
public:
  explicit CacheIterator(const IteratorContext& context) : Iterator(context) {
    {
      const std::lock_guard lock(shared_.mutex);
      store_ = shared_.complete;
    }
    if (!store_) {
      input_ = openInput();
    }
  }
  CacheIterator(const CacheIterator&) = delete;
  CacheIterator& operator=(const CacheIterator&) = delete;
  ~CacheIterator() override {
    const bool abandoned = input_ && store_ && isWhole_ && std::cmp_not_equal(store_->size(), dataset().cardinality());
    if (abandoned && !context().stop.stop_requested()) {
      warn({.kind = "cache_never_filled",
            .text =
                "the cache was not read to its end, so it is discarded and never saves any work; put take before cache",
            .remedy = {"Remove the cache", {edits::Remove{}}}});
    }
  }

private:
  bool produce(Element& out) override {
    if (!input_) {
      if (position_ >= store_->size()) {
        return false;
      }
      store_->read(position_++, out);
      if (store_->isRestored && !isElementOf(dataset().spec(), out.components)) {
        fail(ErrorCode::DataLoss, "the checkpoint is damaged: a cached element is not {}", dataset().spec().toString());
      }
      return true;
    }
    if (!store_) {
      warnOfTensorFlowFiles();
      store_ = std::make_shared<CacheStore>(*context().run, dataset().text("filename"),
                                            dataset().site().isTopLevel ? context().counters : nullptr);
    }
    const bool produced = input_->next(out);
    if (produced) {
      const bool wasWhole = std::exchange(isWhole_, false);
      store_->append(out);
      isWhole_ = wasWhole;
    }
    if (!produced || std::cmp_equal(store_->size(), dataset().cardinality())) {
      const std::lock_guard lock(shared_.mutex);
      if (!shared_.complete && isWhole_) {
        shared_.complete = store_;
      }
      position_ = store_->size();
      input_ = produced ? std::move(input_) : nullptr;
    }
    return produced;
  }
  void warnOfTensorFlowFiles() const {
    const std::string name(dataset().text("filename"));
    const auto exists = [&](const char* ending) {
      std::error_code ignored;
      return !name.empty() && std::filesystem::exists(environment().resolve(name + ending), ignored);
    };
    if (exists(".index")) {
      warn({.kind = "stale_cache",
            .text = fmt::format(
                "TensorFlow will differ: it reads the finished cache {0}.index, however old, and not the stages "
                "before it; delete {0}.index and {0}.data-* after changing them",
                name)});
    } else if (exists("_0.lockfile")) {
      warn({.kind = "locked_cache",
            .text = fmt::format(
                "TensorFlow will refuse this cache while {}_0.lockfile exists; delete it if no job is running", name)});
    }
  }
  void transferState(StateArchive& archive) override {
    archive(position_);
    transferStore(archive, store_, *context().run);
    transferInput(archive, input_);
    archive.require(input_ || store_);
  }

  CacheState& shared_ = state<CacheState>();
  std::shared_ptr<CacheStore> store_;
  IteratorPtr input_;
  std::size_t position_ = 0;
  /// False once a write has failed, as on a full disk. Later passes must not replay what is left.
  bool isWhole_ = true;
};

} // namespace

StageDescriptor cacheStage() {
  return {.op = "cache",
          .title = "Cache",
          .category = StageCategory::Performance,
          .help = "Keeps the first full pass, and replays it on later ones.",
          .parameters = {inputParameter(),
                         {"filename", ParameterType::Text, "''", "Where to keep it on disk; in memory if empty."}},
          .flow = {.count = Count::Keeps, .handling = Handling::Inspects, .buffering = Buffering::All, .canFail = true},
          .rawOps = "CacheDataset CacheDatasetV2",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define =
              [](StageCall& call) {
                Trace::current().notePath(call.call()["filename"]);
                return call.input();
              },
          .cardinality = inputCardinality,
          .iterate = iterateWith<CacheIterator>,
          .makeState = stateWith<CacheState>};
}

} // namespace millrace

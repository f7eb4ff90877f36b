#include "app/desktop/workspace/element_reader.h"

#include "engine/records/source_record.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/registry.h"
#include "widgets/common/plain_text.h"
#include "widgets/elements/tensor_image.h"
#include "widgets/elements/tensor_text.h"

namespace millrace {

namespace {

constexpr std::int64_t samplesPerPage = 32;
constexpr int picturesPerSample = 3;
/// After this long, the elements that have come are enough for a page.
constexpr std::chrono::seconds pageTime(2);
constexpr std::int64_t previewBudget = std::int64_t{256} << 20;
constexpr std::int64_t previewPrefetch = 2;
constexpr std::int64_t previewShuffle = 32;

/// No prefetch needs to work far ahead for a preview, and its size changes no element.
DatasetPtr withSmallBuffer(const DatasetPtr& stage, bool shrinksShuffles) {
  const StageFlow& flow = flowOf(*stage);
  const bool isShuffle = flow.order == Order::Shuffles;
  if (!stage->has("buffer_size") || (isShuffle ? !shrinksShuffles : flow.buffering != Buffering::Ahead)) {
    return stage;
  }
  const std::int64_t most = isShuffle ? previewShuffle : previewPrefetch;
  const std::int64_t size = stage->integer("buffer_size");
  return size >= 0 && size <= most ? stage : stage->withArgument("buffer_size", Tensor::scalar(most));
}

} // namespace

ElementReader::ElementReader(std::shared_ptr<const Plan> plan, const PlannedStage& stage,
                             const std::filesystem::path& baseDirectory)
    : plan_(std::move(plan)), stage_(&stage), log_(std::make_shared<WarningLog>(baseDirectory)) {}

ElementPreview ElementReader::progress() const {
  const std::lock_guard lock(progressMutex_);
  return progress_;
}

ElementReader::Page ElementReader::readPage(bool restarts, const std::stop_token& abandoned) {
  const ElementSpec& spec = stage_->dataset->spec();
  Page page{
      {.stageName = toQString(stage_->name), .spec = toQString(spec.toString()), .canStep = true, .canRestart = true}};
  for (const std::string& path : spec.leafPaths()) {
    page.preview.leafNames << (path.empty() ? "value" : toQString(path));
  }
  values_.assign(spec.leaves.size(), {});
  const auto deadline = std::chrono::steady_clock::now() + pageTime;
  try {
    if (!iterator_) {
      iterator_ =
          makeInitializableIterator(plan_, {log_, &log_->environment()}, {},
                                    {.stageId = stage_->id,
                                     .stop = stop_.get_token(),
                                     .memoryBudget = previewBudget,
                                     .adjustStage = [shrinks = !largeShuffle_.empty()](const DatasetPtr& stage) {
                                       return withSmallBuffer(stage, shrinks);
                                     }});
    }
    if (restarts) {
      nextRow_.reset();
      iterator_->initialize();
    }
    const bool showsFailure = std::exchange(seeksFailure_, false) && skipToFailure(page);
    while (!showsFailure && readOne(page) && std::ssize(page.preview.samples) < samplesPerPage &&
           std::chrono::steady_clock::now() < deadline) {
    }
  } catch (const Error& error) {
    const bool isTooLarge = error.code == ErrorCode::ResourceExhausted;
    if (isTooLarge) {
      iterator_.reset();
    }
    const PlannedStage* holder = plan_->findStage(error.stageId);
    if (isTooLarge && largeShuffle_.empty() && holder != nullptr &&
        stageNamed(holder->op).flow.order == Order::Shuffles) {
      largeShuffle_ = holder->name;
      return readPage(true, abandoned);
    }
    page.preview.canStep = false;
    // What is too large for a preview may well fit in a run.
    page.preview.isFailure = !isStopped() && !isTooLarge;
    page.preview.note = isStopped() ? "The next element was too long in coming, so the preview gave up."
                        : isTooLarge
                            ? toQString(fmt::format("Too large for a preview: {}.", Diagnostic::of(error).describe()))
                            : toQString(error.describe());
    if (page.preview.isFailure) {
      page.error = error;
    }
  }
  if (!largeShuffle_.empty() && page.preview.note.isEmpty()) {
    page.preview.note = toQString(fmt::format(
        "“{}” is too large for a preview. Shuffles hold {} elements here, so a run gives other elements first.",
        largeShuffle_, previewShuffle));
  }
  for (const std::vector<Tensor>& tensors : std::exchange(values_, {})) {
    page.preview.summaries.push_back(summarizeValues(tensors, abandoned));
  }
  const std::lock_guard lock(progressMutex_);
  progress_ = {};
  return page;
}

bool ElementReader::skipToFailure(Page& page) {
  try {
    while (iterator_->next(element_)) {
    }
  } catch (const Error& error) {
    if (error.origin.file != nullptr) {
      if (const std::string source = sourceRecordText(log_->environment(), error.origin, stop_.get_token());
          !source.empty()) {
        publish(page,
                {.index = QString::number(iterator_->position() - 1) + " · in the file", .values = {toQString(source)}},
                error.origin);
      }
    }
    addFailure(page, error);
    page.preview.note = "This is the first that fails.";
    return true;
  }
  iterator_->initialize();
  return false;
}

void ElementReader::addFailure(Page& page, const Error& error) {
  bool hasEnded = error.code == ErrorCode::Cancelled;
  iterator_->withRun([&](const Run& run) { hasEnded = hasEnded || run.isStopped(); });
  if (hasEnded) {
    throw Error(error);
  }
  page.error = page.error.value_or(error);
  publish(page,
          {.index = QString::number(iterator_->position() - 1),
           .error = toQString(errorCodeName(error.code)) + ": " + toQString(error.message)},
          error.origin);
}

bool ElementReader::readOne(Page& page) {
  try {
    if (!nextRow_ && !iterator_->next(element_)) {
      page.preview.note = iterator_->position() == 0 ? "This stage gives no elements." : "There are no more.";
      page.preview.canStep = false;
      return false;
    }
  } catch (const Error& error) {
    addFailure(page, error);
    return true;
  }
  const std::int64_t rows = batchRowCount();
  if (rows == 0) {
    addSample(page, std::nullopt);
    nextRow_.reset();
    return true;
  }
  // A batch is divided between pages only if it is larger than one.
  std::int64_t row = nextRow_.value_or(0);
  if (const std::int64_t shown = std::ssize(page.preview.samples); shown == 0 || shown + rows <= samplesPerPage) {
    for (; row < rows && std::ssize(page.preview.samples) < samplesPerPage; ++row) {
      addSample(page, row);
    }
  }
  nextRow_ = row < rows ? std::optional(row) : std::nullopt;
  return !nextRow_;
}

/// 0 if the element does not look like a batch: nothing marks one but its shapes, its origins and the stages before.
std::int64_t ElementReader::batchRowCount() const {
  std::int64_t rows = 0;
  for (std::size_t leaf = 0; leaf < element_.components.size(); ++leaf) {
    const auto count = ElementPart{element_.components[leaf], stage_->dataset->spec().leaves[leaf]}.rowCount();
    if (!count || (leaf > 0 && *count != rows)) {
      return 0;
    }
    rows = *count;
  }
  if (rows == 0) {
    return 0;
  }
  const Tensor& first = element_.components.front();
  const bool hasRowOrigins = element_.rowOrigins && std::ssize(*element_.rowOrigins) == rows;
  return hasRowOrigins || givesBatches(*stage_->dataset) || (first.rank() == 4 && looksLikePixels(first.row(0))) ? rows
                                                                                                                 : 0;
}

void ElementReader::addSample(Page& page, std::optional<std::int64_t> row) {
  const ElementSpec& spec = stage_->dataset->spec();
  ElementSample sample{.index = QString::number(iterator_->position() - 1) +
                                (row ? QString(" · row %1").arg(*row) : QString())};
  QStringList others;
  for (int leaf = 0; leaf < std::ssize(spec.leaves); ++leaf) {
    const ElementPart part{element_.components[leaf], spec.leaves[leaf], row};
    iterator_->withRun([&](Run& run) { sample.values << toQString(part.text(run)); });
    const Tensor& values = values_[leaf].emplace_back(part.values());
    const bool isDense = part.leaf.isPlainTensor();
    if (const QImage image = isDense && sample.images.size() < picturesPerSample ? thumbnailOf(values) : QImage();
        !image.isNull()) {
      sample.images << image;
      sample.waveform.clear();
      continue;
    }
    if (!sample.hasPicture() && (isDense || (row && part.leaf.raggedRank == 1))) {
      sample.waveform = waveformOf(values);
      if (sample.hasPicture()) {
        continue;
      }
    }
    others << (spec.structure.kind == Structure::Kind::Dict ? page.preview.leafNames[leaf] + ' ' : QString()) +
                  sample.values.back();
  }
  sample.caption = others.join(", ");
  publish(page, std::move(sample), row ? element_.originOfRow(*row) : element_.origin);
}

void ElementReader::publish(Page& page, ElementSample sample, const Origin& origin) {
  sample.fullOrigin = toQString(origin.toString());
  sample.origin = sample.fullOrigin.section('/', -1);
  std::vector<ElementSample>& samples = page.preview.samples;
  samples.push_back(std::move(sample));
  const QString first = samples.front().index.section(' ', 0, 0);
  const QString last = samples.back().index.section(' ', 0, 0);
  const bool areRows = samples.back().index != last;
  page.preview.extent = first == last ? (areRows ? "Batch " : "Element ") + first
                                      : (areRows ? "Batches " : "Elements ") + first + " to " + last;
  const std::lock_guard lock(progressMutex_);
  progress_ = page.preview;
}

} // namespace millrace

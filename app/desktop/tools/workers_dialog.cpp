#include "app/desktop/tools/workers_dialog.h"

#include "engine/core/text.h"
#include "engine/profile/worker_simulation.h"
#include "widgets/data/workers_view.h"
#include <QBoxLayout>
#include <QComboBox>
#include <QShowEvent>
#include <QSpinBox>

namespace millrace {

namespace {

struct SharedWorkersReport {
  std::mutex mutex;
  WorkersReport report;
};

} // namespace

WorkersDialog::WorkersDialog(OpenDocument& document, QWidget* parent)
    : JobDialog("Workers", parent), document_(&document), workers_(new QSpinBox), policy_(new QComboBox),
      step_(new QDoubleSpinBox), view_(new WorkersView) {
  resize(1000, 640);
  setStoppedText("The counts below are those reached so far.");
  workers_->setObjectName("workerCount");
  workers_->setAccessibleName("Workers");
  policy_->setAccessibleName("Policy");
  step_->setAccessibleName("Training step");
  workers_->setRange(1, 1024);
  workers_->setValue(2);
  workers_->setButtonSymbols(QAbstractSpinBox::NoButtons);
  workers_->setKeyboardTracking(false);
  workers_->setFixedWidth(70);
  policy_->setObjectName("shardPolicy");
  for (const ShardPolicy policy :
       {proto::DistributeOptions::AUTO, proto::DistributeOptions::FILE, proto::DistributeOptions::DATA,
        proto::DistributeOptions::HINT, proto::DistributeOptions::OFF}) {
    policy_->addItem(toQString(proto::DistributeOptions::AutoShardPolicy_Name(policy)), static_cast<int>(policy));
  }
  policy_->setFixedWidth(100);
  auto* controls = new QHBoxLayout;
  controls->setContentsMargins(16, 2, 14, 0);
  controls->addWidget(plainLabel("Workers", "muted"));
  controls->addWidget(workers_);
  controls->addSpacing(10);
  controls->addWidget(plainLabel("Policy", "muted"));
  controls->addWidget(policy_);
  policy_->setToolTip("The document’s auto_shard_policy option");
  controls->addWidget(makeButton("analyse", "Count again", [this] { analyse(); }));
  controls->addStretch();
  step_->setRange(0, 60'000);
  step_->setDecimals(1);
  step_->setSuffix(" ms");
  step_->setButtonSymbols(QAbstractSpinBox::NoButtons);
  controls->addWidget(plainLabel("Training step", "muted"));
  controls->addWidget(step_);
  controls->addWidget(makeButton("simulate", "Simulate steps", [this] { simulate(); }));
  auto* body = new QVBoxLayout;
  body->addLayout(controls);
  body->addWidget(view_, 1);
  setBody(body);
  workers_->setFocus();
  connect(workers_, &QSpinBox::valueChanged, this, &WorkersDialog::analyse);
  connect(policy_, &QComboBox::activated, this, [this] {
    document_->edit("Set the auto-shard policy", [this](Document& edited) {
      edited.mutable_options()->mutable_distribute_options()->set_auto_shard_policy(
          static_cast<ShardPolicy>(policy_->currentData().toInt()));
    });
  });
  connect(&document, &OpenDocument::pipelineChanged, this, &WorkersDialog::analyse);
}

void WorkersDialog::showEvent(QShowEvent* event) {
  JobDialog::showEvent(event);
  if (!event->spontaneous()) {
    analyse();
  }
}

void WorkersDialog::analyse() {
  if (!isVisible()) {
    return;
  }
  policy_->setCurrentIndex(
      policy_->findData(static_cast<int>(document_->document().options().distribute_options().auto_shard_policy())));
  const auto shared = std::make_shared<SharedWorkersReport>();
  startJob(
      [this, shared, workers = workers_->value(), document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const WorkersReport report =
            analyseWorkers(planDocument(document, environment, stop), environment, {.workers = workers, .stop = stop},
                           [&](const WorkersReport& soFar) {
                             const std::scoped_lock lock(shared->mutex);
                             shared->report = soFar;
                           });
        return [this, report] { showVerdict(report); };
      },
      [this, shared] {
        const WorkersReport report = [&] {
          const std::scoped_lock lock(shared->mutex);
          return shared->report;
        }();
        const auto done = std::ranges::count(report.workers, true, &WorkerShare::isComplete);
        view_->setReport(report);
        tell(BannerMessage::Tone::Busy,
             done == workers_->value()
                 ? "Comparing with the unsharded pipeline…"
                 : QString("Reading as each worker: %1 of %2 done…").arg(done).arg(workers_->value()),
             report.workers.empty() ? "" : toQString(report.describePlaces()));
      },
      "The pipeline cannot be sharded");
}

void WorkersDialog::simulate() {
  startJob(
      [this, request = SimulationRequest{workers_->value(), step_->value() / 1000}, document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const std::vector<SimulatedWorker> workers =
            simulateWorkers(planDocument(document, environment, stop), environment,
                            {request.workers, request.stepSeconds, request.seconds, stop});
        constexpr std::size_t shownWorkers = 8;
        std::vector<std::string> lines;
        for (std::size_t i = 0; i < std::min(workers.size(), shownWorkers); ++i) {
          lines.push_back(fmt::format("Worker {}: {} steps, waiting {} for input and {} for the others.", i,
                                      workers[i].steps, formatDuration(workers[i].inputWaitSeconds),
                                      formatDuration(workers[i].peerWaitSeconds)));
        }
        return [this, headline = describeStraggler(workers), lines] {
          tell(BannerMessage::Tone::Neutral, toQString(headline), toQString(joined(lines, " ")));
        };
      },
      [this] { tell(BannerMessage::Tone::Busy, "Running all workers at once, for up to 10 s…"); },
      "The workers cannot run");
}

void WorkersDialog::showVerdict(const WorkersReport& report) {
  using Tone = BannerMessage::Tone;
  view_->setReport(report);
  const bool fails = std::ranges::any_of(report.workers, [](const WorkerShare& share) { return !share.error.empty(); });
  const QString places = toQString(report.describePlaces());
  if (report.coverage) {
    tell(report.coverage->isExact() ? Tone::Good : Tone::Hot, toQString(report.describeCoverage()), places);
  } else {
    tell(fails ? Tone::Failure : Tone::Neutral, fails ? "A worker fails" : "The coverage is not known",
         toQString(report.describeCoverage()) + ' ' + places);
  }
}

} // namespace millrace

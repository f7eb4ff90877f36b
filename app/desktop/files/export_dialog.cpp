#include "app/desktop/files/export_dialog.h"

#include "engine/core/text.h"
#include "engine/export/csv_faults.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/report/verdict_banner.h"
#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QTabBar>

namespace millrace {

namespace {

bool isExampleJob(const ExportedFile& file) { return file.name.ends_with("_job.py"); }

QString purposeOfExportedFile(const std::string& name) {
  static const std::map<std::string, QString> purposes = {
      {"pipeline.py", "The pipeline, its Options and its RunOptions as Python."},
      {"options.pb", "The tensorflow.data.Options message of TensorFlow 2, shown here in hexadecimal."},
      {"options.pbtxt", "The tensorflow.data.Options message of TensorFlow 2, as text."},
      {"run_options.pb", "For tf.compat.v1.RunOptions.FromString, shown here in hexadecimal."},
      {"run_options.pbtxt", "The tensorflow.RunOptions message, as text."},
      {"data_service.py", "Starts the dispatcher and the workers of the tf.data service."},
      {"multi_worker.py", "Gives each worker of a MultiWorkerMirroredStrategy its part of the pipeline."},
      {"keras_job.py", "How a Keras job uses the files."},
      {"session_job.py", "How a Session.run job uses the files."}};
  return purposes.at(name);
}

QString previewOfExportedFile(const ExportedFile& file) {
  if (!file.name.ends_with(".pb")) {
    return toQString(file.content);
  }
  return file.content.empty() ? "# Nothing is set, so the file is empty."
                              : QString::fromLatin1(QByteArray::fromStdString(file.content).toHex(' '));
}

} // namespace

ExportDialog::ExportDialog(OpenDocument& document, QWidget* parent)
    : QDialog(parent), document_(&document), banner_(new VerdictBanner), target_(new QComboBox),
      distribution_(new QComboBox), jobs_(new QCheckBox("Write the two example jobs too")), tabs_(new QTabBar),
      purpose_(plainLabel({}, "muted")), code_(new CodeEditor("exportPreview")), notes_(new QPlainTextEdit),
      export_(new QPushButton("Export to a folder…")) {
  setWindowTitle("Export – Millrace");
  resize(1040, 720);
  banner_->setObjectName("exportBanner");
  tabs_->setObjectName("exportedFiles");
  tabs_->setAccessibleName("Files");
  tabs_->setExpanding(false);
  code_->setAccessibleName("The chosen file");
  code_->setReadOnly(true);
  code_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  notes_->setObjectName("exportNotes");
  notes_->setAccessibleName("Notes");
  notes_->setReadOnly(true);
  notes_->setFixedHeight(96);
  notes_->hide();
  jobs_->setObjectName("exportJobs");
  export_->setObjectName("exportFiles");
  export_->setDefault(true);
  auto* cancel = new QPushButton("Cancel");
  cancel->setAutoDefault(false);

  auto* buttons = new QHBoxLayout;
  buttons->addWidget(jobs_);
  buttons->addStretch();
  buttons->addWidget(cancel);
  buttons->addWidget(export_);
  auto* body = new QVBoxLayout;
  body->setContentsMargins(14, 0, 14, 12);
  body->addLayout(makeChoices());
  body->addWidget(notes_);
  body->addWidget(tabs_);
  body->addWidget(purpose_);
  body->addWidget(code_, 1);
  body->addLayout(buttons);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(10);
  layout->addWidget(banner_);
  layout->addLayout(body, 1);

  connect(export_, &QPushButton::clicked, this, &QDialog::accept);
  connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
  connect(tabs_, &QTabBar::currentChanged, this, &ExportDialog::showChosenFile);
  connect(jobs_, &QCheckBox::toggled, this, &ExportDialog::refresh);
  connect(&document, &OpenDocument::changed, this, &ExportDialog::refresh);
}

QLayout* ExportDialog::makeChoices() {
  target_->setObjectName("exportTarget");
  target_->addItems({"TensorFlow 2.19", "TensorFlow 1.15", "TensorFlow 2, fed by Millrace"});
  distribution_->setObjectName("exportDistribution");
  distribution_->addItems({"One machine", "MultiWorkerMirroredStrategy"});
  auto* choices = new QHBoxLayout;
  for (const auto& [title, box] : {std::pair("Target", target_), std::pair("Training on", distribution_)}) {
    box->setAccessibleName(title);
    box->setMinimumWidth(box->sizeHint().width() + 16);
    choices->addWidget(plainLabel(title, "muted"));
    choices->addWidget(box);
    choices->addSpacing(10);
    connect(box, &QComboBox::currentIndexChanged, this, &ExportDialog::refresh);
  }
  choices->addStretch();
  choices->addWidget(plainLabel("A tf.data service stage adds its launch script.", "hint"));
  return choices;
}

ExportSettings ExportDialog::settings() const {
  return {.target = target_->currentIndex() == 1 ? ExportTarget::Version1 : ExportTarget::Version2,
          .isMultiWorker = distribution_->currentIndex() == 1,
          .usesService = true,
          .hasJobs = jobs_->isChecked(),
          .usesEngine = target_->currentIndex() == 2};
}

void ExportDialog::showEvent(QShowEvent* event) {
  QDialog::showEvent(event);
  refresh();
  export_->setFocus();
}

void ExportDialog::refresh() {
  if (!isVisible()) {
    return;
  }
  banner_->setMessage({BannerMessage::Tone::Busy, "Preparing the files…"});
  export_->setEnabled(true);
  ExportSettings shown = settings();
  shown.hasJobs = true;
  job_.start(
      [this, shown, document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const Plan plan = planDocument(document, environment, stop);
        requireSoundCsvFiles(plan, base, stop);
        Export made = makeExport(document, plan, base, base, shown);
        if (plan.outputProblem) {
          made.notes.insert(made.notes.begin(),
                            "the export is unchecked from this stage on: " + plan.outputProblem->describe());
        }
        return [this, made] { showExport(made); };
      },
      [this](const Error& error) { showFailure(error); });
}

void ExportDialog::showExport(const Export& made) {
  const QString chosen = tabs_->tabText(tabs_->currentIndex());
  files_ = made.files;
  {
    const QSignalBlocker quiet(tabs_);
    while (tabs_->count() > 0) {
      tabs_->removeTab(0);
    }
    for (const ExportedFile& file : files_) {
      const int tab = tabs_->addTab(toQString(file.name));
      if (tabs_->tabText(tab) == chosen) {
        tabs_->setCurrentIndex(tab);
      }
    }
  }
  showChosenFile();
  notes_->setPlainText(toQString("• " + joined(made.notes, "\n• ")));
  notes_->setVisible(!made.notes.empty());
  const QString files =
      counted(std::ssize(files_) - (jobs_->isChecked() ? 0 : std::ranges::count_if(files_, isExampleJob)), "file") +
      " for " + target_->currentText();
  if (made.notes.empty()) {
    banner_->setMessage({BannerMessage::Tone::Good, files,
                         QString("Every stage and setting is exported.") +
                             (settings().usesEngine ? " The job needs the millrace package." : "")});
  } else {
    banner_->setMessage({BannerMessage::Tone::Hot, files + ", with " + counted(std::ssize(made.notes), "note"),
                         "Read the notes below before you train with these files."});
  }
}

void ExportDialog::showFailure(const Error& error) {
  showExport({});
  export_->setEnabled(false);
  banner_->setMessage({BannerMessage::Tone::Failure, "Cannot export the pipeline", toQString(error.describe())});
}

void ExportDialog::showChosenFile() {
  const int tab = tabs_->currentIndex();
  purpose_->setText(tab < 0 ? "" : purposeOfExportedFile(files_[tab].name));
  code_->setCode(tab < 0 ? "" : previewOfExportedFile(files_[tab]));
}

} // namespace millrace

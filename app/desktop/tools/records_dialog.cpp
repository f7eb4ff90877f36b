#include "app/desktop/tools/records_dialog.h"

#include "engine/core/text.h"
#include "engine/options/record_options.h"
#include "engine/records/stage_records.h"
#include "widgets/common/dialogs.h"

#include "widgets/common/plain_table.h"
#include "widgets/data/compression_view.h"
#include "widgets/data/record_options_form.h"
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>

#include <QLineEdit>
#include <QSpinBox>
#include <QTabWidget>

namespace millrace {

namespace {

QWidget* actionPage(const QString& help, QPushButton* button, QWidget* result) {
  auto* page = new QWidget;
  auto* grid = new QGridLayout(page);
  grid->setContentsMargins(0, 4, 0, 0);
  grid->addWidget(wrappedLabel(help, "hint"), 0, 0);
  grid->addWidget(button, 0, 1);
  grid->addWidget(result, 1, 0, 1, 2);
  grid->setColumnStretch(0, 1);
  grid->setRowStretch(1, 1);
  return page;
}

QSpinBox* countField(const QString& name, int least, int most) {
  auto* field = new QSpinBox;
  field->setObjectName(name);
  field->setRange(least, most);
  field->setButtonSymbols(QAbstractSpinBox::NoButtons);
  field->setFixedWidth(110);
  return field;
}

} // namespace

RecordsDialog::RecordsDialog(OpenDocument& document, QWidget* parent)
    : JobDialog("TFRecord files", parent), document_(&document), input_(new QLineEdit), output_(new QLineEdit),
      shards_(countField("shards", 1, 1000)), limit_(countField("recordLimit", 0, std::numeric_limits<int>::max())),
      stage_(new QComboBox), features_(plainTable("featuresTable", {"Feature", "Type", "Length"})),
      trials_(new CompressionView), form_(new RecordOptionsForm) {
  resize(1180, 730);
  setStoppedText("No file was changed or left half written.");
  tell(BannerMessage::Tone::Neutral, "TFRecord files",
       "Look inside a file, compare compression settings on it, convert it, or write a stage’s elements.");
  input_->setObjectName("recordInput");
  input_->setAccessibleName("File");
  input_->setPlaceholderText("A TFRecord file of any compression, a folder of them, or a pattern such as train-*");
  features_->setColumnWidth(0, 260);
  auto* tabs = new QTabWidget;
  tabs->addTab(actionPage("Verifies every checksum, lists every damaged record, and infers the features of Examples.",
                          makeButton("inspect", "Inspect", guarded(&RecordsDialog::inspect)), makeScanResults()),
               "Inspect");
  tabs->addTab(actionPage("Tries the usual settings, and your options, on the file’s first 32 MiB of records.",
                          makeButton("compare", "Compare", guarded(&RecordsDialog::compare)), trials_),
               "Compare compression");
  tabs->addTab(makeWritePage(), "Convert or write");
  auto* source = new QFormLayout;
  source->addRow(plainLabel("File", "muted"), pathRow(input_, false));
  auto* left = new QVBoxLayout;
  left->setContentsMargins(14, 4, 0, 0);
  left->addLayout(source);
  left->addWidget(tabs, 1);
  auto* body = new QHBoxLayout;
  body->addLayout(left, 1);
  body->addWidget(form_);
  setBody(body);
  input_->setFocus();
  connect(input_, &QLineEdit::returnPressed, this, guarded(&RecordsDialog::inspect));
  connect(form_, &RecordOptionsForm::edited, this, [this] {
    const proto::TFRecordOptions options = form_->options();
    if (std::exchange(shownOptions_, options.SerializeAsString()) != options.SerializeAsString()) {
      document_->edit("Edit TFRecordOptions", [&](Document& edited) { *edited.mutable_record_options() = options; });
    }
  });
  connect(&document, &OpenDocument::changed, this, &RecordsDialog::showDocument);
  showDocument();
}

QWidget* RecordsDialog::makeScanResults() {
  damage_ = plainTable("damageTable", {"File", "Record", "At byte", "Skipped", "Fault"});
  damage_->setAccessibleName("Damaged records");
  damagePanel_ = actionPage("Salvaging writes the good records of each damaged file to a new file in a folder of your "
                            "choice. The originals stay as they are.",
                            makeButton("salvage", "Salvage…", guarded(&RecordsDialog::salvage)), damage_);
  auto* results = new QWidget;
  auto* layout = new QVBoxLayout(results);
  layout->setContentsMargins({});
  layout->addWidget(features_, 2);
  layout->addWidget(damagePanel_, 3);
  damagePanel_->hide();
  return results;
}

QWidget* RecordsDialog::makeWritePage() {
  output_->setObjectName("recordOutput");
  output_->setAccessibleName("Output");
  output_->setPlaceholderText("The file to write, or the start of the shards’ names");
  stage_->setObjectName("recordStage");
  limit_->setSpecialValueText("all");
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  form->setContentsMargins(0, 8, 0, 0);
  form->setVerticalSpacing(9);
  const auto addAction = [&](const QString& heading, const QString& help) {
    QLabel* title = plainLabel(heading, "heading");
    title->setContentsMargins(0, 16, 0, 0);
    form->addRow(title);
    form->addRow(wrappedLabel(help, "hint"));
  };
  const auto addButton = [&](QPushButton* button) {
    button->setFixedWidth(110);
    form->addRow("", button);
  };
  form->addRow("Output", pathRow(output_, true));
  form->addRow("Shards", shards_);
  form->addRow(
      wrappedLabel("Records are dealt out to the shards in turn. No file appears until all are complete.", "hint"));
  addAction("Convert the file", "Copies the records of the file above, or of all that match a pattern such as train-*, "
                                "with the options on the right.");
  addButton(makeButton("convert", "Convert", guarded(&RecordsDialog::convert)));
  addAction("Write a stage’s elements", "An element that is one string is written as it is. Any other becomes a "
                                        "tf.train.Example, with a feature for each tensor.");
  form->addRow("Stage", stage_);
  form->addRow("Elements", limit_);
  addButton(makeButton("writeStage", "Write", guarded(&RecordsDialog::writeStage)));
  return page;
}

QLayout* RecordsDialog::pathRow(QLineEdit* field, bool isOutput) {
  auto* row = new QHBoxLayout;
  row->setSpacing(8);
  row->addWidget(field, 1);
  row->addWidget(makeButton(isOutput ? "browseOutput" : "browseInput", "Browse…", [this, field, isOutput] {
    const QString start = toQString(document_->source().baseDirectory.string());
    const QString path = isOutput ? QFileDialog::getSaveFileName(this, "Write records to", start, {}, nullptr,
                                                                 QFileDialog::DontConfirmOverwrite)
                                  : QFileDialog::getOpenFileName(this, "Choose a TFRecord file", start);
    if (!path.isEmpty()) {
      field->setText(path);
      if (!isOutput) {
        inspect();
      }
    }
  }));
  return row;
}

void RecordsDialog::showDocument() {
  const Document& document = document_->document();
  if (const std::string stored = document.record_options().SerializeAsString();
      std::exchange(shownOptions_, stored) != stored) {
    form_->setOptions(document.record_options());
  }
  const QVariant chosen = stage_->currentData();
  stage_->clear();
  for (const proto::Stage* stage : stagesInOrder(document)) {
    stage_->addItem(toQString(stage->name()), toQString(stage->id()));
  }
  stage_->setCurrentIndex(stage_->findData(stage_->findData(chosen) >= 0 ? chosen : toQString(document.output())));
}

std::string RecordsDialog::pathIn(const QLineEdit& field) const {
  if (field.text().isEmpty()) {
    invalid("choose {} first", &field == input_ ? "a file" : "an output");
  }
  return Environment(document_->source().baseDirectory).resolve(field.text().toStdString());
}

std::function<void()> RecordsDialog::guarded(void (RecordsDialog::*action)()) {
  return [this, action] {
    try {
      (this->*action)();
    } catch (const Error& error) {
      tell(BannerMessage::Tone::Failure, "Cannot start", toQString(error.message));
    }
  };
}

void RecordsDialog::startRecordJob(const QString& doing, const QString& failureHeadline, RecordWork work) {
  const auto count = std::make_shared<std::atomic<std::int64_t>>(0);
  startJob(
      [count, work = std::move(work)](const std::stop_token& stop) {
        return work({stop, [count](std::int64_t records) { *count = records; }});
      },
      [this, count, doing] { tell(BannerMessage::Tone::Busy, doing, counted(*count, "record") + " so far"); },
      failureHeadline);
}

void RecordsDialog::inspect() {
  features_->setRowCount(0);
  damagePanel_->hide();
  startRecordJob("Inspecting…", "Cannot read the file",
                 [this, place = pathIn(*input_)](const RecordProgress& progress) {
                   return [this, scan = scanRecords(recordFilesAt({place}), progress)] { showScan(scan); };
                 });
}

void RecordsDialog::showScan(RecordScan scan) {
  constexpr int mostRows = 5000;
  scan_ = std::move(scan);
  features_->setRowCount(static_cast<int>(scan_.total.features.size()));
  for (int row = 0; const auto& [name, feature] : scan_.total.features) {
    setCell(*features_, row, 0, toQString(name));
    setCell(*features_, row, 1, toQString(featureTypeNames(feature)));
    setCell(*features_, row++, 2, toQString(describeFeatureLengths(feature, scan_.total)));
  }
  damage_->setRowCount(0);
  qint64 emptyFiles = 0;
  for (const ScannedFile& file : scan_.files) {
    emptyFiles += file.records == 0 && file.damage.empty() ? 1 : 0;
    for (std::size_t i = 0; i < file.damage.size() && damage_->rowCount() < mostRows; ++i) {
      const RecordDamage& place = file.damage[i];
      const int row = damage_->rowCount();
      damage_->insertRow(row);
      setCell(*damage_, row, 0, toQString(file.path).section('/', -1)).setToolTip(plainToolTip(toQString(file.path)));
      if (place.record) {
        setCell(*damage_, row, 1, QString::number(*place.record));
        setCell(*damage_, row, 2, QString::number(place.offset));
        setCell(*damage_, row, 3, toQString(formatBytes(static_cast<double>(place.skippedBytes))));
      }
      setCell(*damage_, row, 4, toQString(place.cause));
    }
  }
  for (int column = 0; column + 1 < damage_->columnCount(); ++column) {
    damage_->resizeColumnToContents(column);
  }
  damagePanel_->setVisible(scan_.isDamaged());
  QString notes = emptyFiles > 0 ? " No records are in " + counted(emptyFiles, "file") + '.' : QString();
  if (scan_.isDamaged()) {
    notes +=
        damage_->rowCount() == mostRows ? " The table holds the first " + counted(mostRows, "fault") + '.' : QString();
    tell(BannerMessage::Tone::Failure, toQString(describeScanDamage(scan_)),
         "What is good: " + toQString(describeScan(scan_)) + '.' + notes);
  } else {
    notes += scan_.total.features.empty() ? " No Example features were found." : "";
    tell(BannerMessage::Tone::Good, toQString(describeScan(scan_)), "Every checksum is right." + notes);
  }
}

void RecordsDialog::salvage() {
  const QString folder = QFileDialog::getExistingDirectory(this, "Choose a folder for the salvaged files",
                                                           toQString(document_->source().baseDirectory.string()));
  if (folder.isEmpty()) {
    return;
  }
  startRecordJob("Salvaging…", "Cannot salvage", [this, folder, found = scan_](const RecordProgress& progress) {
    RecordScan scan = found;
    salvageRecords(scan, toPath(folder), progress);
    qint64 files = 0;
    qint64 records = 0;
    for (const ScannedFile& file : scan.files) {
      files += file.salvagedTo.empty() ? 0 : 1;
      records += file.salvagedTo.empty() ? 0 : file.records;
    }
    return [this, folder, files, records] {
      tell(files > 0 ? BannerMessage::Tone::Good : BannerMessage::Tone::Neutral,
           "Salvaged " + counted(records, "record") + " into " + counted(files, "file"),
           files > 0 ? "They are in " + folder + ", under the damaged files’ names."
                     : "The damaged files hold no good record.");
    };
  });
}

void RecordsDialog::compare() {
  trials_->setTrials({});
  startRecordJob(
      "Trying each setting…", "Cannot compare",
      [this, path = pathIn(*input_), options = recordOptionsFrom(form_->options())](const RecordProgress& progress) {
        return [this, result = compareCompression(recordFilesAt({path}).front(), options, progress)] {
          trials_->setTrials(result.trials);
          tell(BannerMessage::Tone::Good,
               (result.isSample ? "Compared on the first " : "Compared on all ") + counted(result.records, "record"),
               "Speeds are of uncompressed bytes, on one thread of this engine, with the file in memory. On a slow "
               "disk or network the smaller file may read faster.");
        };
      });
}

void RecordsDialog::convert() {
  startWriting([pattern = pathIn(*input_)](const RecordTarget& target, const RecordProgress& progress) {
    return convertRecords(recordFilesAt({pattern}), target, progress);
  });
}

void RecordsDialog::writeStage() {
  startWriting([document = document_->document(), base = document_->source().baseDirectory,
                id = stage_->currentData().toString().toStdString(),
                limit = limit_->value()](const RecordTarget& target, const RecordProgress& progress) {
    Environment environment(base);
    return writeStageRecords(planDocument(document, environment, progress.stop), environment, id,
                             limit > 0 ? std::optional<std::int64_t>(limit) : std::nullopt, target, progress);
  });
}

void RecordsDialog::startWriting(WritingWork work) {
  const RecordTarget target{pathIn(*output_), shards_->value(), recordOptionsFrom(form_->options())};
  const std::vector<std::string> names = target.fileNames();
  const auto taken =
      std::ranges::find_if(names, [](const std::string& name) { return QFileInfo::exists(toQString(name)); });
  if (taken != names.end() && askUser(this, "Replace what is there?", toQString(*taken) + " already exists.",
                                      {QMessageBox::Cancel, QMessageBox::Yes}) != QMessageBox::Yes) {
    return;
  }
  startRecordJob(
      "Writing…", "Nothing was written", [this, target, work = std::move(work)](const RecordProgress& progress) {
        return [this, written = work(target, progress)] {
          tell(BannerMessage::Tone::Good,
               "Wrote " + counted(written.records, "record") + " to " + counted(std::ssize(written.files), "file"),
               toQString(written.files.front()) + (written.files.size() > 1 ? " and the following" : ""));
        };
      });
}

} // namespace millrace

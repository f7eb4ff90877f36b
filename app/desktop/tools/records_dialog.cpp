#include "app/desktop/tools/records_dialog.h"

#include "widgets/common/dialogs.h"
#include "widgets/common/plain_table.h"
#include "widgets/data/record_options_form.h"
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QTabWidget>

namespace millrace {

RecordsDialog::RecordsDialog(OpenDocument& document, QWidget* parent)
    : JobDialog("TFRecord files", parent), document_(&document), input_(new QLineEdit), form_(new RecordOptionsForm) {
  resize(1180, 730);
  setStoppedText("No file was changed or left half written.");
  tell(BannerMessage::Tone::Neutral, "TFRecord files",
       "Look inside a file, compare compression settings on it, convert it, or write a stage’s elements.");
  input_->setObjectName("recordInput");
  input_->setAccessibleName("File");
  input_->setPlaceholderText("A TFRecord file of any compression, a folder of them, or a pattern such as train-*");
  auto* tabs = new QTabWidget;
  tabs->addTab(makeInspectPage(), "Inspect");
  tabs->addTab(makeComparePage(), "Compare compression");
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

} // namespace millrace

#include "app/desktop/tools/records_dialog.h"

#include "engine/options/record_options.h"
#include "engine/records/stage_records.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_table.h"
#include "widgets/data/record_options_form.h"
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>

namespace millrace {

namespace {

QSpinBox* countField(const QString& name, int least, int most) {
  auto* field = new QSpinBox;
  field->setObjectName(name);
  field->setRange(least, most);
  field->setButtonSymbols(QAbstractSpinBox::NoButtons);
  field->setFixedWidth(110);
  return field;
}

} // namespace

QWidget* RecordsDialog::makeWritePage() {
  output_ = new QLineEdit;
  shards_ = countField("shards", 1, 1000);
  limit_ = countField("recordLimit", 0, std::numeric_limits<int>::max());
  stage_ = new QComboBox;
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
  const std::vector<std::string> old = target.filesInTheWay();
  if (!old.empty() &&
      askUser(this, "Replace what is there?",
              toQString(old.front()) + (old.size() > 1
                                            ? " and " + counted(std::ssize(old) - 1, "more file") + " already exist."
                                            : " already exists."),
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

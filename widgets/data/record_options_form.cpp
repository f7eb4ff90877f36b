#include "widgets/data/record_options_form.h"

#include "engine/core/text.h"
#include "engine/options/record_options.h"
#include "widgets/common/plain_text.h"
#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>

namespace millrace {

RecordOptionsForm::RecordOptionsForm() : compression_(new QComboBox), problem_(wrappedLabel({}, "error")) {
  auto* body = new QWidget;
  auto* grid = new QGridLayout(body);
  grid->setContentsMargins(16, 12, 12, 8);
  grid->setVerticalSpacing(2);
  grid->addWidget(plainLabel("TFRecordOptions", "heading"), 0, 0, 1, 2);
  grid->addWidget(wrappedLabel("Used when writing here, saved in the document and exported.", "hint"), 1, 0, 1, 2);
  problem_->setObjectName("recordOptionsProblem");
  problem_->hide();
  grid->addWidget(problem_, 2, 0, 1, 2);
  const auto addField = [&](const std::string& name, QWidget* field) {
    const int row = grid->rowCount();
    field->setObjectName(toQString(name));
    field->setAccessibleName(titleOfIdentifier(name));
    field->setFixedWidth(130);
    grid->setRowMinimumHeight(row, 5);
    grid->addWidget(plainLabel(titleOfIdentifier(name)), row + 1, 0);
    grid->addWidget(field, row + 1, 1);
    grid->addWidget(wrappedLabel(toQString(recordOptionHelp(name)), "hint"), row + 2, 0, 1, 2);
  };
  compression_->addItem("unset");
  compression_->addItem("None", QString(""));
  for (const QString name : {"GZIP", "ZLIB"}) {
    compression_->addItem(name, name);
  }
  addField("compression_type", compression_);
  connect(compression_, &QComboBox::activated, this, &RecordOptionsForm::check);
  for (const std::string& name : numericRecordOptions()) {
    auto* field = numbers_[name] = new QLineEdit;
    field->setPlaceholderText("unset");
    addField(name, field);
    connect(field, &QLineEdit::editingFinished, this, &RecordOptionsForm::check);
  }
  grid->setRowStretch(grid->rowCount(), 1);
  setAccessibleName("TFRecordOptions");
  setWidget(body);
  setWidgetResizable(true);
  setFixedWidth(410);
}

void RecordOptionsForm::setOptions(const proto::TFRecordOptions& options) {
  compression_->setCurrentIndex(
      options.has_compression_type() ? std::max(1, compression_->findText(toQString(options.compression_type()))) : 0);
  for (const auto& [name, field] : numbers_) {
    const auto value = recordOptionValue(options, name);
    field->setText(value ? QString::number(*value) : "");
  }
  problem_->hide();
}

proto::TFRecordOptions RecordOptionsForm::options() const {
  proto::TFRecordOptions options;
  if (compression_->currentIndex() > 0) {
    options.set_compression_type(compression_->currentData().toString().toStdString());
  }
  for (const auto& [name, field] : numbers_) {
    const std::string text = field->text().trimmed().toStdString();
    if (!text.empty() && !parseInteger(text)) {
      invalid("{} must be a whole number, not {}", name, excerpt(text));
    }
    setRecordOption(options, name, parseInteger(text));
  }
  recordOptionsFrom(options);
  return options;
}

void RecordOptionsForm::check() {
  try {
    options();
  } catch (const Error& error) {
    problem_->setText("Not saved: " + toQString(error.message) + '.');
    problem_->show();
    return;
  }
  problem_->hide();
  emit edited();
}

} // namespace millrace

#include "widgets/inspector/conflict_dialog.h"

#include "widgets/common/plain_text.h"
#include <QButtonGroup>
#include <QDialogButtonBox>
#include <QGridLayout>
#include <QPushButton>
#include <QScrollArea>

namespace millrace {

ConflictDialog::ConflictDialog(const std::vector<OptionConflict>& conflicts, const QString& fileName, QWidget* parent)
    : QDialog(parent) {
  setWindowTitle("Merge");
  auto* rows = new QWidget;
  auto* grid = new QGridLayout(rows);
  grid->setContentsMargins(0, 6, 0, 6);
  grid->setHorizontalSpacing(24);
  grid->setVerticalSpacing(10);
  int row = 0;
  for (int column = 0; const char* title : {"SETTING", "IN THIS PIPELINE", "IN THE FILE"}) {
    grid->addWidget(plainLabel(title, "section"), row, column++);
  }
  for (const OptionConflict& conflict : conflicts) {
    const QString name = toQString(settingName(conflict.path));
    grid->addWidget(plainLabel(name), ++row, 0);
    auto* group = new QButtonGroup(this);
    const auto addChoice = [&](int column, const QString& verb, const std::string& value) {
      auto* button =
          new QRadioButton(fontMetrics().elidedText(toQString(value), Qt::ElideRight, 150).replace('&', "&&"));
      button->setObjectName(verb + ' ' + name);
      button->setAccessibleName(button->objectName());
      button->setToolTip(plainToolTip(toQString(value)));
      group->addButton(button);
      grid->addWidget(button, row, column);
      return button;
    };
    keepButtons_.emplace_back(conflict.path, addChoice(1, "Keep", conflict.earlier));
    addChoice(2, "Replace", conflict.later)->setChecked(true);
  }
  grid->setRowStretch(row + 1, 1);
  auto* scroller = new QScrollArea;
  scroller->setWidget(rows);
  scroller->setWidgetResizable(true);
  scroller->setMinimumSize(std::max(520, rows->sizeHint().width() + 16), std::min(420, rows->sizeHint().height() + 8));

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  buttons->button(QDialogButtonBox::Ok)->setText("Merge");
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(20, 18, 20, 16);
  layout->addWidget(wrappedLabel(
      fileName + " conflicts with this pipeline in " + counted(std::ssize(conflicts), "setting"), "heading"));
  layout->addWidget(
      wrappedLabel("Choose the value to keep for each. The file’s other settings are added as they are.", "muted"));
  layout->addWidget(scroller, 1);
  layout->addWidget(buttons);
}

std::vector<FieldPath> ConflictDialog::kept() const {
  std::vector<FieldPath> paths;
  for (const auto& [path, button] : keepButtons_) {
    if (button->isChecked()) {
      paths.push_back(path);
    }
  }
  return paths;
}

} // namespace millrace

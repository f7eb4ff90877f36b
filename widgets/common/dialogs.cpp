#include "widgets/common/dialogs.h"

#include "widgets/common/plain_text.h"
#include <QGridLayout>

namespace millrace {

namespace {

void fillMessageBox(QMessageBox& box, const QString& headline, const QString& detail) {
  box.setWindowTitle("Millrace");
  box.setTextFormat(Qt::PlainText);
  box.setText(headline);
  box.setInformativeText(detail);
  // Qt 6.4 applies the box's text format to the headline only.
  for (QLabel* label : box.findChildren<QLabel*>()) {
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  }
}

} // namespace

QMessageBox& showMessageBox(QWidget* parent, const QString& headline, const QString& detail) {
  auto* box = new QMessageBox(parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  fillMessageBox(*box, headline, detail);
  box->open();
  return *box;
}

QMessageBox::StandardButton askUser(QWidget* parent, const QString& question, const QString& detail,
                                    std::initializer_list<QMessageBox::StandardButton> choices) {
  QMessageBox box(parent);
  fillMessageBox(box, question, detail);
  box.setStandardButtons(choices);
  box.setDefaultButton(*choices.begin());
  box.setEscapeButton(QMessageBox::Cancel);
  return static_cast<QMessageBox::StandardButton>(box.exec());
}

bool mayReplace(QWidget* parent, const std::filesystem::path& path, OutputKind kind) {
  const std::string reason = reasonToSpare(path, kind);
  return reason.empty() || askUser(parent, "Replace " + toQString(path.filename().string()) + '?',
                                   toQString(path.string() + ' ' + reason + ". What it holds now will be lost."),
                                   {QMessageBox::Cancel, QMessageBox::Yes}) == QMessageBox::Yes;
}

} // namespace millrace

#include "app/desktop/workspace/trust.h"

#include "widgets/common/plain_text.h"
#include <QBoxLayout>
#include <QCryptographicHash>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSettings>

namespace millrace {

namespace {

QString trustKeyOf(const UnvettedCode& code) {
  return "trusted/" +
         QCryptographicHash::hash(QByteArray::fromStdString(code.content), QCryptographicHash::Sha256).toHex();
}

} // namespace

bool isTrusted(const UnvettedCode& code) { return code.isEmpty() || QSettings().contains(trustKeyOf(code)); }

void rememberTrust(const UnvettedCode& code) { QSettings().setValue(trustKeyOf(code), true); }

UnvettedCode commandAsCode(const Program& program) {
  const std::string folder = (program.directory / ".").lexically_normal().string();
  return {{{folder, "the document’s command", commandText(program.words)}}, folder + '\n' + commandText(program.words)};
}

bool askForTrust(QWidget* parent, const UnvettedCode& code, const char* ifRefused) {
  if (isTrusted(code)) {
    return true;
  }
  QDialog dialog(parent);
  dialog.setObjectName("trustQuestion");
  dialog.setWindowTitle("Let Python run this code?");
  dialog.resize(680, 380);
  auto* listing = new QPlainTextEdit;
  listing->setObjectName("unvettedCode");
  listing->setAccessibleName("The code in question");
  listing->setReadOnly(true);
  listing->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  std::string text;
  for (const UnvettedCode::Use& use : code.uses) {
    text += fmt::format("{}: {}\n    {}\n\n", use.place, use.name, use.line);
  }
  listing->setPlainText(toQString(text).trimmed());
  auto* buttons = new QDialogButtonBox;
  QPushButton* run = buttons->addButton("Trust and run", QDialogButtonBox::AcceptRole);
  run->setObjectName("trustAndRun");
  run->setAutoDefault(false);
  buttons->addButton("Do not run it", QDialogButtonBox::RejectRole)->setDefault(true);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  auto* layout = new QVBoxLayout(&dialog);
  layout->setContentsMargins(16, 14, 16, 14);
  layout->setSpacing(10);
  layout->addWidget(
      wrappedLabel("Millrace has not found this code harmless. In real Python it can do all that you can, "
                   "such as change or delete files."));
  layout->addWidget(listing, 1);
  layout->addWidget(wrappedLabel(QString(ifRefused) + " A yes holds until the code changes.", "muted"));
  layout->addWidget(buttons);
  if (dialog.exec() != QDialog::Accepted) {
    return false;
  }
  rememberTrust(code);
  return true;
}

} // namespace millrace

#include "app/desktop/tools/verify_dialog.h"

#include "app/desktop/tools/python_dialog.h"
#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "engine/core/text.h"
#include "engine/tensorflow/verify.h"
#include <QBoxLayout>
#include <QPushButton>
#include <QSpinBox>
#include <mutex>

namespace millrace {

namespace {

struct VerifyProgress {
  std::mutex mutex;
  std::string text = "Checking the pipeline…";
};

} // namespace

VerifyDialog::VerifyDialog(OpenDocument& document, QWidget* parent)
    : JobDialog("Verify in TensorFlow", parent), document_(&document), limit_(new QSpinBox),
      interpreter_(new ElidedLabel("muted")), findings_(wrappedLabel()),
      staleNote_(wrappedLabel("The pipeline has changed since. Verify it again.", "error")),
      trust_(makeButton("trustScript", "Run the script too…", [this] { askToRunScript(); })) {
  resize(760, 340);
  setStoppedText("TensorFlow was ended before the comparison was complete.");
  limit_->setObjectName("verifyLimit");
  limit_->setAccessibleName("Elements to compare");
  limit_->setRange(1, 1'000'000'000);
  limit_->setValue(static_cast<int>(VerifyRequest().limit));
  limit_->setButtonSymbols(QAbstractSpinBox::NoButtons);
  limit_->setFixedWidth(90);
  findings_->setObjectName("verifyFindings");
  findings_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* controls = new QHBoxLayout;
  controls->addWidget(plainLabel("Elements", "muted"));
  controls->addWidget(limit_);
  controls->addWidget(makeButton("verifyAgain", "Verify again", [this] { verify(); }));
  controls->addSpacing(10);
  controls->addWidget(makeButton("changeInterpreter", "Interpreter…", [this] {
    connect(&showPythonDialog(this), &QDialog::finished, this, [this, before = pythonSettings().program()] {
      if (pythonSettings().program() != before) {
        verify();
      }
    });
  }));
  controls->addWidget(interpreter_, 1);
  controls->addWidget(trust_);
  auto* body = new QVBoxLayout;
  body->setContentsMargins(16, 2, 14, 0);
  body->addWidget(staleNote_);
  body->addWidget(findings_);
  body->addStretch();
  body->addLayout(controls);
  setBody(body);
  connect(&document, &OpenDocument::pipelineChanged, staleNote_, &QWidget::show);
  connect(&document, &OpenDocument::replaced, this, &QDialog::reject);
}

std::optional<Script> VerifyDialog::uneditedScript() const {
  const DocumentSource& source = document_->source();
  if (source.scriptPath.empty() || source.scriptFingerprint != document_->fingerprint()) {
    return std::nullopt;
  }
  return Script{.text = source.scriptText, .fileName = std::filesystem::absolute(source.scriptPath).string()};
}

void VerifyDialog::askToRunScript() {
  if (const std::optional<Script> script = uneditedScript();
      !script || askForTrust(this, findUnvettedCode(*script, document_->source().baseDirectory),
                             "Without it, only the export is compared.")) {
    verify();
  }
}

void VerifyDialog::verify() {
  const auto progress = std::make_shared<VerifyProgress>();
  VerifyRequest request{pythonSettings(), limit_->value(), [progress](const std::string& text) {
                          const std::scoped_lock lock(progress->mutex);
                          progress->text = text;
                        }};
  request.script = uneditedScript();
  request.isScriptTrusted =
      request.script && isTrusted(findUnvettedCode(*request.script, document_->source().baseDirectory));
  request.python.isTrusted =
      askForTrust(this, findUnvettedCode(document_->document()), "Without it, the pipeline cannot be verified.");
  request.python.howToTrust =
      request.python.isTrusted ? "choose Run the script too to see it" : request.python.howToTrust;
  trust_->hide();
  interpreter_->setFullText(toQString(request.python.program()));
  findings_->clear();
  staleNote_->hide();
  startJob(
      [this, request, document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) mutable {
        request.python.stop = stop;
        return [this, report = verifyExport(document, base, request)] { showReport(report); };
      },
      [this, progress] {
        const std::scoped_lock lock(progress->mutex);
        tell(BannerMessage::Tone::Busy, toQString(progress->text),
             "The export runs in TensorFlow, beside the built-in engine.");
      },
      "The pipeline could not be verified");
}

void VerifyDialog::showReport(const Verification& report) {
  using Tone = BannerMessage::Tone;
  using Outcome = Verification::ScriptOutcome;
  const bool hasScript = report.script == Outcome::Agrees;
  trust_->setVisible(report.script == Outcome::NeedsTrust);
  QString detail = toQString(report.difference);
  tell(!report.agrees()                                                            ? Tone::Failure
       : report.comparedAllValues && (hasScript || report.script == Outcome::None) ? Tone::Good
                                                                                   : Tone::Neutral,
       toQString(report.headline()),
       detail.isEmpty()
           ? QString(hasScript ? "The script and the exported pipeline.py were compared with the built-in engine."
                               : "The exported pipeline.py was compared with the built-in engine.")
           : detail.replace(0, 1, detail.front().toUpper()) + '.');
  findings_->setText(toQString(joined(report.findings, "\n\n")));
  if (findDocumentStage(document_->document(), report.stageId) != nullptr) {
    document_->select({toQString(report.stageId)});
  }
}

} // namespace millrace

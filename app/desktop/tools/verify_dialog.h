#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/pipeline/plan.h"

class QSpinBox;

namespace millrace {

struct Verification;

/// Compares the open pipeline with its export in TensorFlow, and selects the first stage that differs.
class VerifyDialog : public JobDialog {
public:
  VerifyDialog(OpenDocument& document, QWidget* parent);
  void verify();

private:
  std::optional<Script> uneditedScript() const;
  void askToRunScript();
  void showReport(const Verification& report);

  OpenDocument* document_;
  QSpinBox* limit_;
  ElidedLabel* interpreter_;
  QLabel* findings_;
  QLabel* staleNote_;
  QWidget* trust_;
};

} // namespace millrace

#pragma once

#include "app/desktop/workspace/profile_controller.h"
#include <QDialog>

class QDoubleSpinBox;
class QLabel;
class QSpinBox;

namespace millrace {

class VerdictBanner;

/// Estimates, from the profile that is shown, the tf.data service workers that a training job needs.
class ServiceDialog : public QDialog {
public:
  ServiceDialog(const ProfileController& profiles, QWidget* parent);

protected:
  void showEvent(QShowEvent* event) override;

private:
  void estimate();

  const ProfileController* profiles_;
  VerdictBanner* banner_;
  QSpinBox* accelerators_;
  QDoubleSpinBox* step_;
  QSpinBox* cores_;
  QLabel* details_;
};

} // namespace millrace

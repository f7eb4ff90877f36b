#include "app/desktop/tools/service_dialog.h"

#include "engine/core/text.h"
#include "engine/profile/service_estimate.h"
#include "widgets/report/verdict_banner.h"
#include <QBoxLayout>
#include <QSpinBox>

namespace millrace {

ServiceDialog::ServiceDialog(const ProfileController& profiles, QWidget* parent)
    : QDialog(parent), profiles_(&profiles), banner_(new VerdictBanner), accelerators_(new QSpinBox),
      step_(new QDoubleSpinBox), cores_(new QSpinBox), details_(wrappedLabel()) {
  setWindowTitle("Service workers – Millrace");
  resize(780, 360);
  banner_->setObjectName("serviceBanner");
  details_->setObjectName("serviceDetails");
  details_->setAlignment(Qt::AlignTop);
  details_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  const ServiceDemand usual;
  accelerators_->setRange(1, 1'000'000);
  accelerators_->setValue(static_cast<int>(usual.accelerators));
  step_->setRange(0.01, 3.6e6);
  step_->setSuffix(" ms");
  step_->setValue(usual.stepSeconds * 1000);
  cores_->setRange(0, 4096);
  cores_->setSpecialValueText("As profiled");

  auto* fields = new QHBoxLayout;
  const auto addField = [&](QAbstractSpinBox* field, const char* name, const QString& title) {
    field->setObjectName(name);
    field->setAccessibleName(title);
    field->setButtonSymbols(QAbstractSpinBox::NoButtons);
    field->setFixedWidth(110);
    fields->addWidget(plainLabel(title, "muted"));
    fields->addWidget(field);
    fields->addSpacing(10);
  };
  addField(accelerators_, "accelerators", "Accelerators");
  addField(step_, "acceleratorStep", "Training step");
  addField(cores_, "workerCores", "Cores of a worker");
  fields->addStretch();
  auto* close = new QPushButton("Close");
  close->setAutoDefault(false);
  auto* body = new QVBoxLayout;
  body->setContentsMargins(16, 0, 14, 12);
  body->addLayout(fields);
  body->addWidget(details_, 1);
  body->addWidget(close, 0, Qt::AlignRight);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(12);
  layout->addWidget(banner_);
  layout->addLayout(body, 1);

  connect(close, &QPushButton::clicked, this, &QDialog::reject);
  connect(accelerators_, &QSpinBox::valueChanged, this, &ServiceDialog::estimate);
  connect(step_, &QDoubleSpinBox::valueChanged, this, &ServiceDialog::estimate);
  connect(cores_, &QSpinBox::valueChanged, this, &ServiceDialog::estimate);
  connect(&profiles, &ProfileController::updated, this, &ServiceDialog::estimate);
}

void ServiceDialog::showEvent(QShowEvent* event) {
  QDialog::showEvent(event);
  estimate();
}

void ServiceDialog::estimate() {
  using Tone = BannerMessage::Tone;
  if (!isVisible()) {
    return;
  }
  details_->clear();
  if (profiles_->profile() == nullptr || profiles_->isRunning()) {
    banner_->setMessage({profiles_->isRunning() ? Tone::Busy : Tone::Neutral, "The estimate needs a finished profile",
                         "Profile the pipeline with F5 in the main window, or open a saved profile."});
    return;
  }
  try {
    const ServiceEstimate found =
        estimateService(*profiles_->profile(), {accelerators_->value(), step_->value() / 1000, cores_->value()});
    banner_->setMessage({Tone::Neutral, toQString(found.headline()),
                         profiles_->isStale() ? "The pipeline has changed since it was profiled."
                                              : "Each accelerator takes one element of the pipeline in a step."});
    details_->setText(toQString(joined(found.details(), "\n\n")));
  } catch (const Error& error) {
    banner_->setMessage({Tone::Failure, "No estimate can be made", toQString(error.message)});
  }
}

} // namespace millrace

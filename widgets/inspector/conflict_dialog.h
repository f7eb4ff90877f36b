#pragma once

#include "engine/options/options_merge.h"
#include <QDialog>
#include <QRadioButton>

namespace millrace {

/// Lets the user choose, for each conflict of a merge, between the pipeline's value and a file's.
class ConflictDialog : public QDialog {
public:
  ConflictDialog(const std::vector<OptionConflict>& conflicts, const QString& fileName, QWidget* parent);
  /// The settings for which the pipeline's value was chosen.
  std::vector<FieldPath> kept() const;

private:
  std::vector<std::pair<FieldPath, QRadioButton*>> keepButtons_;
};

} // namespace millrace

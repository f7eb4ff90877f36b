#pragma once

#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

struct ProblemEntry {
  bool operator==(const ProblemEntry& other) const = default;

  /// Such as "Line 3, column 5: ".
  QString linePrefix() const { return line > 0 ? QString("Line %1, column %2: ").arg(line).arg(column) : QString(); }

  bool isWarning = false;
  /// TensorFlow's status code.
  QString code;
  /// The stage, argument and line, as far as they are known.
  QString place;
  QString message;
  QString stageId;
  /// The argument at fault, if the problem lies in one.
  QString argument;
  bool isInDefinitions = false;
  /// Counts from 1 in the argument or the definitions; 0 if unknown.
  int line = 0;
  int column = 0;
  /// What its fix does; empty if it has none.
  QString fixTitle;
  /// A fact that may well be meant.
  bool isRemark = false;
  bool canAccept = false;
};

class ProblemList : public EmptyState {
  Q_OBJECT

public:
  ProblemList();
  const std::vector<ProblemEntry>& problems() const { return problems_; }
  void setProblems(const std::vector<ProblemEntry>& problems);

signals:
  void problemChosen(const millrace::ProblemEntry& problem);
  void fixRequested(const millrace::ProblemEntry& problem);
  void acceptRequested(const millrace::ProblemEntry& problem);

private:
  void showRows();
  QWidget* makeFixCell(const ProblemEntry& problem);

  QTableWidget* table_;
  std::vector<ProblemEntry> problems_;
};

} // namespace millrace

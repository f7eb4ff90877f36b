#pragma once

#include "engine/pipeline/function_inspection.h"
#include <QListWidget>

namespace millrace {

/// Such as "image: uint8 [?, ?, 3] = [12, 40, …]".
QString describeVariable(const VariableInfo& variable);

/// A function's variables with their types and sample values. It is as tall as its rows, and hidden without any.
class VariableList : public QListWidget {
  Q_OBJECT

public:
  VariableList();
  void setVariables(const std::vector<VariableInfo>& variables);

signals:
  void lineChosen(int line);

private:
  std::vector<VariableInfo> variables_;
};

} // namespace millrace

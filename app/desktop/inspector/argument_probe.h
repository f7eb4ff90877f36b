#pragma once

#include "app/desktop/workspace/workspace.h"
#include "engine/pipeline/function_inspection.h"
#include "widgets/inspector/argument_field.h"

namespace millrace {

/// Finds out in the background what the selected stage's arguments come to: the files that they name, and the
/// variables of its functions.
class ArgumentProbe : public QObject {
  Q_OBJECT

public:
  ArgumentProbe(Workspace& workspace, QObject* parent);

signals:
  void filesCounted(const QString& argument, const millrace::FileTally& tally);
  void variablesFound(const QString& argument, const std::vector<millrace::VariableInfo>& variables);

private:
  void cancel();
  void countFiles(const proto::Stage& stage, const StageDescriptor& descriptor);
  void inspectFunctions(const proto::Stage& stage, const StageDescriptor& descriptor);

  Workspace* workspace_;
  QTimer pause_;
  BackgroundJob files_;
  BackgroundJob functions_;
};

} // namespace millrace

#pragma once

#include "engine/document/document.h"
#include "widgets/common/plain_text.h"
#include "widgets/inspector/argument_field.h"
#include "widgets/inspector/value_fields.h"
#include "widgets/report/problem_list.h"
#include <QScrollArea>
#include <map>

namespace millrace {

/// The name and arguments of one stage, generated from its descriptor.
class StageForm : public QWidget {
  Q_OBJECT

public:
  StageForm();

  /// Keeps the fields, and the focus, while the same stage stays in view.
  void showStage(const proto::Stage& stage, const QDir& baseDirectory);
  /// Null clears it.
  void showProblem(const ProblemEntry* problem);
  void focusArgument(const QString& name, int line, int column);
  /// The shared code, whose names the editors offer.
  void setDefinitions(const QString& definitions);
  bool hasCode() const;
  /// Null if the stage in view has no such argument.
  ArgumentField* field(const QString& name) const;

signals:
  void renameRequested(const QString& id, const QString& name);
  void argumentEdited(const QString& id, const QString& name, const QString& source, bool continues);

protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

private:
  bool fieldsSuit(const proto::Stage& stage, const QDir& baseDirectory) const;
  void makeFields(const proto::Stage& stage, const QDir& baseDirectory);
  void followCursor(CodeEditor* editor);
  void attachHelp(QWidget* widget, const QString& help);

  QScrollArea* scroll_;
  /// Explains the field under the pointer or with the focus, else the stage.
  QLabel* help_;
  QLabel* problem_;
  LineField* name_ = nullptr;
  std::map<QString, ArgumentField*> fields_;
  QString stageHelp_;
  proto::Stage shown_;
  QDir baseDirectory_;
};

} // namespace millrace

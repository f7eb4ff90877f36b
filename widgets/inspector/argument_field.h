#pragma once

#include "engine/runtime/stage_descriptor.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/inspector/variable_list.h"
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <functional>

namespace millrace {

/// The files that an argument names.
struct FileTally {
  /// False if the argument does not come to any paths.
  bool isKnown = false;
  qint64 files = 0;
  /// Paths, as opposed to patterns, at which there is no file.
  qint64 missing = 0;
  double bytes = 0;
  QStringList firstNames;
};

bool namesFiles(const StageParameter& parameter);

/// The editor for one argument, chosen by its parameter's type. Its value is Python source; empty means the default.
class ArgumentField : public QWidget {
  Q_OBJECT

public:
  /// Picked files are written relative to `baseDirectory` when they lie under it.
  ArgumentField(const StageParameter& parameter, bool needsCodeEditor, const QDir& baseDirectory);

  void setSource(const QString& source);
  void showFiles(const FileTally& tally);
  void showVariables(const std::vector<VariableInfo>& variables);
  /// Null for a one-line field.
  CodeEditor* codeEditor() const { return code_; }

signals:
  void sourceEdited(const QString& source, bool continues);

private:
  QWidget* makeChoices(const StageParameter& parameter);
  QWidget* makeLine(const StageParameter& parameter);
  QWidget* makeCodeEditor(const StageParameter& parameter);
  void pickFiles();
  /// Reports each keystroke, so that the check follows it. `sourceOf` turns the text into source.
  void followTyping(QLineEdit* line, std::function<QString(const QString&)> sourceOf);

  QDir baseDirectory_;
  std::function<void(const QString&)> showSource_;
  CodeEditor* code_ = nullptr;
  VariableList* variables_ = nullptr;
  QLabel* files_ = nullptr;
  QString source_;
  bool isTyping_ = false;
};

} // namespace millrace

#pragma once

#include "engine/runtime/stage_descriptor.h"
#include "widgets/inspector/code_editor.h"
#include <QDir>
#include <functional>

namespace millrace {

/// The editor for one argument, chosen by its parameter's type. Its value is Python source; empty means the default.
class ArgumentField : public QWidget {
  Q_OBJECT

public:
  /// Picked files are written relative to `baseDirectory` when they lie under it.
  ArgumentField(const StageParameter& parameter, bool needsCodeEditor, const QDir& baseDirectory);

  void setSource(const QString& source) { showSource_(source); }
  /// Null for a one-line field.
  CodeEditor* codeEditor() const { return code_; }

signals:
  void sourceEdited(const QString& source, bool continues);

private:
  QWidget* makeChoices(const StageParameter& parameter);
  QWidget* makeLine(const StageParameter& parameter);
  QWidget* makeCodeEditor(const StageParameter& parameter);
  void pickFiles();

  QDir baseDirectory_;
  std::function<void(const QString&)> showSource_;
  CodeEditor* code_ = nullptr;
};

} // namespace millrace

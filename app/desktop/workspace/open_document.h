#pragma once

#include "engine/core/diagnostic.h"
#include "engine/document/document.h"
#include <QStringList>
#include <QUndoStack>
#include <functional>

namespace millrace {

/// Where a document came from, and so where it is saved.
struct DocumentSource {
  /// What the window's title calls it.
  QString title;
  /// Empty for a new document, an example or an imported script, which must be given a place before saving.
  std::filesystem::path path;
  /// Where its relative paths start. It stays the same wherever the document is saved.
  std::filesystem::path baseDirectory;
  Diagnostics importWarnings;
  /// For an imported script: its text, its file, and the fingerprint of the pipeline that it gave.
  std::string scriptText;
  std::filesystem::path scriptPath;
  std::string scriptFingerprint;
};

/// The document in the window, with its history and the selection that all views share.
class OpenDocument : public QObject {
  Q_OBJECT

public:
  OpenDocument();

  const Document& document() const { return document_; }
  const DocumentSource& source() const { return source_; }
  /// Changes when the pipeline does, but not when its layout does.
  const std::string& fingerprint() const { return fingerprint_; }
  QUndoStack& history() { return history_; }
  bool isModified() const { return !history_.isClean(); }

  void replace(Document document, DocumentSource source);
  void markSaved(const std::filesystem::path& path);
  /// Makes `change` one undo step. If it fails, nothing changes, `editRefused` says why, and the result is false.
  /// With `continues`, it joins the step before if that has the same title.
  bool edit(const QString& title, const std::function<void(Document&)>& change, bool continues = false);

  /// Ids of stages and notes, and perhaps the training job's.
  const QStringList& selection() const { return selection_; }
  /// Null unless the selection is exactly one stage.
  const proto::Stage* selectedStage() const;
  void select(QStringList ids);

signals:
  /// Another document has taken this one's place. The other signals follow.
  void replaced();
  void changed();
  /// Follows `changed`, unless only the layout changed.
  void pipelineChanged();
  void selectionChanged();
  void titleChanged();
  void editRefused(const QString& reason);

private:
  class Step;

  void adopt(const Document& document);

  Document document_ = newDocument();
  DocumentSource source_;
  std::string fingerprint_;
  QStringList selection_;
  QUndoStack history_;
};

/// The document's own settings; one that has none is profiled with a step of 20 ms, for up to 15 s.
proto::Simulation simulationOf(const Document& document);

} // namespace millrace

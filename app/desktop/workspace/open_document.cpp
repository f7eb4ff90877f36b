#include "app/desktop/workspace/open_document.h"

#include "engine/document/document_edits.h"
#include "widgets/common/plain_text.h"
#include <set>

namespace millrace {

/// Documents are small, so a step keeps both versions whole and no edit needs an inverse.
class OpenDocument::Step final : public QUndoCommand {
public:
  Step(OpenDocument& owner, const QString& title, Document after, bool continues)
      : QUndoCommand(title), owner_(&owner), before_(owner.document_), after_(std::move(after)), continues_(continues) {
  }

  void undo() override { owner_->adopt(before_); }
  void redo() override { owner_->adopt(after_); }
  int id() const override { return 0; }
  bool mergeWith(const QUndoCommand* command) override {
    const auto& next = static_cast<const Step&>(*command);
    if (!next.continues_ || next.text() != text()) {
      return false;
    }
    after_ = next.after_;
    return true;
  }

private:
  OpenDocument* owner_;
  Document before_;
  Document after_;
  bool continues_;
};

OpenDocument::OpenDocument() {
  history_.setUndoLimit(500);
  connect(&history_, &QUndoStack::cleanChanged, this, &OpenDocument::titleChanged);
}

void OpenDocument::replace(Document document, DocumentSource source) {
  source_ = std::move(source);
  document_ = std::move(document);
  fingerprint_ = pipelineFingerprint(document_);
  selection_.clear();
  history_.clear();
  emit replaced();
  emit changed();
  emit pipelineChanged();
  emit selectionChanged();
  emit titleChanged();
}

void OpenDocument::markSaved(const std::filesystem::path& path) {
  source_.path = path;
  source_.title = toQString(path.filename().string());
  history_.setClean();
  emit titleChanged();
}

bool OpenDocument::edit(const QString& title, const std::function<void(Document&)>& change, bool continues) {
  Document edited = document_;
  try {
    change(edited);
  } catch (const Error& error) {
    emit editRefused(toQString(error.message));
    return false;
  }
  if (edited.SerializeAsString() != document_.SerializeAsString()) {
    history_.push(new Step(*this, title, std::move(edited), continues));
  }
  return true;
}

void OpenDocument::adopt(const Document& document) {
  document_ = document;
  const std::string before = std::exchange(fingerprint_, pipelineFingerprint(document_));
  select(selection_);
  emit changed();
  if (fingerprint_ != before) {
    emit pipelineChanged();
  }
}

const proto::Stage* OpenDocument::selectedStage() const {
  return selection_.size() == 1 ? findDocumentStage(document_, selection_.front().toStdString()) : nullptr;
}

void OpenDocument::select(QStringList ids) {
  std::set<std::string> known = {std::string(trainingJobId)};
  for (const proto::Stage& stage : document_.stages()) {
    known.insert(stage.id());
  }
  for (const proto::Output& output : document_.other_outputs()) {
    known.insert(outputNodeId(output.name()));
  }
  for (const proto::Note& note : document_.notes()) {
    known.insert(note.id());
  }
  ids.removeIf([&](const QString& id) { return !known.contains(id.toStdString()); });
  if (ids != selection_) {
    selection_ = std::move(ids);
    emit selectionChanged();
  }
}

proto::Simulation simulationOf(const Document& document) {
  proto::Simulation usual;
  usual.set_step_ms(20);
  usual.set_seconds(15);
  return document.has_simulation() ? document.simulation() : usual;
}

} // namespace millrace

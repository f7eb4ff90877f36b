#include "engine/document/remedies.h"

#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"
#include <google/protobuf/text_format.h>

namespace millrace {

namespace {

struct EditMaker {
  const std::string& idOf(const std::string& id) const { return id.empty() ? subjectId : id; }

  void operator()(const edits::SetArgument& edit) const {
    const proto::Stage* stage = findDocumentStage(document, idOf(edit.stageId));
    if (stage == nullptr || stageNamed(stage->op()).findParameter(edit.name) == nullptr) {
      invalid("the stage has no argument {}", edit.name);
    }
    setArgument(document, idOf(edit.stageId), edit.name, edit.source);
  }
  void operator()(const edits::Remove& edit) const { removeStage(document, idOf(edit.stageId)); }
  void operator()(const edits::InsertAfter& edit) const {
    insertStageAfter(document, idOf(edit.stageId), edit.op, edit.arguments);
  }
  void operator()(const edits::MoveBefore& edit) const { moveStageBefore(document, idOf(edit.stageId), edit.otherId); }
  void operator()(const edits::MoveAfter& edit) const { moveStageAfter(document, idOf(edit.stageId), edit.otherId); }
  void operator()(const edits::SetOptions& edit) const {
    if (!google::protobuf::TextFormat::MergeFromString(edit.text, document.mutable_options())) {
      fail(ErrorCode::Internal, "these are no options: {}", edit.text);
    }
  }

  Document& document;
  const std::string& subjectId;
};

} // namespace

void applyRemedy(Document& document, const Diagnostic& diagnostic) {
  Document changed = document;
  for (const Edit& edit : diagnostic.remedy.edits) {
    std::visit(EditMaker{changed, diagnostic.stageId}, edit);
  }
  document = std::move(changed);
}

bool canApplyRemedy(const Document& document, const Diagnostic& diagnostic) {
  if (diagnostic.remedy.edits.empty()) {
    return false;
  }
  try {
    Document trial = document;
    applyRemedy(trial, diagnostic);
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace millrace

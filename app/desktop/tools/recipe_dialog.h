#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/open_document.h"
#include "widgets/data/recipe_fields.h"
#include "widgets/elements/element_sample.h"

namespace millrace {

class CodeEditor;

/// A recipe's form beside what it would give. Add writes its stages into the document, as one undo step.
class RecipeDialog : public JobDialog {
public:
  RecipeDialog(OpenDocument& document, const PipelineRecipe& recipe, QWidget* parent);

private:
  void write();
  void showResult(const RecipeResult& result, const std::vector<ElementPreview>& previews);
  void add();

  OpenDocument* document_;
  const PipelineRecipe* recipe_;
  /// What the form was made for.
  Document original_;
  RecipeForm form_;
  Document written_;
  RecipeFields* fields_;
  QVBoxLayout* previews_;
  QLabel* summary_;
  CodeEditor* code_;
  QPushButton* add_;
  QTimer pause_;
};

} // namespace millrace

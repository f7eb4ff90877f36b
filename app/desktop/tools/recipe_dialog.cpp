#include "app/desktop/tools/recipe_dialog.h"

#include "app/desktop/workspace/element_reader.h"
#include "widgets/common/plain_text.h"
#include "widgets/elements/preview_strip.h"
#include "widgets/inspector/code_editor.h"
#include <QBoxLayout>
#include <QPushButton>
#include <QScreen>

namespace millrace {

namespace {

/// Fails if an element does, since a recipe that cannot read the data should not be added.
std::vector<ElementPreview> previewsOfRecipe(const RecipeResult& result, const std::filesystem::path& base,
                                             const std::stop_token& stop) {
  Environment environment(base);
  const auto plan = std::make_shared<const Plan>(planDocument(result.document, environment, stop));
  std::vector<ElementPreview> previews;
  for (const auto& [title, id] : result.previews) {
    ElementReader::Page page = ElementReader(plan, *plan->findStage(id), base).readPage(true, stop);
    if (page.error && std::ranges::none_of(page.preview.samples, &QString::isEmpty, &ElementSample::error)) {
      throw Error(*page.error);
    }
    previews.push_back(std::move(page.preview));
  }
  return previews;
}

} // namespace

RecipeDialog::RecipeDialog(OpenDocument& document, const PipelineRecipe& recipe, QWidget* parent)
    : JobDialog(toQString(recipe.title), parent), document_(&document), recipe_(&recipe),
      original_(document.document()), fields_(new RecipeFields), previews_(new QVBoxLayout), summary_(wrappedLabel()),
      code_(new CodeEditor("recipeCode")), add_(makeButton("addRecipe", "Add to the pipeline", [this] { add(); })) {
  resize(QSize(1240, 780).boundedTo(screen()->availableSize() - QSize(40, 60)));
  setStoppedText("Change a setting to go on.");
  summary_->setObjectName("recipeSummary");
  code_->setAccessibleName("The code that it writes");
  code_->setReadOnly(true);
  code_->hide();
  fields_->hide();
  add_->setEnabled(false);
  addMainButton(add_);
  previews_->setSpacing(0);
  auto* result = new QVBoxLayout;
  result->addWidget(summary_);
  result->addLayout(previews_);
  result->addWidget(code_, 1);
  result->addStretch();
  auto* body = new QHBoxLayout;
  body->setContentsMargins(14, 2, 14, 0);
  body->addWidget(fields_);
  body->addLayout(result, 1);
  setBody(body);

  pause_.setSingleShot(true);
  pause_.setInterval(150);
  connect(&pause_, &QTimer::timeout, this, &RecipeDialog::write);
  connect(fields_, &RecipeFields::edited, this, [this] {
    add_->setEnabled(false);
    pause_.start();
  });
  startJob(
      [this, &recipe, original = original_, base = document.source().baseDirectory](const std::stop_token& stop) {
        return [this, form = prepareRecipe(recipe, original, base, stop)] {
          form_ = form;
          fields_->setValues(form.values);
          fields_->show();
          write();
        };
      },
      [this] { tell(BannerMessage::Tone::Busy, "Looking at the data…", toQString(recipe_->help)); },
      "This recipe does not suit the pipeline");
}

void RecipeDialog::write() {
  form_.values = fields_->values();
  startJob(
      [this, form = form_, original = original_,
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        const RecipeResult result = writeRecipe(form, original, base, stop);
        return [this, result, previews = previewsOfRecipe(result, base, stop)] { showResult(result, previews); };
      },
      [this] { tell(BannerMessage::Tone::Busy, "Making the preview…", toQString(recipe_->help)); },
      "These settings do not work");
}

void RecipeDialog::showResult(const RecipeResult& result, const std::vector<ElementPreview>& previews) {
  written_ = result.document;
  tell(BannerMessage::Tone::Neutral, toQString(recipe_->title), toQString(recipe_->help));
  summary_->setText(toQString(result.summary));
  code_->setCode(toQString(result.code));
  code_->setVisible(!result.code.empty());
  qDeleteAll(findChildren<QWidget*>("recipePreview"));
  for (std::size_t i = 0; i < previews.size(); ++i) {
    const bool hasRoom = previews[i].hasImages() && previews.size() <= 2;
    auto* strip = new PreviewStrip(toQString(result.previews[i].first), hasRoom ? 150 : 112);
    strip->setObjectName("recipePreview");
    strip->setContentsMargins(0, 2, 0, 2);
    strip->setPreview(previews[i]);
    previews_->addWidget(strip);
  }
  add_->setEnabled(!pause_.isActive());
}

void RecipeDialog::add() {
  if (document_->document().SerializeAsString() != original_.SerializeAsString()) {
    tell(BannerMessage::Tone::Failure, "The pipeline has changed meanwhile", "Close this, and open the recipe again.");
  } else if (document_->edit(toQString(recipe_->title), [this](Document& document) { document = written_; })) {
    accept();
  }
}

} // namespace millrace

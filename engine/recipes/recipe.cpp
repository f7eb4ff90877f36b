#include "engine/recipes/recipe_draft.h"

namespace millrace {

namespace {

const RecipeField* findField(const std::vector<RecipeField>& fields, std::string_view label, std::string_view row) {
  const auto found =
      std::ranges::find_if(fields, [&](const RecipeField& field) { return field.label == label && field.row == row; });
  return found != fields.end() ? &*found : nullptr;
}

} // namespace

std::int64_t RecipeValues::operator()(std::string_view label, std::string_view row) const {
  const RecipeField* field = findField(fields, label, row);
  return field != nullptr ? static_cast<std::int64_t>(field->value) : 0;
}

std::string RecipeValues::chosen(std::string_view label, std::string_view row) const {
  const RecipeField* field = findField(fields, label, row);
  return field != nullptr ? field->choices.at(static_cast<std::size_t>(field->value)) : "";
}

std::span<const PipelineRecipe> allRecipes() {
  static const std::array recipes = {splitRecipe(), imagesRecipe(),  augmentRecipe(),     columnsRecipe(),
                                     textRecipe(),  windowsRecipe(), spectrogramRecipe(), balanceRecipe()};
  return recipes;
}

RecipeForm prepareRecipe(const PipelineRecipe& recipe, const Document& document,
                         const std::filesystem::path& baseDirectory, const std::stop_token& stop) {
  if (document.output().empty()) {
    fail(ErrorCode::FailedPrecondition, "there is no data yet; add a folder or files from the Data menu");
  }
  return recipe.prepare(RecipeDraft(document, baseDirectory, stop));
}

RecipeResult writeRecipe(const RecipeForm& form, const Document& document, const std::filesystem::path& baseDirectory,
                         const std::stop_token& stop) {
  RecipeDraft draft(document, baseDirectory, stop);
  form.write(draft, form.values);
  draft.replan();
  arrangeStages(draft.document);
  return {std::move(draft.document), std::string(trimmed(draft.summary)), std::string(trimmed(draft.code)),
          std::move(draft.previews)};
}

} // namespace millrace

#pragma once

#include "engine/document/document.h"
#include <functional>
#include <map>
#include <span>
#include <stop_token>

namespace millrace {

class RecipeDraft;

struct RecipeField {
  enum class Kind : std::uint8_t { Flag, Number, Choice };

  static RecipeField flag(std::string label, bool isOn) { return {Kind::Flag, std::move(label), isOn ? 1.0 : 0.0}; }
  static RecipeField number(std::string label, double value, double least, double most, std::string unit = "") {
    return {Kind::Number, std::move(label), value, least, most, std::move(unit)};
  }
  static RecipeField choice(std::string label, std::vector<std::string> choices, std::size_t chosen = 0) {
    return {.kind = Kind::Choice,
            .label = std::move(label),
            .value = static_cast<double>(chosen),
            .choices = std::move(choices)};
  }

  Kind kind = Kind::Flag;
  std::string label;
  /// A whole number, 1 for on, or the place of the choice.
  double value = 0;
  double least = 0;
  double most = 0;
  std::string unit;
  std::vector<std::string> choices;
  /// Fields that have one form a table, with this at the start of their row and their labels above the columns.
  std::string row;
};

/// The fields as the user has set them.
struct RecipeValues {
  /// 0 for a field that the form lacks.
  std::int64_t operator()(std::string_view label, std::string_view row = "") const;
  /// Empty for a field that the form lacks.
  std::string chosen(std::string_view label, std::string_view row = "") const;

  std::vector<RecipeField> fields;
};

/// A recipe, once it has looked at the data.
struct RecipeForm {
  RecipeValues values;
  std::function<void(RecipeDraft&, const RecipeValues&)> write;
};

/// A job that takes a few stages. What it writes is ordinary stages, and TensorFlow code in the definitions.
struct PipelineRecipe {
  std::string_view name;
  std::string_view title;
  std::string_view help;
  /// Other words by which it is found.
  std::string_view words;
  /// Fails, saying what the recipe needs, if the pipeline does not suit it.
  RecipeForm (*prepare)(const RecipeDraft& pipeline);
};

std::span<const PipelineRecipe> allRecipes();

struct RecipeResult {
  Document document;
  /// What it found and assumed, as sentences.
  std::string summary;
  /// The functions that it wrote.
  std::string code;
  /// The titles and ids of the stages that show its effect.
  std::vector<std::pair<std::string, std::string>> previews;
};

RecipeForm prepareRecipe(const PipelineRecipe& recipe, const Document& document,
                         const std::filesystem::path& baseDirectory, const std::stop_token& stop = {});
/// Fails if the result could not be built.
RecipeResult writeRecipe(const RecipeForm& form, const Document& document, const std::filesystem::path& baseDirectory,
                         const std::stop_token& stop = {});

PipelineRecipe splitRecipe();
PipelineRecipe imagesRecipe();
PipelineRecipe augmentRecipe();
PipelineRecipe columnsRecipe();
PipelineRecipe textRecipe();
PipelineRecipe windowsRecipe();
PipelineRecipe spectrogramRecipe();
PipelineRecipe balanceRecipe();

} // namespace millrace

#pragma once

#include "engine/recipes/recipe.h"
#include <QScrollArea>

namespace millrace {

/// A recipe's form: single fields, and below them a table of those that belong to rows.
class RecipeFields : public QScrollArea {
  Q_OBJECT

public:
  RecipeFields();
  void setValues(RecipeValues values);
  const RecipeValues& values() const { return values_; }

signals:
  void edited();

private:
  QWidget* makeEditor(RecipeField& field);

  RecipeValues values_;
};

} // namespace millrace

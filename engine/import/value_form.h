#pragma once

#include "engine/script/interpreter.h"

namespace millrace {

/// A call of `notImportedName`.
std::string notImported(std::string_view reason);

struct FormBinding;

/// Python source that makes a value again, as it was when the form was taken. Names are left open until import knows
/// which of the script's own definitions still hold.
struct Form {
  struct Piece {
    std::string text;
    /// If set, the piece is this binding's name.
    const FormBinding* binding = nullptr;
  };

  Form& operator<<(std::string_view text);
  Form& operator<<(const FormBinding* binding);
  Form& operator<<(const Form& other);
  /// Equal for values that are written alike, all that they refer to included.
  std::uint64_t fingerprint() const;

  std::vector<Piece> pieces;
  /// These hold for all that it refers to: some of it is the script's own text, is a value that could not be computed,
  /// or has no source at all.
  bool holdsSource = false;
  bool isUnknown = false;
  bool lacksCode = false;

private:
  void inherit(const Form& part);
};

/// A name, and the statements that define it.
struct FormBinding {
  std::string name;
  Form statements;
  std::uint64_t fingerprint = 0;
  bool isFunction = false;
};

/// Takes forms of values: literals for data, the user's own text for functions and classes, and the call that made it
/// for anything else.
class FormWriter {
public:
  Form formOf(const Value& value);
  /// The binding that a function using `value` under `name` would get.
  const FormBinding* bindingOf(const std::string& name, const Value& value);
  /// Call when values may have changed.
  void forgetValues() { known_.clear(); }

private:
  Form writeItems(const std::vector<Value>& items);
  Form writeRecipe(const Recipe& recipe);
  Form writeTensor(const Symbol& symbol);
  Form writeLibraryName(const std::string& path);
  Form writeSource(const Definition& definition, const FormBinding* self);
  void writeStatements(FormBinding& binding, const Value& value);

  std::deque<FormBinding> bindings_;
  std::map<std::pair<std::string, const Object*>, const FormBinding*> known_;
};

} // namespace millrace

#pragma once

#include "engine/function/nest.h"

namespace millrace {

struct Parameter {
  enum class Kind : std::uint8_t { Single, ExtraPositional, ExtraNamed };

  std::string name;
  /// Python source; empty when the argument is required.
  std::string defaultText;
  Kind kind = Kind::Single;
};

/// Parses "x, axis=0, *rest, **named". Defaults are None, bools, numbers, 'strings', tf dtypes or (tuples).
std::vector<Parameter> parseSignature(std::string_view text);

/// The arguments of one call to a library function, bound to its parameters. It notes which were read, so that an
/// argument that the implementation never looks at is refused instead of ignored.
class Call {
public:
  Call(std::string_view function, const std::vector<Parameter>& parameters, const Arguments& arguments);

  const Value& operator[](std::string_view name);
  /// Whether the argument is something other than None.
  bool has(std::string_view name) { return !(*this)[name].isNone(); }
  bool wasGiven(std::string_view name) const { return slots_[indexOf(name)].given; }
  /// For hints that cannot change a result.
  void accept(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      (*this)[name];
    }
  }
  void refuseUnread() const;

  std::int64_t integer(std::string_view name);
  double number(std::string_view name);
  bool flag(std::string_view name);
  std::string text(std::string_view name);
  /// Fails unless the text is one of `choices`, and gives its position.
  std::size_t choice(std::string_view name, const std::vector<std::string>& choices);
  DType dtype(std::string_view name);
  std::optional<DType> optionalDtype(std::string_view name) {
    return has(name) ? std::optional(dtype(name)) : std::nullopt;
  }
  Shape shape(std::string_view name);
  /// One integer or a list of them, known while tracing.
  std::vector<std::int64_t> integers(std::string_view name);
  Operand tensor(std::string_view name, std::optional<DType> preferred = {});
  Operand tensorOf(std::string_view name, DType required);
  /// A tensor of any integer type.
  Operand indices(std::string_view name);

  template <class T> T& object(std::string_view name, std::string_view expected) {
    const Value& value = (*this)[name];
    if (value.as<T>() == nullptr) {
      converting(name, [&] { value.failOnType(expected); });
    }
    return *value.as<T>();
  }

  /// Runs `convert`, and names the argument in any error from it.
  template <class Convert> auto converting(std::string_view name, Convert convert) -> decltype(convert()) {
    try {
      return convert();
    } catch (Error& error) {
      blame(error, name);
      throw;
    }
  }

private:
  struct Slot {
    Value value;
    bool given = false;
    bool read = false;
  };

  std::size_t indexOf(std::string_view name) const;
  void bindNamed(const std::string& name, const Value& value);
  static void blame(Error& error, std::string_view name);

  std::string_view function_;
  const std::vector<Parameter>& parameters_;
  std::vector<Slot> slots_;
};

DType toDType(const Value& value);
/// The arguments that a `*args, **kwargs` function was given.
Arguments spreadArguments(Call& call);

} // namespace millrace

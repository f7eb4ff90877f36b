#pragma once

#include "engine/script/objects.h"

namespace millrace {

/// All that code which cannot be run may have changed. It reads the code, and runs none of it.
class Effects {
public:
  /// A statement or expression that was to run in `scope`. The names that it binds there are the caller's concern.
  void addCode(const Syntax& code, Scope& scope);
  void addCall(const Value& callee, const Arguments& arguments);
  /// Says where the result of `expression` would have come from, and what it could share. `expression` lies in `code`.
  static void describeResult(Unsupported& result, const Syntax& expression, const Syntax& code, Scope& scope);

  /// Lists, dicts, sets, arrays, instances and the like.
  std::vector<Value> objects;
  /// Single attributes of an instance or class, and single entries of a dict.
  std::vector<std::pair<Value, Value>> places;
  std::set<std::pair<Scope*, std::string>> variables;
  std::set<std::pair<Ambient, std::string>> states;

private:
  /// What an expression may give: that very value, a part of it, or either.
  struct Candidate {
    enum class Reach : std::uint8_t { Itself, Part, Either };
    Value value;
    Reach reach = Reach::Itself;
  };
  using Candidates = std::vector<Candidate>;
  struct GivenArguments {
    std::vector<Candidates> positional;
    std::vector<std::pair<std::string, Candidates>> named;
    /// Given with stars.
    Candidates spread;

    Candidates all() const;
  };
  class Reader;

  void change(const Candidate& target, bool withParts);
  void call(const Candidate& callee, const GivenArguments& arguments);
  void callOutside(std::string_view name, const std::vector<Value>& receivers, const GivenArguments& arguments);
  void callDefinition(const Syntax& function, Scope& scope, const GivenArguments& arguments);

  /// The objects that have been changed with all their parts, kept so that their addresses stay theirs.
  std::map<const Object*, Value> walked_;
  std::set<std::tuple<const Syntax*, const Scope*, std::set<const Object*>>> called_;
};

/// The dotted name of a function or module that is not the script's own; empty if it is not known.
std::string outsideNameOf(const Value& callee);
/// The objects that it holds directly, except text.
std::vector<Value> partsOf(const Value& value);
/// Whether code that is given it can change it, rather than only its parts.
bool isChangeable(const Value& value);
/// A copy of the lists, dicts, arrays and instances that it is made of, which later changes leave alone.
Value snapshotOf(const Value& value);

} // namespace millrace

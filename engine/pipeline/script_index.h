#pragma once

#include "engine/document/document.h"
#include "engine/script/syntax.h"
#include <map>

namespace millrace {

/// Visits `node` and all below it, parents first. Children are left out where `visit` gives false.
void visitSyntax(const Syntax& node, const std::function<bool(const Syntax&)>& visit);

/// The generators of random numbers that a process has one of.
enum class Generator : std::uint8_t { Python, NumPy, TensorFlow };

struct Draws {
  void add(const Draws& other);
  bool isUnseeded(Generator generator) const { return drawn.contains(generator) && !seeded.contains(generator); }
  bool anyUnseeded() const { return !std::ranges::includes(seeded, drawn); }

  std::set<Generator> drawn;
  std::set<Generator> seeded;
  /// One of the draws shuffles or picks items.
  bool reorders = false;
};

/// Tells from the syntax alone what the names in Python source stand for.
class ScriptIndex {
public:
  /// Takes in its imports and functions, at any depth. `root` must outlive the index.
  void add(const Syntax& root);

  /// "numpy.random.shuffle" for `np.random.shuffle`; empty unless the expression is a dotted name from an import.
  std::string pathOf(const Syntax& expression) const;
  /// The script's functions that a call of `callee` may run.
  std::vector<const Syntax*> functionsCalledBy(const Syntax& callee) const;
  /// Whether this node, apart from those below it, gives what files, the environment or the machine hold.
  bool readsOutside(const Syntax& node) const;
  /// What this node does itself.
  Draws drawsOf(const Syntax& node) const;

private:
  std::map<std::string, std::string> imports_ = {{"tf", "tensorflow"}};
  std::multimap<std::string, const Syntax*> functions_;
};

/// The draws that building the document's pipeline makes, as opposed to those of its stages while they run.
Draws drawsWhileBuilding(const Document& document);

} // namespace millrace

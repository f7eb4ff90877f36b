#include "engine/script/syntax.h"

#include <algorithm>

namespace millrace {

namespace {

using SyntaxKind = Syntax::Kind;

void addTargets(const Syntax& target, std::vector<const Syntax*>& targets) {
  if (target.is(SyntaxKind::Tuple) || target.is(SyntaxKind::List) || target.is(SyntaxKind::Starred)) {
    for (const Syntax& item : target.children) {
      addTargets(item, targets);
    }
  } else if (!target.is(SyntaxKind::Empty)) {
    targets.push_back(&target);
  }
}

/// Visits the nodes that run in the scope of `node`; a nested definition is visited but not entered.
void walkScope(const Syntax& node, const std::function<void(const Syntax&)>& visit) {
  visit(node);
  if (node.is(SyntaxKind::Function) || node.is(SyntaxKind::Class) || node.is(SyntaxKind::Comprehension)) {
    return;
  }
  for (const Syntax& child : node.children) {
    walkScope(child, visit);
  }
}

const Syntax& rootOf(const Syntax& target) {
  return target.is(SyntaxKind::Attribute) || target.is(SyntaxKind::Subscript) ? rootOf(target[0]) : target;
}

std::set<std::string> localsOf(const Syntax& function) {
  std::set<std::string> locals = boundNames(function[1]);
  for (const Syntax& parameter : function[0].children) {
    locals.insert(parameter.text.substr(std::min(parameter.text.find_first_not_of('*'), parameter.text.size())));
  }
  walkScope(function[1], [&](const Syntax& node) {
    if (node.is(SyntaxKind::Global)) {
      for (const Syntax& name : node.children) {
        locals.erase(name.text);
      }
    }
  });
  return locals;
}

/// `classNames` are seen by a class's body but not by its methods.
void addFreeNames(const Syntax& node, const std::set<std::string>& locals, const std::set<std::string>& classNames,
                  std::vector<const Syntax*>& found) {
  if (node.is(SyntaxKind::Name) && !locals.contains(node.text) && !classNames.contains(node.text)) {
    found.push_back(&node);
  }
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (node.is(SyntaxKind::Class) && i == 1) {
      addFreeNames(node[1], locals, boundNames(node[1]), found);
    } else if (node.is(SyntaxKind::Function) && i == 1) {
      std::set<std::string> inner = localsOf(node);
      inner.insert(locals.begin(), locals.end());
      addFreeNames(node[1], inner, {}, found);
    } else if (node.is(SyntaxKind::Comprehension)) {
      std::set<std::string> inner = locals;
      for (std::size_t clause = 1; clause < node.children.size(); ++clause) {
        inner.merge(boundNames(node[clause]));
      }
      addFreeNames(i == 1 ? node[1][1] : node[i], i == 1 ? locals : inner, classNames, found);
    } else {
      addFreeNames(node[i], locals, classNames, found);
    }
  }
}

} // namespace

bool containsSyntax(const Syntax& node, Syntax::Kind kind) {
  bool found = false;
  walkScope(node, [&](const Syntax& inner) { found = found || inner.is(kind); });
  return found;
}

std::vector<const Syntax*> assignmentTargets(const Syntax& node) {
  std::vector<const Syntax*> targets;
  walkScope(node, [&](const Syntax& inner) {
    if (inner.is(SyntaxKind::Assign)) {
      for (std::size_t i = 1; i < inner.children.size(); ++i) {
        addTargets(inner[i], targets);
      }
    } else if (inner.is(SyntaxKind::AugAssign) || inner.is(SyntaxKind::Annotated)) {
      addTargets(inner[1], targets);
    } else if (inner.is(SyntaxKind::For) || inner.is(SyntaxKind::NamedValue) || inner.is(SyntaxKind::Handler) ||
               inner.is(SyntaxKind::Delete)) {
      addTargets(inner[0], targets);
    }
  });
  return targets;
}

std::set<std::string> boundNames(const Syntax& node) {
  std::set<std::string> names;
  for (const Syntax* target : assignmentTargets(node)) {
    if (target->is(SyntaxKind::Name)) {
      names.insert(target->text);
    }
  }
  walkScope(node, [&](const Syntax& inner) {
    if (inner.is(SyntaxKind::Alias) || inner.is(SyntaxKind::Class) ||
        (inner.is(SyntaxKind::Function) && !inner.text.empty())) {
      names.insert(inner.text);
    }
  });
  return names;
}

std::set<std::string> changedNames(const Syntax& node) {
  static const std::set<std::string_view> mutators = {"append", "extend",  "insert",      "pop",        "remove",
                                                      "sort",   "reverse", "update",      "setdefault", "clear",
                                                      "add",    "adapt",   "add_argument"};
  std::set<std::string> names = boundNames(node);
  const auto addRoot = [&](const Syntax& target) {
    if (rootOf(target).is(SyntaxKind::Name)) {
      names.insert(rootOf(target).text);
    }
  };
  for (const Syntax* target : assignmentTargets(node)) {
    addRoot(*target);
  }
  walkScope(node, [&](const Syntax& statement) {
    if (!statement.is(SyntaxKind::Expression) || !statement[0].is(SyntaxKind::Call)) {
      return;
    }
    const Syntax& call = statement[0];
    if (call[0].is(SyntaxKind::Attribute) && mutators.contains(call[0].text)) {
      addRoot(call[0]);
    }
    if (call[0].text == "shuffle" && call.children.size() == 2) {
      addRoot(call[1]);
    }
  });
  return names;
}

std::vector<const Syntax*> freeNames(const Syntax& node) {
  std::vector<const Syntax*> found;
  addFreeNames(node, {}, {}, found);
  std::sort(found.begin(), found.end(), [](const Syntax* a, const Syntax* b) { return a->span.begin < b->span.begin; });
  return found;
}

} // namespace millrace

#include "engine/script/linked_script.h"

#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/script/outside_code.h"
#include "engine/script/syntax.h"
#include <deque>

namespace millrace {

namespace {

using Kind = Syntax::Kind;

void forEachNode(const Syntax& node, const std::function<void(const Syntax&)>& visit, bool entersDefinitions = true) {
  visit(node);
  if (entersDefinitions || !(node.is(Kind::Function) || node.is(Kind::Class))) {
    for (const Syntax& child : node.children) {
      forEachNode(child, visit, entersDefinitions);
    }
  }
}

struct OwnModule;

/// What a global name stands for: a variable of the linked text, or else one of the modules.
struct Meaning {
  std::string variable;
  OwnModule* module = nullptr;
};

struct OwnModule {
  OwnModule(std::string name, std::string file, const std::string& shownAs, const std::string& text)
      : dotted(std::move(name)), relativeFile(std::move(file)), parsed(shownAs, text) {}

  /// Empty for the script itself.
  std::string dotted;
  std::string relativeFile;
  ParsedSource parsed;
  /// How many places bind each global name.
  std::map<std::string, int> bindings;
  std::map<std::string, Meaning> meanings;
  /// By where they begin: the end, and the new text.
  std::map<std::size_t, std::pair<std::size_t, std::string>> edits;
  bool isStarted = false;
  bool isFinished = false;
};

/// Throws an Error where the linked text could behave otherwise than the modules.
class Linker {
public:
  Linker(const std::string& text, const std::string& fileName, const Environment& environment)
      : environment_(environment), shownFolder_(std::filesystem::path(fileName).parent_path()),
        folder_(environment.baseDirectory() / shownFolder_) {
    survey(modules_.emplace_back("", std::filesystem::path(fileName).filename().string(), fileName, text));
  }

  bool hasModules() const { return modules_.size() > 1; }

  std::string link() {
    // The script's own names stay, but for those that it takes from its modules.
    OwnModule& script = modules_.front();
    forEachNode(
        script.parsed.root,
        [&](const Syntax& node) {
          if (node.is(Kind::Alias) && script.bindings[node.text] == 1) {
            owners_.emplace(node.text, isOwn(script, node) ? "" : node.constant.toText());
          }
        },
        false);
    for (const auto& [name, count] : script.bindings) {
      owners_.emplace(name, "." + name);
    }
    std::erase_if(owners_, [](const auto& entry) { return entry.second.empty(); });
    return textOf(script);
  }

private:
  /// The dotted path that an alias names, in full and with any leading dots resolved.
  static std::string pathOf(const OwnModule& module, const Syntax& alias) {
    const std::string path = alias.constant.toText();
    if (const std::string_view written = module.parsed.source.textOf(alias.span); written.starts_with(path + ".")) {
      return std::string(written);
    }
    const std::size_t dots = path.find_first_not_of('.');
    const std::string rest = path.substr(dots);
    std::filesystem::path package = module.relativeFile;
    // In `from . import x`, the parser has put one more dot before the name.
    for (std::size_t up = rest.find('.') == std::string::npos ? 1 : 0; up < dots; ++up) {
      package = package.parent_path();
    }
    return dots == 0 || package.empty() ? rest : replacedAll(package.string(), "/", ".") + "." + rest;
  }

  /// Null unless the folder has it. A folder without `__init__.py` counts only as the parent of a module.
  OwnModule* find(const std::string& dotted, bool isParent = false) {
    if (const auto known = std::ranges::find(modules_, dotted, &OwnModule::dotted); known != modules_.end()) {
      return dotted.empty() ? nullptr : &*known;
    }
    const std::string stem = replacedAll(dotted, ".", "/");
    const auto exists = [&](const std::string& file) {
      std::error_code ignored;
      return std::filesystem::is_regular_file(folder_ / file, ignored);
    };
    const std::string file =
        !exists(stem + "/__init__.py") && exists(stem + ".py") ? stem + ".py" : stem + "/__init__.py";
    if (isUsualModule(dotted) || !(exists(file) || isParent)) {
      return nullptr;
    }
    OwnModule& module =
        modules_.emplace_back(dotted, file, (shownFolder_ / file).string(),
                              exists(file) ? readTextFile(environment_.resolve((shownFolder_ / file).string())) : "");
    find(parentOf(dotted), true);
    survey(module);
    return &module;
  }

  static std::string parentOf(const std::string& dotted) {
    return dotted.substr(0, dotted.find('.') == std::string::npos ? 0 : dotted.rfind('.'));
  }
  bool isOwn(const OwnModule& module, const Syntax& alias) {
    const std::string path = pathOf(module, alias);
    return find(path) != nullptr || find(parentOf(path)) != nullptr;
  }

  /// Loads what it imports, and notes the names that no variable of another module may take.
  void survey(OwnModule& module) {
    const Syntax& root = module.parsed.root;
    for (const Syntax* target : assignmentTargets(root)) {
      if (target->is(Kind::Name)) {
        ++module.bindings[target->text];
      }
    }
    forEachNode(
        root,
        [&](const Syntax& node) {
          if ((node.is(Kind::Alias) || node.is(Kind::Function) || node.is(Kind::Class)) && isIdentifier(node.text)) {
            ++module.bindings[node.text];
          }
        },
        false);
    forEachNode(root, [&](const Syntax& node) {
      for (const Syntax& name : node.is(Kind::Global) ? node.children : std::vector<Syntax>()) {
        module.bindings[name.text] += node.text == "global" ? 2 : 0;
      }
      for (const Syntax* target : node.is(Kind::Block) ? assignmentTargets(node) : std::vector<const Syntax*>()) {
        assignedMembers_.insert(target->is(Kind::Attribute) ? target->text : "");
      }
    });
    const std::vector<const Syntax*> free = freeNames(root);
    const std::set<const Syntax*> globals(free.begin(), free.end());
    forEachNode(root, [&](const Syntax& node) {
      const bool isBuiltin = isPythonBuiltin(node.text) && !module.bindings.contains(node.text);
      if (node.is(Kind::Parameter) || (node.is(Kind::Name) && (!globals.contains(&node) || isBuiltin))) {
        locals_.insert(replacedAll(node.text, "*", ""));
      } else if (node.is(Kind::Import) &&
                 std::ranges::any_of(node.children, [&](const Syntax& alias) { return isOwn(module, alias); }) &&
                 node.position.column != 1) {
        unsupported("an import that is not at the top level");
      }
    });
  }

  /// `owner` tells apart the things that want one name. Imports of one library share theirs.
  std::string claim(const OwnModule& module, const std::string& wanted, const std::string& owner) {
    const auto isTaken = [&](const std::string& name) {
      const auto holder = owners_.find(name);
      return holder != owners_.end() ? holder->second != owner : locals_.contains(name);
    };
    std::string name = wanted;
    while (isTaken(name) && !(module.dotted.empty() && !owners_.contains(name))) {
      name.insert(0, (module.dotted.empty() ? "main" : module.dotted.substr(module.dotted.rfind('.') + 1)) + "_");
    }
    owners_.emplace(name, owner);
    return name;
  }
  const Meaning& variableOf(OwnModule& module, const std::string& name) {
    if (!module.meanings.contains(name)) {
      module.meanings[name] = {claim(module, name, module.dotted + "." + name)};
    }
    return module.meanings.at(name);
  }

  static std::string markFor(const OwnModule& module, int line) {
    return fmt::format("\n{}{} {}\n\n", lineMark, line - 1, *module.parsed.source.name());
  }
  /// The text of the module and its packages, as far as they have not run yet.
  std::string load(OwnModule& module) {
    OwnModule* package = find(parentOf(module.dotted));
    std::string text = package != nullptr ? load(*package) : "";
    if (package != nullptr && !package->bindings.contains(module.dotted.substr(package->dotted.size() + 1))) {
      package->meanings[module.dotted.substr(package->dotted.size() + 1)] = {.module = &module};
    }
    return module.isStarted ? text : text + markFor(module, 1) + textOf(module);
  }

  /// For `from source import name as bound`. Gives an assignment if the two cannot simply be one variable.
  std::string takeName(OwnModule& module, const std::string& bound, OwnModule& source, const std::string& name) {
    if (!source.isFinished || !source.meanings.contains(name)) {
      unsupported("a name that its module does not have yet");
    }
    const Meaning& meaning = source.meanings.at(name);
    const bool isFixed = source.bindings[name] <= 1 && !assignedMembers_.contains(name);
    if (module.bindings[bound] <= 1 && (meaning.module != nullptr || (isFixed && !module.meanings.contains(bound)))) {
      module.meanings[bound] = meaning;
      return "";
    }
    if (meaning.module != nullptr) {
      unsupported("a module whose name is bound twice");
    }
    return fmt::format("; {} = {}", variableOf(module, bound).variable, meaning.variable);
  }

  void linkImport(OwnModule& module, const Syntax& statement) {
    std::string loaded;
    std::string rest = "pass";
    for (const Syntax& alias : statement.children) {
      const std::string path = pathOf(module, alias);
      OwnModule* whole = find(path);
      OwnModule* source = find(parentOf(path));
      const std::string name = path.substr(path.rfind('.') + 1);
      const bool isFrom = module.parsed.source.textOf(statement.span).starts_with("from");
      if (whole != nullptr && !(isFrom && source != nullptr && source->bindings.contains(name))) {
        loaded += load(*whole);
        const bool bindsPackage = !isFrom && alias.constant.toText() != path;
        module.meanings[alias.text] = {.module = bindsPackage ? find(alias.text) : whole};
        if (module.bindings[alias.text] > 1 && !bindsPackage) {
          unsupported("a module whose name is bound twice");
        }
      } else if (source == nullptr || !isFrom) {
        unsupported("an import of the user's modules together with others");
      } else {
        loaded += load(*source);
        rest += name != "*" ? takeName(module, alias.text, *source, name) : takeAll(module, *source);
      }
    }
    const int lastLine = module.parsed.source.positionOf(statement.span.end).line;
    module.edits[statement.span.begin] = {statement.span.end, loaded + markFor(module, lastLine) + rest};
  }

  std::string takeAll(OwnModule& module, OwnModule& source) {
    if (source.bindings.contains("__all__")) {
      unsupported("a module with __all__");
    }
    std::string assignments;
    for (const auto& [name, meaning] : source.meanings) {
      const bool isShared = module.meanings.contains(name) && module.meanings.at(name).variable == meaning.variable;
      if (!name.starts_with('_') && !isShared) {
        ++module.bindings[name];
        assignments += takeName(module, name, source, name);
      }
    }
    return assignments;
  }

  /// The names of definitions, and those that imports of libraries bind.
  void renameBinding(OwnModule& module, const Syntax& node) {
    if (node.is(Kind::Alias) && node.text != "*" && !isOwn(module, node)) {
      const std::string path = node.constant.toText();
      if (module.bindings[node.text] == 1 && !module.meanings.contains(node.text)) {
        module.meanings[node.text] = {claim(module, node.text, path)};
      }
      if (const std::string& name = variableOf(module, node.text).variable; name != node.text) {
        const std::string_view written = module.parsed.source.textOf(node.span);
        if (written.starts_with(path + ".")) {
          unsupported("a package whose name is taken");
        }
        module.edits[node.span.begin] = {node.span.end,
                                         fmt::format("{} as {}", written.substr(0, written.find(' ')), name)};
      }
    } else if (const auto* at = node.constant.get<std::int64_t>(); at != nullptr && node.kind >= Kind::Function) {
      module.edits[*at] = {*at + node.text.size(), variableOf(module, node.text).variable};
    }
  }

  /// Nothing unless it is a global name, or a member of one of the modules.
  std::optional<Meaning> meaningOf(OwnModule& module, const Syntax& node, const std::set<const Syntax*>& globals) {
    if (globals.contains(&node) && (module.bindings.contains(node.text) || module.meanings.contains(node.text))) {
      return variableOf(module, node.text);
    }
    const auto owner = node.is(Kind::Attribute) ? meaningOf(module, node[0], globals) : std::nullopt;
    if (!owner || owner->module == nullptr) {
      return std::nullopt;
    }
    if (!owner->module->meanings.contains(node.text)) {
      unsupported("a name that its module does not have");
    }
    return owner->module->meanings.at(node.text);
  }

  void renameUses(OwnModule& module, const Syntax& node, const std::set<const Syntax*>& globals) {
    if (const std::optional<Meaning> meaning = meaningOf(module, node, globals)) {
      if (meaning->module != nullptr) {
        unsupported("a module that is used as an object");
      }
      module.edits[node.span.begin] = {node.span.end, meaning->variable};
      return;
    }
    if (globals.contains(&node) && !module.dotted.empty() && isAmong(node.text, "__name__ __file__")) {
      module.edits[node.span.begin] = {node.span.end, node.text == "__name__"
                                                          ? pythonQuoted(module.dotted)
                                                          : fmt::format("(__file__[:-len({})] + {})",
                                                                        pythonQuoted(modules_.front().relativeFile),
                                                                        pythonQuoted(module.relativeFile))};
    }
    for (const Syntax* target :
         node.is(Kind::Function) || node.is(Kind::Class) ? assignmentTargets(node[1]) : std::vector<const Syntax*>()) {
      if (target->is(Kind::Attribute) && meaningOf(module, *target, globals)) {
        unsupported("a function that assigns to a module's variable");
      }
    }
    for (const Syntax& child : node.children) {
      renameUses(module, child, globals);
    }
  }

  std::string textOf(OwnModule& module) {
    module.isStarted = true;
    const Syntax& root = module.parsed.root;
    for (const Syntax& statement : root.children) {
      const bool isImport = statement.is(Kind::Import);
      if (isImport &&
          std::ranges::any_of(statement.children, [&](const Syntax& alias) { return isOwn(module, alias); })) {
        linkImport(module, statement);
      } else if (!module.dotted.empty() &&
                 (isImport ? statement[0].constant.toText().starts_with("__future__")
                           : statement.is(Kind::Expression) && statement[0].is(Kind::Constant))) {
        // Neither belongs in the middle of a script.
        const auto lines = std::ranges::count(module.parsed.source.textOf(statement.span), '\n');
        module.edits[statement.span.begin] = {statement.span.end, std::string(lines, '\n') + "pass"};
      } else {
        forEachNode(statement, [&](const Syntax& node) { renameBinding(module, node); }, false);
      }
    }
    const std::vector<const Syntax*> free = freeNames(root);
    renameUses(module, root, {free.begin(), free.end()});
    module.isFinished = true;
    const std::string& original = module.parsed.source.text();
    std::string text;
    std::size_t at = 0;
    for (const auto& [begin, edit] : module.edits) {
      text.append(original, at, begin - at).append(edit.second);
      at = edit.first;
    }
    return text.append(original, at);
  }

  const Environment& environment_;
  std::filesystem::path shownFolder_;
  std::filesystem::path folder_;
  /// The script comes first.
  std::deque<OwnModule> modules_;
  /// By linked name, the module's variable or the library's path that has it.
  std::map<std::string, std::string> owners_;
  /// What is local to some function, or is one of Python's own names that is in use.
  std::set<std::string> locals_;
  std::set<std::string> assignedMembers_;
};

} // namespace

std::string withOwnModules(const std::string& text, const std::string& fileName, const Environment& environment) {
  try {
    Linker linker(text, fileName, environment);
    return linker.hasModules() ? linker.link() : text;
  } catch (const Error&) {
    // Tracing the script as it is reports its own faults, and refuses what needs the modules.
    return text;
  }
}

} // namespace millrace

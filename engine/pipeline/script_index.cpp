#include "engine/pipeline/script_index.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/function/library.h"
#include "engine/pipeline/plan.h"
#include <deque>

namespace millrace {

namespace {

bool startsWithAny(std::string_view path, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return path.starts_with(start); });
}

} // namespace

void visitSyntax(const Syntax& node, const std::function<bool(const Syntax&)>& visit) {
  if (visit(node)) {
    for (const Syntax& child : node.children) {
      visitSyntax(child, visit);
    }
  }
}

void Draws::add(const Draws& other) {
  drawn.insert(other.drawn.begin(), other.drawn.end());
  seeded.insert(other.seeded.begin(), other.seeded.end());
  reorders = reorders || other.reorders;
}

void ScriptIndex::add(const Syntax& root) {
  visitSyntax(root, [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Alias) && node.text != "*") {
      imports_[node.text] = node.constant.toText();
    } else if (node.is(Syntax::Kind::Alias)) {
      const std::string path = node.constant.toText();
      const std::string package = path.substr(0, path.size() - 1);
      visitSyntax(root, [&](const Syntax& name) {
        if (name.is(Syntax::Kind::Name) && library().findFunction(package + name.text) != nullptr) {
          imports_.emplace(name.text, package + name.text);
        }
        return true;
      });
    } else if (node.is(Syntax::Kind::Function) && !node.text.empty()) {
      functions_.emplace(node.text, &node);
    } else if (node.is(Syntax::Kind::Assign) && node[0].is(Syntax::Kind::Function)) {
      functions_.emplace(node[1].text, &node[0]);
    } else if (node.is(Syntax::Kind::Assign) && node[1].is(Syntax::Kind::Name) &&
               pathOf(node[0]).starts_with("tensorflow")) {
      imports_[node[1].text] = pathOf(node[0]);
    } else if (node.is(Syntax::Kind::Class)) {
      for (const Syntax& member : node[1].children) {
        if (member.text == "__init__" || member.text == "__post_init__") {
          functions_.emplace(node.text, &member);
        }
      }
    }
    return true;
  });
}

std::string ScriptIndex::pathOf(const Syntax& expression) const {
  if (expression.is(Syntax::Kind::Attribute)) {
    const std::string owner = pathOf(expression[0]);
    return owner.empty() ? ""
                         : replacedAll(replacedAll(owner + "." + expression.text, ".compat.v1", ""), ".compat.v2", "");
  }
  const auto found = expression.is(Syntax::Kind::Name) ? imports_.find(expression.text) : imports_.end();
  return found == imports_.end() ? "" : found->second;
}

std::vector<const Syntax*> ScriptIndex::functionsCalledBy(const Syntax& callee) const {
  std::vector<const Syntax*> found;
  if (callee.is(Syntax::Kind::Name) || (callee.is(Syntax::Kind::Attribute) && pathOf(callee).empty())) {
    for (auto [entry, end] = functions_.equal_range(callee.text); entry != end; ++entry) {
      found.push_back(entry->second);
    }
  }
  return found;
}

bool ScriptIndex::readsOutside(const Syntax& node) const {
  // A reader that is only named, as the function of an interleave, reads while the pipeline runs.
  if (const std::string callee = node.is(Syntax::Kind::Call) ? pathOf(node[0]) : "";
      callee.starts_with("tensorflow.data.")) {
    return callee.ends_with(".list_files") || callee.ends_with("_dataset") ||
           (callee.ends_with("Dataset") && !callee.ends_with(".Dataset"));
  }
  if (!node.is(Syntax::Kind::Name) && !node.is(Syntax::Kind::Attribute)) {
    return false;
  }
  const std::string path = pathOf(node);
  if (path.empty()) {
    static const std::set<std::string_view> methods = {"glob",   "rglob",  "iterdir", "read_text", "read_bytes", "open",
                                                       "exists", "is_dir", "is_file", "stat",      "expanduser"};
    return node.is(Syntax::Kind::Attribute) ? methods.contains(node.text) : node.text == "open" || node.text == "input";
  }
  if (path.starts_with("os.")) {
    return startsWithAny(path.substr(3), {"listdir", "scandir", "walk", "stat", "environ", "getenv", "cpu_count",
                                          "path.exists", "path.is", "path.get", "path.expand"});
  }
  if (path.starts_with("tensorflow.")) {
    return !path.ends_with(".join") &&
           startsWithAny(path.substr(path.find('.') + 1),
                         {"io.gfile.", "gfile.", "io.read_file", "read_file", "io.matching_files", "distribute.",
                          "config.", "lookup.TextFileInitializer"});
  }
  return startsWithAny(path, {"glob.", "multiprocessing.", "time.", "datetime.", "socket.", "io.open",
                              "pathlib.Path.home", "numpy.load", "numpy.fromfile", "numpy.genfromtxt"});
}

Draws ScriptIndex::drawsOf(const Syntax& node) const {
  const std::string path = node.is(Syntax::Kind::Call) ? pathOf(node[0]) : "";
  if (path.ends_with("keras.utils.set_random_seed")) {
    return {.seeded = {Generator::Python, Generator::NumPy, Generator::TensorFlow}};
  }
  const bool isTensorFlow =
      startsWithAny(path, {"tensorflow.random", "tensorflow.image.random_", "tensorflow.set_random_seed"}) &&
      path.find("stateless") == std::string::npos;
  if (!isTensorFlow && !startsWithAny(path, {"random.", "numpy.random."})) {
    return {};
  }
  const Generator generator = isTensorFlow                  ? Generator::TensorFlow
                              : path.starts_with("random.") ? Generator::Python
                                                            : Generator::NumPy;
  const auto isGiven = [](const Syntax& value) {
    return !value.is(Syntax::Kind::Constant) || !value.constant.isNone();
  };
  const bool hasArgument =
      node.children.size() > 1 && isGiven(node[1].is(Syntax::Kind::Keyword) ? node[1][0] : node[1]);
  if (path.ends_with("seed")) {
    return hasArgument ? Draws{.seeded = {generator}} : Draws();
  }
  const bool makesGenerator = path.ends_with(".Random") || path.ends_with(".RandomState") || path.ends_with("_rng");
  if (makesGenerator && hasArgument) {
    return {};
  }
  const bool hasOwnSeed = std::ranges::any_of(node.children, [&](const Syntax& argument) {
    return argument.is(Syntax::Kind::Keyword) && argument.text == "seed" && isGiven(argument[0]);
  });
  return {{generator},
          hasOwnSeed ? std::set{generator} : std::set<Generator>(),
          startsWithAny(path.substr(path.rfind('.') + 1),
                        {"shuffle", "random_shuffle", "permutation", "sample", "choice"})};
}

Draws drawsWhileBuilding(const Document& document) {
  std::deque<ParsedSource> sources;
  sources.emplace_back(definitionsSourceName, document.definitions());
  for (const proto::Stage* stage : stagesOfOutputs(document)) {
    for (const proto::Argument& argument : stage->arguments()) {
      sources.emplace_back(sourceNameOf(*stage, argument.name()), argument.source());
    }
  }
  ScriptIndex index;
  std::vector<const Syntax*> open;
  for (const ParsedSource& source : sources) {
    index.add(source.root);
    open.push_back(&source.root);
  }
  Draws draws;
  for (std::set<const Syntax*> followed; !open.empty();) {
    const Syntax& code = *open.back();
    open.pop_back();
    visitSyntax(code, [&](const Syntax& node) {
      draws.add(index.drawsOf(node));
      for (const Syntax* function :
           node.is(Syntax::Kind::Call) ? index.functionsCalledBy(node[0]) : std::vector<const Syntax*>()) {
        if (followed.insert(function).second) {
          open.push_back(&(*function)[1]);
        }
      }
      return !node.is(Syntax::Kind::Function);
    });
  }
  return draws;
}

} // namespace millrace

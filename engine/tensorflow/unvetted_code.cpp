#include "engine/tensorflow/unvetted_code.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/function/function.h"
#include "engine/function/library.h"
#include "engine/io/input_stream.h"
#include "engine/script/outside_code.h"
#include "engine/script/syntax.h"
#include <deque>

namespace millrace {

namespace {

/// Members of paths, arrays, datasets, flags, tensors and generators that write, or lead to code that can.
constexpr std::string_view writingMembers =
    "chmod copy_into hardlink_to lchmod link_to mkdir move move_into rename rmdir symlink_to touch unlink write_bytes "
    "write_text ctypes dump tofile save append_flags_into_file graph outer_graph get_concrete_function extended "
    "cluster_resolver ag_frame cr_frame gi_frame tb_frame f_back f_builtins f_globals f_locals os sys";
/// They run text as code, or reach what has no name in the code.
constexpr std::string_view reflectingBuiltins = "breakpoint compile eval exec globals help locals vars";

/// As the library spells it.
std::string libraryPathOf(const std::string& imported) {
  const std::string package = imported.substr(0, imported.find('.'));
  const std::string rest = imported.substr(package.size());
  return package == "tensorflow" ? "tf" + replacedAll(replacedAll(rest, ".compat.v1", ""), ".compat.v2", "")
         : package == "numpy"    ? "np" + rest
                                 : imported;
}

struct LibraryEntry {
  explicit LibraryEntry(const std::string& imported) {
    const std::string path = libraryPathOf(imported);
    isModule = path == "tf.compat" || path == "typing";
    isKnown = isAmong(path, "logging.debug logging.info logging.warning logging.error") ||
              (path.starts_with("typing.") && std::isupper(static_cast<unsigned char>(path[path.find('.') + 1])) != 0);
    for (const std::string& spelling : {path, path.starts_with("tf.") ? "tf.compat.v1" + path.substr(2) : path}) {
      function = function != nullptr ? function : library().findFunction(spelling);
      isKnown = isKnown || function != nullptr || library().findConstant(spelling) != nullptr;
      isModule = isModule || library().isModule(spelling);
    }
    // The tracer only pretends to run it, and the real one asks the network.
    isKnown = isKnown && path.find("ClusterResolver") == std::string::npos;
  }
  bool is(std::string_view name) const { return function != nullptr && function == library().findFunction(name); }

  const FunctionDescriptor* function = nullptr;
  /// A function or a constant.
  bool isKnown = false;
  bool isModule = false;
};

bool isLibraryMember(const std::string& name) {
  return std::ranges::any_of(library().functions(), [ending = "." + name](const FunctionDescriptor& function) {
    return std::ranges::any_of(function.names, [&](const std::string& each) { return each.ends_with(ending); });
  });
}

/// Python reads full-width and styled letters as plain ones. These are the first bytes of the blocks that have them.
bool mayBeDisguised(std::string_view name) {
  return name.find_first_of("\xC2\xC4\xC5\xC7\xCA\xCB\xE1\xE2\xEA\xEF\xF0") != std::string_view::npos;
}

/// Whether the arguments from `firstSetting` on are constants that ask for nothing but reading.
bool onlyReads(const Syntax& call, std::size_t firstSetting) {
  for (std::size_t i = 1; i < call.children.size(); ++i) {
    const bool isNamed = call[i].is(Syntax::Kind::Keyword);
    const bool isFree = isNamed ? isAmong(call[i].text, "file name encoding errors newline")
                                : i <= firstSetting && !call[i].is(Syntax::Kind::Starred);
    const Syntax& value = isNamed ? call[i][0] : call[i];
    if (!isFree && !(value.is(Syntax::Kind::Constant) && isAmong(value.constant.repr(), "'r' 'rb' 'rt' False None"))) {
      return false;
    }
  }
  return true;
}

class CodeVetter {
public:
  using Kind = Syntax::Kind;

  /// Sources share their global names. One that cannot be parsed is unvetted as a whole.
  void add(const std::string& name, const std::string& text) {
    result_.content += fmt::format("{}:{}", text.size(), text);
    try {
      sources_.emplace_back(name, text);
    } catch (const Error&) {
      result_.uses.push_back({name, "code that cannot be read", std::string(trimmed(text))});
    }
  }

  void addAlias(const std::string& name, const std::string& imported) { aliases_.emplace(name, imported); }
  /// Where Python finds the user's own modules.
  void setFolder(std::filesystem::path folder) { folder_ = std::move(folder); }

  UnvettedCode vet() {
    for (const ParsedSource& source : sources_) {
      const std::vector<const Syntax*> free = freeNames(source.root);
      globalUses_.insert(free.begin(), free.end());
      collectNames(source.root, Within::Module);
    }
    for (const ParsedSource& source : sources_) {
      source_ = &source;
      read(source.root, source.root);
    }
    if (isPathTypeAtHand_) {
      result_.uses.insert(result_.uses.end(), replaceCalls_.begin(), replaceCalls_.end());
    }
    return std::move(result_);
  }

private:
  enum class Within : std::uint8_t { Module, Function, Class };

  void collectNames(const Syntax& node, Within scope) {
    const auto bind = [&](const std::string& name, const std::string& path, const Syntax& value) {
      addAlias(name, path);
      if (scope == Within::Function) {
        localAliases_.insert(name);
      }
      // As a member of a class, a module could be reached by names that are not followed.
      if (scope != Within::Class) {
        followed_.emplace(&value, path);
      }
    };
    if (node.is(Kind::Alias)) {
      bind(node.text, node.constant.toText(), node);
    } else if (node.is(Kind::Assign) && node.children.size() == 2 && node[1].is(Kind::Name)) {
      for (const std::string& path : pathsOf(node[0])) {
        if (const LibraryEntry entry(path); entry.isModule && !entry.isKnown) {
          bind(node[1].text, path, node[0]);
          followed_.emplace(&node[1], path);
        }
      }
    } else if (node.is(Kind::Name) && scope == Within::Class) {
      globalUses_.insert(&node);
    } else if (node.is(Kind::Function) || node.is(Kind::Class)) {
      ownNames_.insert(node.text);
    } else if (node.is(Kind::Block)) {
      for (const Syntax* target : assignmentTargets(node)) {
        ownNames_.insert(target->text);
      }
    }
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      collectNames(node[i], i == 1 && node.is(Kind::Function) ? Within::Function
                            : i == 1 && node.is(Kind::Class)  ? Within::Class
                                                              : scope);
    }
  }

  /// The modules, and their members, that it may name, whichever branches run.
  std::vector<std::string> pathsOf(const Syntax& node) const {
    std::vector<std::string> paths;
    if (node.is(Kind::Attribute)) {
      for (const std::string& owner : pathsOf(node[0])) {
        if (const std::string path = owner + "." + node.text;
            !LibraryEntry(owner).isKnown || LibraryEntry(path).isKnown) {
          paths.push_back(path);
        }
      }
    } else if (node.is(Kind::Name) && (globalUses_.contains(&node) || localAliases_.contains(node.text))) {
      for (auto at = aliases_.lower_bound({node.text, ""}); at != aliases_.end() && at->first == node.text; ++at) {
        paths.push_back(at->second);
      }
    }
    return paths;
  }

  UnvettedCode::Use useOf(const Syntax& node, const std::string& name) const {
    const std::string& text = source_->source.text();
    const std::size_t begin = node.span.begin == 0 ? 0 : text.rfind('\n', node.span.begin - 1) + 1;
    return {node.position.toString(), name,
            std::string(trimmed(std::string_view(text).substr(begin, text.find('\n', node.span.end) - begin)))};
  }
  void noteUnless(bool isHarmless, const Syntax& node, const std::string& name) {
    if (!isHarmless && noted_.insert(node.position.toString()).second) {
      result_.uses.push_back(useOf(node, name));
    }
  }

  static bool isChild(const Syntax& node, const Syntax& parent, Kind kind, std::size_t index) {
    return parent.is(kind) && index < parent.children.size() && &node == &parent[index];
  }
  bool isOutsideName(const Syntax& node) const {
    return node.is(Kind::Attribute)
               ? isOutsideName(node[0])
               : (globalUses_.contains(&node) || !pathsOf(node).empty()) && !ownNames_.contains(node.text);
  }
  bool isOnlyNames(const Syntax& node) const {
    return (node.is(Kind::Name) || node.is(Kind::Attribute) || node.is(Kind::Constant) || node.is(Kind::Tuple) ||
            node.is(Kind::List) || (node.is(Kind::Subscript) && isOutsideName(node[0]))) &&
           std::ranges::all_of(node.children, [&](const Syntax& child) { return isOnlyNames(child); });
  }
  /// As a type, which Python looks up and hands to no code.
  bool isOnlyLookedAt(const Syntax& node, const Syntax& parent) const {
    const bool isTested = isChild(node, parent, Kind::Call, 2) && parent[0].is(Kind::Name) &&
                          parent[0].text == "isinstance" && isOutsideName(parent[0]);
    return (isTested || isChild(node, parent, Kind::Parameter, 1) || isChild(node, parent, Kind::Function, 3) ||
            isChild(node, parent, Kind::Annotated, 2) || isChild(node, parent, Kind::Handler, 2)) &&
           isOnlyNames(node);
  }

  void read(const Syntax& node, const Syntax& parent) {
    if (isOnlyLookedAt(node, parent)) {
      return;
    }
    const Syntax* call = isChild(node, parent, Kind::Call, 0) ? &parent : nullptr;
    const std::vector<std::string> paths = pathsOf(node);
    for (const std::string& path : paths) {
      readImported(node, parent, path);
    }
    if (node.is(Kind::Alias)) {
      readImport(node);
    } else if (node.is(Kind::Name)) {
      noteUnless(!mayBeDisguised(node.text) && (!globalUses_.contains(&node) || isHarmlessBuiltin(node.text, call)),
                 node, node.text);
    } else if (node.is(Kind::Attribute)) {
      noteUnless(isHarmlessMember(node[0], node.text, call), node, "." + node.text);
    }
    for (const Syntax& child : node.children) {
      read(child, node);
    }
  }

  void readImport(const Syntax& alias) {
    const std::string path = alias.constant.toText();
    const std::string package = path.substr(0, path.find('.'));
    std::error_code ignored;
    const bool isOwnFile = !folder_.empty() && std::filesystem::is_regular_file(folder_ / (package + ".py"), ignored);
    const bool isOwn =
        isOwnFile || (!folder_.empty() && std::filesystem::exists(folder_ / package / "__init__.py", ignored));
    if (isOwnFile) {
      result_.content += readTextFile(folder_ / (package + ".py"));
    }
    // A private module, such as __main__, may be a program.
    const bool isUsual =
        package == "__future__" ||
        (!package.empty() && package[0] != '_' && isUsualModule(path) &&
         source_->source.textOf(alias.span).find(".__") == std::string::npos && path.find(".__") == std::string::npos);
    noteUnless(isUsual && !isOwn && alias.text != "*" && !mayBeDisguised(alias.text) &&
                   followed_.contains({&alias, path}),
               alias, "the import of " + path);
  }

  void readImported(const Syntax& node, const Syntax& parent, const std::string& path) {
    const LibraryEntry entry(path);
    const bool isCalled = isChild(node, parent, Kind::Call, 0);
    if (entry.is("open") || entry.is("tf.io.gfile.GFile") || entry.is("np.load")) {
      noteUnless(isCalled && onlyReads(parent, 1), node, path);
    } else if (entry.isKnown) {
      isPathTypeAtHand_ = isPathTypeAtHand_ || (entry.is("pathlib.Path") && !isCalled);
    } else {
      const bool isEnvironment =
          path == "os.environ" && (parent.is(Kind::Unary) || isChild(node, parent, Kind::Subscript, 0));
      noteUnless(parent.is(Kind::Attribute) || isEnvironment || followed_.contains({&node, path}), node, path);
    }
  }

  bool isHarmlessBuiltin(const std::string& name, const Syntax* call) {
    isPathTypeAtHand_ = isPathTypeAtHand_ || name == "type";
    if (isAmong(name, "getattr setattr delattr")) {
      return call != nullptr && call->children.size() > 2 && (*call)[2].is(Kind::Constant) &&
             !(*call)[1].is(Kind::Starred) && isHarmlessMember((*call)[1], (*call)[2].constant.repr(), nullptr);
    }
    if (name == "open") {
      return call != nullptr && onlyReads(*call, 1);
    }
    return !isAmong(name, reflectingBuiltins) &&
           (!name.starts_with("__") || isAmong(name, "__name__ __file__ __doc__"));
  }

  bool isHarmlessMember(const Syntax& owner, std::string name, const Syntax* call) {
    std::erase(name, '\'');
    if (name == "open") {
      return call != nullptr && onlyReads(*call, pathsOf(owner).empty() ? 0 : 1);
    }
    if (name == "replace") {
      // That of text takes two arguments. That of a path takes one, or two if it is called on the type.
      const bool takesTwo = call != nullptr && call->children.size() > 2 && !containsSyntax(*call, Kind::Starred);
      if (takesTwo) {
        replaceCalls_.push_back(useOf(*call, ".replace"));
      }
      return takesTwo;
    }
    if (isAmong(name, writingMembers) || mayBeDisguised(name)) {
      return false;
    }
    if (name.starts_with("__")) {
      return isAmong(name, "__name__ __len__ __getitem__") ||
             (name == "__init__" && owner.is(Kind::Call) && owner[0].text == "super");
    }
    if (name.starts_with('_')) {
      return (isAmong(owner.text, "self cls") && ownNames_.contains(name)) || isLibraryMember(name);
    }
    return call == nullptr || ownNames_.contains(name) || isLibraryMember(name) || !pathsOf(owner).empty();
  }

  std::deque<ParsedSource> sources_;
  const ParsedSource* source_ = nullptr;
  std::filesystem::path folder_;
  /// Names, with the dotted paths that they are bound to.
  std::set<std::pair<std::string, std::string>> aliases_;
  /// The aliases that are made in a function, and so count in every scope.
  std::set<std::string> localAliases_;
  /// The imports and modules that are bound to an alias, whose uses are read instead.
  std::set<std::pair<const Syntax*, std::string>> followed_;
  std::set<const Syntax*> globalUses_;
  /// The variables, functions and attributes that the code defines.
  std::set<std::string> ownNames_;
  bool isPathTypeAtHand_ = false;
  std::vector<UnvettedCode::Use> replaceCalls_;
  std::set<std::string> noted_;
  UnvettedCode result_;
};

} // namespace

std::string UnvettedCode::describe() const {
  const Use& first = uses.front();
  constexpr std::size_t longestQuote = 120;
  return fmt::format("code that Millrace has not found harmless ({}: {}, in {}{})", first.place, first.name,
                     pythonQuoted(first.line.substr(0, longestQuote)),
                     uses.size() > 1 ? fmt::format("; {} more", uses.size() - 1) : "");
}

UnvettedCode findUnvettedCode(const Document& document) {
  CodeVetter vetter;
  // An export may import these itself.
  vetter.addAlias("tf", "tensorflow");
  vetter.addAlias("tf_v1", "tensorflow");
  vetter.addAlias("os", "os");
  vetter.add(std::string(definitionsSourceName), document.definitions());
  for (const proto::Stage* stage : stagesOfOutputs(document)) {
    vetter.add(sourceNameOf(*stage, "global_seed"), stage->global_seed());
    for (const proto::Argument& argument : stage->arguments()) {
      vetter.add(sourceNameOf(*stage, argument.name()), argument.source());
    }
  }
  return vetter.vet();
}

UnvettedCode findUnvettedCode(const Script& script, const std::filesystem::path& baseDirectory) {
  CodeVetter vetter;
  vetter.setFolder(std::filesystem::absolute(baseDirectory / script.fileName).parent_path());
  vetter.add(script.fileName, script.text);
  return vetter.vet();
}

} // namespace millrace

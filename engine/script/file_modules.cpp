#include "engine/core/text.h"
#include "engine/io/file_pattern.h"
#include "engine/io/input_stream.h"
#include "engine/script/containers.h"
#include "engine/script/python_library.h"

namespace millrace {

namespace {

namespace fs = std::filesystem;

const Text& pathText(Call& call) { return call.object<Text>("path", "a path"); }

/// For a path that is about to be looked up.
std::string usedPath(Call& call) {
  Trace::current().notePath(call["path"]);
  return call.text("path");
}

fs::file_status statusOf(Call& call) {
  std::error_code ignored;
  return fs::status(Trace::current().environment().resolve(usedPath(call)), ignored);
}

Value joinPaths(const std::vector<Value>& parts, Text::Kind kind) {
  auto result = std::make_shared<Text>("", kind);
  for (const Value& part : parts) {
    const std::string text = part.toText();
    if (result->text.empty() || text.starts_with('/')) {
      result->literal = part.as<Text>() != nullptr ? part.as<Text>()->literal : SourceSpan();
    }
    result->text = (fs::path(result->text) / text).string();
  }
  if (kind == Text::Kind::Path) {
    fs::path tidy;
    for (const fs::path& part : fs::path(result->text)) {
      if (part != "." && !part.empty()) {
        tidy /= part;
      }
    }
    result->text = tidy.empty() ? "." : tidy.string();
  }
  return result;
}

Value normalPath(const fs::path& path, Text::Kind kind) {
  std::string text = path.lexically_normal().string();
  if (text.size() > 1 && text.ends_with('/')) {
    text.pop_back();
  }
  return std::make_shared<Text>(text.empty() ? "." : text, kind);
}

fs::path absolutePath(std::string_view path) {
  return fs::absolute(Trace::current().environment().resolve(path) / ".");
}

Value globPaths(const std::vector<Value>& patterns, GlobStyle style, Text::Kind kind) {
  std::vector<Value> paths;
  for (const Value& pattern : patterns) {
    Trace::current().notePath(pattern);
    for (std::string& path : matchFiles(Trace::current().environment(), pattern.toText(), style)) {
      paths.emplace_back(std::make_shared<Text>(std::move(path), kind));
    }
  }
  return Value::list(std::move(paths));
}

Value globBelow(Call& call, const std::vector<Value>& pattern) {
  std::vector<Value> parts = pattern;
  parts.insert(parts.begin(), call["path"]);
  return globPaths({joinPaths(parts, Text::Kind::Path)}, GlobStyle::PythonRecursive, Text::Kind::Path);
}

Value openForReading(Call& call) {
  const std::string mode = call.text("mode");
  if (mode.find_first_of("wax+") != std::string::npos) {
    unsupported("a script cannot write files");
  }
  if (call.has("encoding")) {
    call.choice("encoding", {"utf-8", "utf8", "ascii"});
  }
  const Tensor bytes = readWholeFile(Trace::current().environment(), usedPath(call));
  const Value content = mode.find('b') != std::string::npos
                            ? Value(std::make_shared<Text>(std::string(bytes.text()), Text::Kind::Bytes))
                            : Value(replacedAll(bytes.text(), "\r\n", "\n"));
  return Value::record("file", {{"content", content}});
}

void registerPathNames(Library& library) {
  library.addConstant("os.sep os.path.sep", "/");
  library.add("os.path.join tf.io.gfile.join", "*args", "Joins parts of a path.",
              [](Call& call) { return joinPaths(call["args"].items(), Text::Kind::Str); });
  library.add("pathlib.{Path,PurePath} Path.joinpath", "*args", "A path.",
              [](Call& call) { return joinPaths(call["args"].items(), Text::Kind::Path); });
  library.add("os.path.basename", "path", "The last part of a path.",
              [](Call& call) -> Value { return fs::path(call.text("path")).filename().string(); });
  library.add("os.path.dirname", "path", "A path without its last part.", [](Call& call) {
    return derivedText(pathText(call), fs::path(call.text("path")).parent_path().string());
  });
  library.add("os.path.split", "path", "The folder and the last part.", [](Call& call) {
    return Value::tuple({invoke("os.path.dirname", {call["path"]}), invoke("os.path.basename", {call["path"]})});
  });
  library.add("os.path.splitext", "path", "A path without its extension, and the extension.", [](Call& call) {
    return Value::tuple({derivedText(pathText(call), fs::path(call.text("path")).replace_extension().string()),
                         fs::path(call.text("path")).extension().string()});
  });
  library.add("os.path.normpath", "path", "A path without . and .. parts.", [](Call& call) {
    return derivedText(pathText(call), normalPath(call.text("path"), Text::Kind::Str).toText());
  });
  library.add("os.path.{abspath,realpath} Path.{resolve,absolute}", "path", "An absolute path.",
              [](Call& call) { return normalPath(absolutePath(usedPath(call)), pathText(call).kind); });
  library.add("os.path.relpath", "path, start='.'", "A path as seen from a folder.", [](Call& call) {
    return normalPath(absolutePath(call.text("path"))
                          .lexically_normal()
                          .lexically_proximate(absolutePath(call.text("start")).lexically_normal()),
                      Text::Kind::Str);
  });
  library.add("os.path.expanduser Path.expanduser", "path", "Replaces a leading ~ with the home folder.",
              [](Call& call) {
                const char* home = std::getenv("HOME");
                return home != nullptr && (call.text("path") + "/").starts_with("~/")
                           ? joinPaths({home + call.text("path").substr(1)}, pathText(call).kind)
                           : call["path"];
              });
  library.add("os.getcwd", "", "The folder where relative paths start.",
              [](Call&) { return normalPath(absolutePath("."), Text::Kind::Str); });
  library.add("Path.as_posix", "path", "The path as a string.",
              [](Call& call) { return invoke("str", {call["path"]}); });
  library.addProperty("Path.name", "The last part.",
                      [](Call& call) { return invoke("os.path.basename", {call["self"]}); });
  library.addProperty("Path.stem", "The last part without its extension.",
                      [](Call& call) -> Value { return fs::path(call.text("self")).stem().string(); });
  library.addProperty("Path.suffix", "The extension.",
                      [](Call& call) -> Value { return fs::path(call.text("self")).extension().string(); });
  library.addProperty("Path.parent", "The folder.",
                      [](Call& call) { return invoke("pathlib.Path", {invoke("os.path.dirname", {call["self"]})}); });
}

} // namespace

void registerFileModules(Library& library) {
  registerPathNames(library);
  library.add("os.path.exists Path.exists tf.io.gfile.exists tf.compat.v1.gfile.Exists", "path",
              "Whether a path exists.", [](Call& call) -> Value { return fs::exists(statusOf(call)); });
  library.add("os.path.isdir Path.is_dir tf.io.gfile.isdir", "path", "Whether it is a folder.",
              [](Call& call) -> Value { return fs::is_directory(statusOf(call)); });
  library.add("os.path.isfile Path.is_file", "path", "Whether it is a file.",
              [](Call& call) -> Value { return fs::is_regular_file(statusOf(call)); });
  library.add("os.listdir tf.io.gfile.listdir", "path='.'", "The names in a folder, sorted.",
              [](Call& call) { return textList(listFolder(Trace::current().environment(), usedPath(call))); });
  library.add("glob.{glob,iglob}", "pathname, recursive=False", "The paths that match, sorted.", [](Call& call) {
    return globPaths({call["pathname"]}, call.flag("recursive") ? GlobStyle::PythonRecursive : GlobStyle::Python,
                     Text::Kind::Str);
  });
  library.add("tf.io.gfile.glob tf.compat.v1.gfile.Glob", "pattern", "The paths that match, sorted.", [](Call& call) {
    return globPaths(call["pattern"].as<Sequence>() != nullptr ? call["pattern"].items() : std::vector{call["pattern"]},
                     GlobStyle::TensorFlow, Text::Kind::Str);
  });
  library.add("Path.glob", "path, pattern", "The paths below that match, sorted.",
              [](Call& call) { return globBelow(call, {call["pattern"]}); });
  library.add("Path.rglob", "path, pattern", "The same at any depth.",
              [](Call& call) { return globBelow(call, {"**", call["pattern"]}); });
  library.add("Path.iterdir", "path", "The paths in a folder, sorted.",
              [](Call& call) { return globBelow(call, {"*"}); });
  library.add("open Path.open tf.io.gfile.GFile", "path, mode='r', encoding=None", "Opens a file for reading.",
              openForReading);
  library.add("Path.read_text", "path, encoding=None", "A file's text.",
              [](Call& call) { return invoke("open", {call["path"], "r", call["encoding"]}).field("content"); });
  library.add("file.read", "self", "The whole content.", [](Call& call) { return call["self"].field("content"); });
  library.add("file.close", "self", "Does nothing, as the file is already read.", [](Call&) { return Value(); });
  library.add("file.readlines", "self", "The lines, with their ends.", [](Call& call) {
    const std::string content = call["self"].field("content").toText();
    std::vector<std::string> lines;
    for (const std::string_view line : splitText(content, '\n')) {
      lines.push_back(std::string(line) + "\n");
    }
    lines.back().pop_back();
    if (lines.back().empty()) {
      lines.pop_back();
    }
    return textList(lines);
  });
}

} // namespace millrace

#include "engine/core/text.h"
#include "engine/io/file_pattern.h"
#include "engine/io/input_stream.h"
#include "engine/script/containers.h"
#include "engine/script/iterators.h"
#include "engine/script/python_error.h"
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

/// Runs `read`. A path that is missing is missing in Python too.
template <class Read> auto raisingIfMissing(Read read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code == ErrorCode::NotFound && !Trace::current().functionName.starts_with("tf.")) {
      throw PythonError(error, "FileNotFoundError");
    }
    throw;
  }
}

std::vector<std::string> listedNames(Call& call) {
  return raisingIfMissing([&] { return listFolderAsStored(Trace::current().environment(), usedPath(call)); });
}

/// Where the extension starts, or the size. Dots at the start of a name do not count.
std::size_t extensionStart(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && dot > path.find_first_not_of('.', path.rfind('/') + 1) ? dot : path.size();
}

/// The same for pathlib, to which a lone dot is no extension.
std::size_t suffixStart(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot > 0 && dot < name.size() - 1 && !name.empty() ? dot : name.size();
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

Value globPaths(const std::vector<Value>& patterns, GlobStyle style) {
  std::vector<Value> paths;
  for (const Value& pattern : patterns) {
    Trace::current().notePath(pattern);
    std::ranges::copy(matchFilesAsStored(Trace::current().environment(), "", pattern.toText(), style),
                      std::back_inserter(paths));
  }
  return Value::list(std::move(paths));
}

Value pathsBelow(Call& call, const std::vector<std::string>& paths, bool areNames) {
  std::vector<Value> items;
  items.reserve(paths.size());
  for (const std::string& path : paths) {
    items.push_back(joinPaths({areNames ? call.text("path") : "", path}, Text::Kind::Path));
  }
  return std::make_shared<ItemStream>(stepThrough(Value::list(std::move(items))));
}

Value globBelow(Call& call, const std::string& pattern) {
  return pathsBelow(
      call, matchFilesAsStored(Trace::current().environment(), usedPath(call) + "/", pattern, GlobStyle::Pathlib),
      false);
}

Value openForReading(Call& call, bool translatesLineEnds) {
  const std::string mode = call.text("mode");
  if (mode.find_first_of("wax+") != std::string::npos) {
    unsupported("a script cannot write files");
  }
  std::string text(
      raisingIfMissing([&] { return readWholeFile(Trace::current().environment(), usedPath(call)); }).text());
  if (mode.find('b') != std::string::npos) {
    return std::make_shared<OpenFile>(std::move(text), Text::Kind::Bytes);
  }
  std::string encoding = call.has("encoding") ? asciiLower(call.text("encoding")) : "utf-8";
  if (encoding.ends_with("sig")) {
    text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    encoding = "utf-8";
  }
  requireUtf8(text, encoding);
  return std::make_shared<OpenFile>(
      translatesLineEnds ? replacedAll(replacedAll(text, "\r\n", "\n"), "\r", "\n") : text, Text::Kind::Str);
}

OpenFile& selfFile(Call& call) { return call.object<OpenFile>("self", "a file"); }

void registerPathNames(Library& library) {
  library.addConstant("os.sep os.path.sep", "/");
  library.add("os.path.join tf.io.gfile.join", "*args", "Joins parts of a path.",
              [](Call& call) { return joinPaths(call["args"].items(), Text::Kind::Str); });
  library.add("pathlib.{Path,PurePath} Path.joinpath", "*args", "A path.",
              [](Call& call) { return joinPaths(call["args"].items(), Text::Kind::Path); });
  library.add("os.path.basename", "path", "The last part of a path.",
              [](Call& call) -> Value { return fs::path(call.text("path")).filename().string(); });
  library.add("os.path.dirname", "path", "A path without its last part.", [](Call& call) {
    return Value(std::make_shared<Text>(fs::path(call.text("path")).parent_path().string(), Text::Kind::Str,
                                        pathText(call).literal));
  });
  library.add("os.path.split", "path", "The folder and the last part.", [](Call& call) {
    return Value::tuple({invoke("os.path.dirname", {call["path"]}), invoke("os.path.basename", {call["path"]})});
  });
  library.add("os.path.splitext", "path", "A path without its extension, and the extension.", [](Call& call) {
    const std::string path = call.text("path");
    return Value::tuple(
        {std::make_shared<Text>(path.substr(0, extensionStart(path)), Text::Kind::Str, pathText(call).literal),
         path.substr(extensionStart(path))});
  });
  library.add("os.path.normpath", "path", "A path without . and .. parts.", [](Call& call) {
    return derivedText(pathText(call), normalPath(call.text("path"), Text::Kind::Str).toText());
  });
  library.add("os.path.abspath Path.absolute", "path", "An absolute path.",
              [](Call& call) { return normalPath(absolutePath(usedPath(call)), pathText(call).kind); });
  library.add("os.path.realpath Path.resolve", "path", "An absolute path without links.", [](Call& call) {
    std::error_code problem;
    const fs::path path = fs::weakly_canonical(absolutePath(usedPath(call)), problem);
    if (problem) {
      unsupported("{} cannot be resolved: {}", call.text("path"), problem.message());
    }
    return normalPath(path, pathText(call).kind);
  });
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
              [](Call&) { return invoke("os.path.abspath", {"."}); });
  library.add("Path.as_posix", "path", "The path as a string.",
              [](Call& call) { return invoke("str", {call["path"]}); });
  library.addProperty("Path.name", "The last part.",
                      [](Call& call) { return invoke("os.path.basename", {call["self"]}); });
  library.addProperty("Path.stem", "The last part without its extension.", [](Call& call) -> Value {
    const std::string name = fs::path(call.text("self")).filename();
    return name.substr(0, suffixStart(name));
  });
  library.addProperty("Path.suffix", "The extension.", [](Call& call) -> Value {
    const std::string name = fs::path(call.text("self")).filename();
    return name.substr(suffixStart(name));
  });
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
  library.add("os.path.getsize", "path", "A file's size in bytes.", [](Call& call) -> Value {
    std::error_code problem;
    const auto size = fs::file_size(Trace::current().environment().resolve(usedPath(call)), problem);
    if (problem) {
      invalid("{} has no size: {}", call.text("path"), problem.message());
    }
    return static_cast<std::int64_t>(size);
  });
  library.add("os.listdir", "path='.'", "The names in a folder, in the file system's order.",
              [](Call& call) { return textList(listedNames(call)); });
  library.add("tf.io.gfile.listdir", "path", "The same.", [](Call& call) { return textList(listedNames(call)); });
  library.add("glob.{glob,iglob}", "pathname, recursive=False", "The paths that match, in the file system's order.",
              [](Call& call) {
                return globPaths({call["pathname"]},
                                 call.flag("recursive") ? GlobStyle::PythonRecursive : GlobStyle::Python);
              });
  library.add("tf.io.gfile.glob tf.compat.v1.gfile.Glob", "pattern", "The same.", [](Call& call) {
    return globPaths(call["pattern"].as<Sequence>() != nullptr ? call["pattern"].items() : std::vector{call["pattern"]},
                     GlobStyle::TensorFlow);
  });
  library.add("Path.glob", "path, pattern", "The same below a folder.",
              [](Call& call) { return globBelow(call, call.text("pattern")); });
  library.add("Path.rglob", "path, pattern", "The same at any depth.",
              [](Call& call) { return globBelow(call, "**/" + call.text("pattern")); });
  library.add("Path.iterdir", "path", "The paths in a folder.",
              [](Call& call) { return pathsBelow(call, listedNames(call), true); });
  library.add("open Path.open", "path, mode='r', encoding=None", "Opens a file for reading.",
              [](Call& call) { return openForReading(call, true); });
  library.add("tf.io.gfile.GFile", "path, mode='r', encoding=None", "The same, with line ends as they are.",
              [](Call& call) { return openForReading(call, false); });
  library.add("Path.read_text", "path, encoding=None", "A file's text.",
              [](Call& call) { return invoke("file.read", {invoke("open", {call["path"], "r", call["encoding"]})}); });
  library.add("file.read", "self", "The rest of the content.", [](Call& call) { return selfFile(call).readRest(); });
  library.add("file.readline", "self", "The next line, with its end.",
              [](Call& call) { return selfFile(call).readLine(); });
  library.add("file.readlines", "self", "The rest of the lines.",
              [](Call& call) { return Value::list(iterateValue(call["self"])); });
  library.add("file.close", "self", "Does nothing, as the file is already read.", [](Call&) { return Value(); });
}

} // namespace millrace

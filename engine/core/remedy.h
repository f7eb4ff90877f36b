#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace millrace {

/// Names with Python source.
using ArgumentSources = std::vector<std::pair<std::string, std::string>>;

/// Edits of a document, as data. An empty `stageId` stands for the stage that the remedy's diagnostic is about.
namespace edits {

struct SetArgument {
  std::string stageId;
  std::string name;
  std::string source;
};
struct Remove {
  std::string stageId;
};
struct InsertAfter {
  std::string stageId;
  std::string op;
  ArgumentSources arguments;
};
struct MoveBefore {
  std::string stageId;
  std::string otherId;
};
struct MoveAfter {
  std::string stageId;
  std::string otherId;
};
/// Merges this protobuf text into the document's Options.
struct SetOptions {
  std::string text;
};

} // namespace edits

using Edit = std::variant<edits::SetArgument, edits::Remove, edits::InsertAfter, edits::MoveBefore, edits::MoveAfter,
                          edits::SetOptions>;

/// A change to a text file after which TensorFlow reads it as its author meant.
struct TextRepair {
  enum class Kind : std::uint8_t { PlainText, BlankLines };

  /// As the pipeline spells it.
  std::string path;
  Kind kind = Kind::PlainText;
};

/// What removes the cause of an error or a warning. Its edits refer to stages by id, so it suits only the document
/// that was checked.
struct Remedy {
  static Remedy settingArgument(const std::string& name, const std::string& source) {
    return {"Set " + name + "=" + source, {edits::SetArgument{"", name, source}}};
  }
  static Remedy repairing(std::string path, TextRepair::Kind kind) {
    return {"Repair the file…", {}, TextRepair{std::move(path), kind}};
  }
  bool exists() const { return !title.empty(); }

  /// Such as "Cache before the shuffle".
  std::string title;
  std::vector<Edit> edits;
  std::optional<TextRepair> repair;
};

/// Words that explain a fault, for the end of a message, with what removes it. Both may be empty.
struct Hint {
  std::string text;
  Remedy remedy;
};

} // namespace millrace

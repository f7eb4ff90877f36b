#pragma once

#include "engine/script/syntax.h"

namespace millrace {

struct TextEdit {
  bool operator==(const TextEdit&) const = default;

  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};
/// Edits at one place stay in their order, and equal ones count once. Fails with Unimplemented if two overlap.
std::string withEdits(std::string_view text, std::vector<TextEdit> edits);

/// A script, or a notebook's code cells one after another, as Python that can be edited without touching the rest.
class UserFile {
public:
  /// Fails if it does not parse.
  UserFile(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  const std::string& code() const { return code_; }
  const Syntax& root() const { return parsed_.root; }
  std::string textOf(const Syntax& node) const {
    return code_.substr(node.span.begin, node.span.end - node.span.begin);
  }
  /// As a stage's `source` ends: ":29", or ":3 in cell 4".
  std::string placeOf(std::size_t offset) const;
  std::size_t lineStart(std::size_t offset) const { return offset == 0 ? 0 : code_.rfind('\n', offset - 1) + 1; }
  /// Of the line's last character, which is before its line feed.
  std::size_t lineEnd(std::size_t offset) const { return std::min(code_.find('\n', offset), code_.size()); }
  /// What stands before the offset on its line; nothing unless that is blank.
  std::optional<std::string> marginAt(std::size_t offset) const;

  const Syntax* parentOf(const Syntax& node) const { return &node == &root() ? nullptr : parents_.at(&node); }
  const Syntax& statementOf(const Syntax& node) const;
  /// The function that holds it, or else the root.
  const Syntax& scopeOf(const Syntax& node) const;

  /// The file after these edits of its code, with its own line ends and the rest of its JSON as they were.
  std::string bytesWith(const std::vector<TextEdit>& edits) const;

private:
  std::string name_;
  std::string bytes_;
  std::string code_;
  ParsedSource parsed_;
  std::map<const Syntax*, const Syntax*> parents_;
};

} // namespace millrace

#pragma once

#include "engine/script/syntax.h"

namespace millrace {

/// Copies parts of a node's text at another indentation. Lines inside string literals are left as they are.
class SourceSlicer {
public:
  /// Removes the indentation of the line on which `node` starts, and adds `indentation`.
  SourceSlicer(const ParsedSource& source, const Syntax& node, std::string indentation = "");

  std::string slice(std::size_t begin, std::size_t end) const;

  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::string text;
  };
  /// The node's whole text. Edits outside it are ignored.
  std::string edited(std::vector<Edit> edits) const;

private:
  void findStrings(const Syntax& node);

  std::string_view text_;
  SourceSpan span_;
  std::size_t removed_ = 0;
  std::string added_;
  std::vector<SourceSpan> strings_;
};

/// The comment lines directly above a statement, without their indentation; each ends in a line feed.
std::string commentsAbove(const ParsedSource& source, const Syntax& statement);
/// The comment that follows a statement on its last line, with the space before it.
std::string commentAfter(const ParsedSource& source, const Syntax& statement);

} // namespace millrace

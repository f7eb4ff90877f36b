#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Whole lines of top-level Python, with the comments above them.
struct PythonBlock {
  std::string text;
  /// In the source that it was cut from.
  int blankLinesBefore = 2;
  int linesBeforeCode = 0;
  /// Set if it is one def or class.
  std::string definedName;
  /// It must run inside the function that takes the data directory.
  bool isLocal = false;
};

/// A block for each statement, or for each line that holds several.
std::vector<PythonBlock> splitIntoBlocks(std::string_view source);

/// Marks as local the blocks that use one of `localNames`, and all that must move with them for every name to keep its
/// value. Gives the names that the function must declare `global`, because other functions do.
std::set<std::string> markLocalBlocks(std::vector<PythonBlock>& blocks, std::set<std::string> localNames);

/// One level deeper. Lines inside string literals stay as they are.
std::string indentedPython(std::string_view source);

/// Comment lines, or a docstring, that hold `text` and cannot be left through it. Empty for an empty text.
std::string pythonComment(std::string_view text, std::string_view indentation);
std::string pythonDocstring(std::string_view text);

inline int lineBreaksIn(std::string_view text) { return static_cast<int>(std::count(text.begin(), text.end(), '\n')); }

} // namespace millrace

#pragma once

#include "engine/script/lexer.h"
#include <set>

namespace millrace {

/// One node type serves expressions and statements, so that a walk over the tree is a few lines. The comments list
/// the children.
struct Syntax {
  enum class Kind : std::uint8_t {
    Empty,
    Constant, ///< `text` is set for a number that cannot be held
    Name,
    List,
    Tuple,
    Set,
    Attribute,     ///< object; `text` is the name
    Subscript,     ///< object, index
    Slice,         ///< start, stop, step
    Call,          ///< callee, arguments
    Keyword,       ///< value; `text` is the name
    Starred,       ///< value; `text` is * or **
    Unary,         ///< operand; `text` is the operator
    Binary,        ///< left, right; also `and` and `or`
    Comparison,    ///< first operand, then a Unary for each further one
    Conditional,   ///< condition, if true, if false
    Dict,          ///< Tuples of key and value, or Starred
    Comprehension, ///< item, then For (target, source) and If (condition); `text` is the opening bracket
    Format,        ///< Constants and FormatFields
    FormatField,   ///< value, Format spec; `text` is the conversion
    NamedValue,    ///< Name, value
    Yield,         ///< value
    Function,      ///< Tuple of Parameters, body (a Block, or a lambda's expression), Tuple of decorators, annotation
    Parameter,     ///< default, annotation; `text` is the name with its stars
    Class,         ///< Tuple of bases, Block, Tuple of decorators
    Block,
    Pass,
    Break,
    Continue,
    Expression, ///< value
    Assign,     ///< value, targets
    Annotated,  ///< value, target, annotation
    AugAssign,  ///< value, target; `text` is the operator
    If,         ///< condition, Block, Block
    For,        ///< target, source, Block, Block
    While,      ///< condition, Block, Block
    Return,     ///< value
    Import,     ///< Aliases
    Alias,      ///< `text` is the name bound, or *; `constant` is what it is bound to
    With,       ///< Block, then Assigns or Expressions
    Try,        ///< body, else and finally Blocks, then Handlers
    Handler,    ///< Name, Block, type
    Raise,      ///< value
    Assert,     ///< condition, message
    Global,     ///< Names; `text` is global or nonlocal
    Delete,     ///< targets
  };

  const Syntax& operator[](std::size_t index) const { return children[index]; }
  bool is(Kind other) const { return kind == other; }

  Kind kind = Kind::Empty;
  std::string text;
  std::vector<Syntax> children;
  /// For a named Function or a Class, the offset of its name.
  Value constant;
  SourceSpan span;
  SourcePosition position;
  int height = 1;
};

struct ParsedSource {
  /// Fails with the position of the first syntax error.
  ParsedSource(std::string_view name, std::string_view text);

  SourceText source;
  /// A Block.
  Syntax root;
};

/// Whether `node` holds a node of this kind, not counting nested functions.
bool containsSyntax(const Syntax& node, Syntax::Kind kind);
/// The Names, Subscripts and Attributes that `node` assigns to in its own scope.
std::vector<const Syntax*> assignmentTargets(const Syntax& node);
/// The names that `node` binds in its own scope.
std::set<std::string> boundNames(const Syntax& node);
/// The same, with those whose contents it visibly changes, as `names.append(x)` does.
std::set<std::string> changedNames(const Syntax& node);
/// Each use of a name that no function or comprehension within `node` binds, in source order.
std::vector<const Syntax*> freeNames(const Syntax& node);

} // namespace millrace

#include "engine/export/python_blocks.h"

#include "engine/core/text.h"
#include "engine/script/source_slicer.h"
#include <algorithm>
#include <utility>

namespace millrace {

namespace {

struct BlockNames {
  std::set<std::string> read;
  std::set<std::string> changed;
  bool isImport = true;
  /// Running it may change more than `changed` shows.
  bool hasHiddenEffects = false;
};

void addGlobalDeclarations(const Syntax& node, std::set<std::string>& names) {
  for (const Syntax& child : node.children) {
    if (node.is(Syntax::Kind::Global) && node.text == "global") {
      names.insert(child.text);
    }
    addGlobalDeclarations(child, names);
  }
}

BlockNames namesInBlock(const ParsedSource& block) {
  using Kind = Syntax::Kind;
  BlockNames names;
  for (const Syntax& statement : block.root.children) {
    if (statement.is(Kind::Import)) {
      continue;
    }
    names.isImport = false;
    names.changed.merge(changedNames(statement));
    for (const Syntax* name : freeNames(statement)) {
      names.read.insert(name->text);
    }
    const bool isPlainValue = (statement.is(Kind::Assign) || statement.is(Kind::Annotated)) &&
                              block.source.textOf(statement.span).find("random") == std::string_view::npos;
    names.hasHiddenEffects =
        names.hasHiddenEffects || !(isPlainValue || statement.is(Kind::Function) || statement.is(Kind::Class));
  }
  return names;
}

bool shareAName(const std::set<std::string>& some, const std::set<std::string>& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

/// Valid UTF-8 whose only control characters are tabs and line feeds.
std::string printableLines(std::string_view text) {
  const std::string lines = replacedAll(replacedAll(trimmed(text), "\r\n", "\n"), "\r", "\n");
  std::string result;
  for (std::string_view rest = lines; !rest.empty();) {
    const std::int32_t code = takeCodePoint(rest);
    appendCodePoint(result, code < 0 ? 0xFFFD : code < ' ' && code != '\n' && code != '\t' ? ' ' : code);
  }
  return result;
}

} // namespace

std::vector<PythonBlock> splitIntoBlocks(std::string_view source) {
  const ParsedSource parsed("pipeline.py", source);
  const std::string_view text = parsed.source.text();
  const auto breaksIn = [&](std::size_t from, std::size_t to) {
    return static_cast<int>(std::ranges::count(text.substr(from, to - from), '\n'));
  };
  std::vector<PythonBlock> blocks;
  std::size_t done = 0;
  const auto cut = [&](std::size_t code, std::size_t end, const std::string& name) {
    const std::size_t start = text.find_first_not_of(" \t\n", done);
    if (start < end) {
      blocks.push_back({std::string(trimmed(text.substr(start, end - start))),
                        blocks.empty() ? 2 : std::min(breaksIn(done, start) - 1, 2),
                        breaksIn(start, std::max(start, code)), name});
    }
    done = end;
  };
  const std::vector<Syntax>& statements = parsed.root.children;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const Syntax& statement = statements[i];
    const std::size_t lineEnd = std::min(text.find('\n', statement.span.end - 1), text.size());
    if (i + 1 == statements.size() || statements[i + 1].span.begin > lineEnd) {
      cut(statement.span.begin, lineEnd,
          statement.is(Syntax::Kind::Function) || statement.is(Syntax::Kind::Class) ? statement.text : "");
    }
  }
  cut(done, text.size(), "");
  return blocks;
}

std::set<std::string> markLocalBlocks(std::vector<PythonBlock>& blocks, std::set<std::string> localNames) {
  std::vector<BlockNames> names;
  std::set<std::string> declaredGlobal;
  for (const PythonBlock& block : blocks) {
    const ParsedSource parsed("pipeline.py", block.text);
    names.push_back(namesInBlock(parsed));
    addGlobalDeclarations(parsed.root, declaredGlobal);
  }
  bool movesAll = false;
  for (bool grew = true; std::exchange(grew, false);) {
    // A block that runs later than it did must not see what the blocks after it assign.
    std::set<std::string> readByEarlierLocals;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const BlockNames& own = names[i];
      if (!blocks[i].isLocal && !own.isImport &&
          (movesAll || shareAName(own.read, localNames) || shareAName(own.changed, localNames) ||
           shareAName(own.changed, readByEarlierLocals))) {
        blocks[i].isLocal = grew = true;
        localNames.insert(own.changed.begin(), own.changed.end());
        movesAll = movesAll || own.hasHiddenEffects || !declaredGlobal.empty();
      }
      if (blocks[i].isLocal && blocks[i].definedName.empty()) {
        readByEarlierLocals.insert(own.read.begin(), own.read.end());
      }
    }
  }
  return movesAll ? declaredGlobal : std::set<std::string>();
}

std::string indentedPython(std::string_view source) {
  const ParsedSource parsed("pipeline.py", source);
  return "    " + SourceSlicer(parsed,
                               {.children = parsed.root.children, .span = {nullptr, 0, parsed.source.text().size()}},
                               "    ")
                      .edited({});
}

std::string pythonComment(std::string_view text, std::string_view indentation) {
  const std::string plain = printableLines(text);
  std::string lines;
  for (const std::string_view line : plain.empty() ? std::vector<std::string_view>() : splitText(plain, '\n')) {
    lines += fmt::format("{}#{}{}\n", indentation, line.empty() ? "" : " ", line);
  }
  return lines;
}

std::string pythonDocstring(std::string_view text) {
  const std::string plain = replacedAll(replacedAll(printableLines(text), "\\", "\\\\"), "\"", "\\\"");
  return plain.empty() ? ""
                       : fmt::format("\"\"\"{}{}\"\"\"\n", plain, plain.find('\n') == std::string::npos ? "" : "\n");
}

} // namespace millrace

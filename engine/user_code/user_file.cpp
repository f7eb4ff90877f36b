#include "engine/user_code/user_file.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/user_code/line_alignment.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
/// A line of its own after each cell, whatever its kind.
constexpr std::string_view cellEnd = "\n#\x01\n";

std::string joinedSource(const nlohmann::json& source) {
  return source.is_string() ? source.get<std::string>() : joined(source.get<std::vector<std::string>>(), "");
}

std::string codeIn(const std::string& name, std::string_view bytes) {
  if (!name.ends_with(".ipynb")) {
    return replacedAll(bytes.substr(bytes.starts_with(byteOrderMark) ? byteOrderMark.size() : 0), "\r\n", "\n");
  }
  std::string code;
  const auto notebook = nlohmann::json::parse(bytes);
  for (const nlohmann::json& cell : notebook.at("cells")) {
    code += (cell.at("cell_type") == "code" ? joinedSource(cell.at("source")) : "") + std::string(cellEnd);
  }
  return code;
}

/// The same length, with a notebook's magics and shell lines made harmless.
std::string withoutMagics(const std::string& code) {
  std::string plain;
  bool isForeignCell = false;
  for (std::string line : linesOf(code, true)) {
    const std::string_view text = trimmed(line);
    isForeignCell =
        line != cellEnd.substr(1) &&
        (isForeignCell || (text.starts_with("%%") && !text.starts_with("%%time") && !text.starts_with("%%capture")));
    const bool isMagic = text.starts_with('%') || text.starts_with('!') ||
                         (text.ends_with('?') && text.find_first_of(" \"'") == std::string::npos) ||
                         text.find("= !") != std::string::npos || text.find("= %") != std::string::npos;
    if (!text.empty() && (isForeignCell || isMagic)) {
      const std::size_t start = text.data() - line.data();
      line.replace(start, text.size(), (isForeignCell ? "#" : "0") + std::string(text.size() - 1, ' '));
    }
    plain += line;
  }
  return plain;
}

/// Where the JSON string, or list of strings, that starts at `begin` ends. Notes how each string is written.
std::size_t endOfStrings(const std::string& json, std::size_t begin, std::map<std::string, std::string>& spellings) {
  std::size_t at = begin;
  while ((at = json.find_first_of("\"]", at)) != std::string::npos && json[at] == '"') {
    const std::size_t start = at++;
    while (json.at(at) != '"') {
      at += json[at] == '\\' ? 2 : 1;
    }
    const std::string written = json.substr(start, ++at - start);
    spellings[nlohmann::json::parse(written).get<std::string>()] = written;
    if (start == begin) {
      return at;
    }
  }
  return at + 1;
}

std::string withCellSource(const std::string& written, std::map<std::string, std::string> spellings,
                           const std::string& code) {
  if (written.starts_with('"')) {
    return nlohmann::json(code).dump();
  }
  const std::string opening = written.substr(1, written.find('"') - 1);
  std::vector<std::string> lines;
  for (const std::string& line : linesOf(code, true)) {
    lines.push_back(spellings.try_emplace(line, nlohmann::json(line).dump()).first->second);
  }
  return "[" + opening + joined(lines, opening.empty() ? ", " : "," + opening) + written.substr(written.rfind('"') + 1);
}

std::string notebookWith(const std::string& json, std::string_view code) {
  std::vector<TextEdit> edits;
  std::size_t at = 0;
  const auto notebook = nlohmann::json::parse(json);
  for (const nlohmann::json& cell : notebook.at("cells")) {
    // The text of a string has its quotes escaped, so this finds only keys.
    std::map<std::string, std::string> spellings;
    std::size_t begin = 0;
    do {
      at = json.find("\"source\"", at);
      if (at == std::string::npos) {
        unsupported("the notebook's cells cannot be found in its text");
      }
      begin = json.find_first_not_of(" \t\r\n:", at + 8);
      at = json[begin] == '[' || json[begin] == '"' ? endOfStrings(json, begin, spellings) : begin;
    } while (nlohmann::json::parse(json.substr(begin, at - begin), nullptr, false) != cell.at("source"));
    const std::string edited(code.substr(0, code.find(cellEnd)));
    code.remove_prefix(edited.size() + cellEnd.size());
    if (cell.at("cell_type") == "code" && edited != joinedSource(cell.at("source"))) {
      edits.push_back({begin, at, withCellSource(json.substr(begin, at - begin), spellings, edited)});
    }
  }
  return withEdits(json, edits);
}

} // namespace

std::string withEdits(std::string_view text, std::vector<TextEdit> edits) {
  std::ranges::stable_sort(edits, {}, [](const TextEdit& edit) { return std::pair(edit.begin, edit.end); });
  std::string result;
  std::size_t at = 0;
  for (auto edit = edits.begin(); edit != edits.end(); ++edit) {
    if (std::find(edits.begin(), edit, *edit) == edit) {
      if (edit->begin < at) {
        unsupported("two changes meet in one place");
      }
      result.append(text.substr(at, edit->begin - at)).append(edit->text);
      at = edit->end;
    }
  }
  return result.append(text.substr(at));
}

UserFile::UserFile(std::string name, std::string bytes)
    : name_(std::move(name)), bytes_(std::move(bytes)), code_(codeIn(name_, bytes_)),
      parsed_(name_, name_.ends_with(".ipynb") ? withoutMagics(code_) : code_) {
  if (bytesWith({}) != bytes_ || code_.find('\r') != std::string::npos) {
    unsupported("{} mixes two kinds of line end", name_);
  }
  visitSyntax(root(), [&](const Syntax& node) {
    for (const Syntax& child : node.children) {
      parents_[&child] = &node;
    }
    return true;
  });
}

std::string UserFile::placeOf(std::size_t offset) const {
  std::string_view before = std::string_view(code_).substr(0, offset);
  int cell = 1;
  for (std::size_t end = 0; (end = before.find(cellEnd)) != std::string::npos; ++cell) {
    before.remove_prefix(end + cellEnd.size());
  }
  return fmt::format(":{}{}", std::ranges::count(before, '\n') + 1,
                     name_.ends_with(".ipynb") ? fmt::format(" in cell {}", cell) : "");
}

std::optional<std::string> UserFile::marginAt(std::size_t offset) const {
  const std::string margin = code_.substr(lineStart(offset), offset - lineStart(offset));
  return trimmed(margin).empty() ? std::optional(margin) : std::nullopt;
}

const Syntax& UserFile::statementOf(const Syntax& node) const {
  return parentOf(node)->is(Syntax::Kind::Block) ? node : statementOf(*parentOf(node));
}

const Syntax& UserFile::scopeOf(const Syntax& node) const {
  const Syntax* parent = parentOf(node);
  return parent == nullptr ? node : parent->is(Syntax::Kind::Function) ? *parent : scopeOf(*parent);
}

std::string UserFile::bytesWith(const std::vector<TextEdit>& edits) const {
  const std::string code = withEdits(code_, edits);
  if (name_.ends_with(".ipynb")) {
    return notebookWith(bytes_, code);
  }
  return std::string(bytes_.starts_with(byteOrderMark) ? byteOrderMark : "") +
         (bytes_.find("\r\n") != std::string::npos ? replacedAll(code, "\n", "\r\n") : code);
}

} // namespace millrace

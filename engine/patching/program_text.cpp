#include "engine/patching/program_text.h"

#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/script_index.h"
#include "engine/stages/registry.h"
#include "engine/user_code/line_alignment.h"

namespace millrace {

namespace {

bool isWordLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0; }

} // namespace

const Syntax* CallSite::argument(const proto::Stage& stage, std::string_view name) const {
  const std::vector<StageParameter>& parameters = stageNamed(stage.op()).parameters;
  auto position = std::ranges::find(parameters, name, &StageParameter::name) - parameters.begin() - (isMethod ? 1 : 0);
  for (const Syntax& given : std::span(call->children).subspan(1)) {
    if (given.is(Syntax::Kind::Starred)) {
      unsupported("the call at {} unpacks its arguments", stage.source());
    }
    if (given.is(Syntax::Kind::Keyword) ? given.text == name : position-- == 0) {
      return given.is(Syntax::Kind::Keyword) ? &given[0] : &given;
    }
  }
  return nullptr;
}

ProgramText::ProgramText(std::filesystem::path folder, FileTexts overlay, const Document& document)
    : folder_(std::move(folder)), overlay_(std::move(overlay)), document_(document) {
  std::map<std::pair<std::string, std::string>, std::vector<const proto::Stage*>> byCall;
  for (const proto::Stage& stage : document.stages()) {
    byCall[{stage.source(), stage.group().empty() ? stage.op() : ""}].push_back(&stage);
  }
  for (const auto& [call, stages] : byCall) {
    try {
      locate(stages);
    } catch (const Error& error) {
      obstacles_[call.first] = error.message;
    }
  }
}

/// These are all the stages of one op and one line, in the order in which they were built.
void ProgramText::locate(const std::vector<const proto::Stage*>& stages) {
  const proto::Stage& first = *stages.front();
  const std::size_t colon = first.source().rfind(':');
  if (colon == std::string::npos || !first.group().empty()) {
    return;
  }
  const UserFile& file = fileNamed(first.source().substr(0, colon));
  const StageDescriptor& descriptor = stageNamed(first.op());
  // Python before 3.11 gives a call with keywords the line on which its chain starts.
  std::array<std::vector<const Syntax*>, 2> calls;
  visitSyntax(file.root(), [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Call) && !node[0].text.empty() &&
        (node[0].text == first.op() || hasWord(replacedAll(descriptor.functionNames, ".", " "), node[0].text))) {
      for (const std::size_t tier : {0, 1}) {
        if (file.placeOf(tier == 0 ? node[0].span.end - 1 : node.span.begin) == first.source().substr(colon)) {
          calls.at(tier).push_back(&node);
        }
      }
    }
    return true;
  });
  std::vector<const Syntax*>& found = calls.at(calls[0].empty() ? 1 : 0);
  std::ranges::sort(found, {}, [](const Syntax* call) { return call->span.end; });
  for (std::size_t i = 0; i < stages.size() && !found.empty() && stages.size() % found.size() == 0; ++i) {
    const Syntax* call = found[i % found.size()];
    const Syntax* outer = file.parentOf(*call);
    const bool isApplied = outer->is(Syntax::Kind::Call) && (*outer)[0].text == "apply";
    if (!isApplied || descriptor.traits.isOnlyTransformation) {
      sites_[stages[i]->id()] = {&file, isApplied ? outer : call,
                                 isApplied ||
                                     (descriptor.functionNames.empty() && (*call)[0].is(Syntax::Kind::Attribute)),
                                 stages.size() > found.size()};
    }
  }
}

const CallSite* ProgramText::findSite(const std::string& id) const {
  const auto found = sites_.find(id);
  return found != sites_.end() ? &found->second : nullptr;
}

const CallSite& ProgramText::siteOf(const std::string& id) const {
  if (const CallSite* site = findSite(id)) {
    return *site;
  }
  const proto::Stage& stage = *findDocumentStage(document_, id);
  if (const auto obstacle = obstacles_.find(stage.source()); obstacle != obstacles_.end()) {
    unsupported("{}", obstacle->second);
  }
  unsupported("“{}” is built {}", stage.name(),
              stage.group().empty() ? "by no call of its own in your files" : "inside " + stage.group());
}

std::string ProgramText::bytesOf(const std::string& name) const {
  return overlay_.contains(name) ? overlay_.at(name) : std::string(readWholeFile(Environment(folder_), name).text());
}

const UserFile& ProgramText::fileNamed(const std::string& name) {
  return files_.contains(name) ? files_.at(name) : files_.try_emplace(name, name, bytesOf(name)).first->second;
}

std::vector<const UserFile*> ProgramText::filesMentioning(const std::string& word) {
  namespace fs = std::filesystem;
  constexpr int deepest = 4;
  // A folder with this many other files holds data.
  constexpr int mostOthers = 500;
  std::vector<const UserFile*> found;
  std::vector<std::pair<fs::path, int>> folders = {{folder_, 0}};
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const auto [folder, depth] = folders[i];
    int others = 0;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      const fs::path& path = entry.path();
      const std::string name = path.lexically_relative(folder_).string();
      if (path.extension() == ".py" || path.extension() == ".ipynb") {
        if (entry.is_regular_file(ignored) &&
            hasWord(replacedAll(replacedAll(bytesOf(name), ".", " "), "\\n", " "), word)) {
          found.push_back(&fileNamed(name));
        }
      } else if (++others > mostOthers && depth > 0) {
        break;
      } else if (depth < deepest && entry.is_directory(ignored) && !entry.is_symlink(ignored) &&
                 !path.filename().string().starts_with('.') && path.filename() != "site-packages") {
        folders.emplace_back(path, depth + 1);
      }
    }
  }
  return found;
}

void ProgramText::insertLines(const UserFile& file, const Syntax& statement, const std::string& lines, bool isAfter) {
  const std::optional<std::string> margin = file.marginAt(statement.span.begin);
  if (!margin) {
    unsupported("the statement at {}{} shares its line", file.name(), file.placeOf(statement.span.begin));
  }
  std::size_t at = isAfter ? file.lineEnd(statement.span.end - 1) : file.lineStart(statement.span.begin);
  // A comment belongs to the statement below it.
  while (!isAfter && at > 0 && file.code().compare(file.lineStart(at - 1), margin->size() + 2, *margin + "# ") == 0) {
    at = file.lineStart(at - 1);
  }
  const std::string text = indented("\n" + lines, *margin);
  edit(file, {at, at, isAfter ? text : text.substr(1) + "\n"});
}

void ProgramText::removeStatement(const UserFile& file, const Syntax& statement) {
  const std::size_t end = file.lineEnd(statement.span.end - 1);
  const std::string_view rest =
      trimmed(std::string_view(file.code()).substr(statement.span.end - 1, end + 1 - statement.span.end).substr(1));
  if (!file.marginAt(statement.span.begin) || rest.starts_with(';') || statement.span.begin == 0) {
    unsupported("the statement at {}{} shares its line", file.name(), file.placeOf(statement.span.begin));
  }
  const bool keepsComment = rest.starts_with('#') && !statement.is(Syntax::Kind::Function);
  edit(file, keepsComment ? TextEdit{statement.span.begin, end - rest.size(), ""}
                          : TextEdit{file.lineStart(statement.span.begin), std::min(end + 1, file.code().size()), ""});
}

FileTexts ProgramText::result() const {
  FileTexts texts = overlay_;
  for (const auto& [file, edits] : edits_) {
    const bool usesTf = std::ranges::any_of(edits, [](const TextEdit& edit) { return hasWord(edit.text, "tf"); });
    if (usesTf && !hasWord(file->code(), "tf")) {
      unsupported("{} does not import tensorflow as tf", file->name());
    }
    // A patch that does not parse is refused here.
    const UserFile edited(file->name(), texts[file->name()] = file->bytesWith(edits));
  }
  return texts;
}

std::string withWordsReplaced(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view, const std::string&, std::string_view)>& replace) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::max<std::size_t>(std::find_if_not(text.begin() + at, text.end(), isWordLetter) - text.begin(), at + 1);
    const std::string word(text.substr(at, end - at));
    result += isWordLetter(word[0]) && (at == 0 || text[at - 1] != '.')
                  ? replace(text.substr(0, at), word, text.substr(end)).value_or(word)
                  : word;
    at = end;
  }
  return result;
}

bool hasWord(std::string_view text, const std::string& word) {
  bool isFound = false;
  withWordsReplaced(text, [&](std::string_view, const std::string& other, std::string_view) {
    isFound = isFound || other == word;
    return std::nullopt;
  });
  return isFound;
}

std::string indented(const std::string& code, const std::string& margin) {
  std::string result;
  bool isInString = false;
  for (const std::string& line : linesOf(code, true)) {
    result += (result.empty() || isInString || trimmed(line).empty() ? "" : margin) + line;
    isInString ^= (line.size() - replacedAll(line, R"(""")", "").size()) / 3 % 2 == 1;
  }
  return result;
}

} // namespace millrace

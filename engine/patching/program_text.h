#pragma once

#include "engine/document/document.h"
#include "engine/patching/code_patch.h"
#include "engine/user_code/user_file.h"

namespace millrace {

/// The call that builds a stage.
struct CallSite {
  const Syntax& statement() const { return file->statementOf(*call); }
  const Syntax& receiver() const { return (*call)[0][0]; }
  /// Of the dot before a method's name.
  std::size_t dot() const { return file->code().rfind('.', (*call)[0].span.end - 1); }
  /// Null if the call does not give it.
  const Syntax* argument(const proto::Stage& stage, std::string_view name) const;

  const UserFile* file = nullptr;
  const Syntax* call = nullptr;
  /// It is called on its input, and so can be taken out of a chain.
  bool isMethod = false;
  /// It builds other stages too, as in a helper for both train and validation.
  bool isShared = false;
};

/// The user's files with earlier patches laid over them, where a document's stages stand in them, and further edits.
class ProgramText {
public:
  /// The document must outlive it.
  ProgramText(std::filesystem::path folder, FileTexts overlay, const Document& document);

  /// Null for a stage that a library builds, or that cannot be found.
  const CallSite* findSite(const std::string& id) const;
  /// Fails with Unimplemented, and the reason.
  const CallSite& siteOf(const std::string& id) const;
  /// The Python files and notebooks in and below the folder that have this word. Fails if there are too many to search.
  std::vector<const UserFile*> filesMentioning(const std::string& word);

  void edit(const UserFile& file, TextEdit edit) { edits_[&file].push_back(std::move(edit)); }
  /// Adds whole lines before or after a statement, at its depth.
  void insertLines(const UserFile& file, const Syntax& statement, const std::string& lines, bool isAfter);
  void removeStatement(const UserFile& file, const Syntax& statement);
  /// The overlay with the edits made.
  FileTexts result() const;

private:
  const UserFile& fileNamed(const std::string& name);
  std::string bytesOf(const std::string& name) const;
  void locate(const std::vector<const proto::Stage*>& stages);

  std::filesystem::path folder_;
  FileTexts overlay_;
  const Document& document_;
  std::map<std::string, UserFile> files_;
  std::map<std::string, CallSite> sites_;
  std::map<std::string, std::string> obstacles_;
  std::map<const UserFile*, std::vector<TextEdit>> edits_;
};

/// Each whole word that `replace` gives a text for, unless it follows a dot. It gets the text before and after the
/// word.
std::string
withWordsReplaced(std::string_view text,
                  const std::function<std::optional<std::string>(std::string_view before, const std::string& word,
                                                                 std::string_view after)>& replace);
bool hasWord(std::string_view text, const std::string& word);
/// All lines but the first, and but those inside a long string.
std::string indented(const std::string& code, const std::string& margin);

} // namespace millrace

#pragma once

#include "engine/patching/program_text.h"
#include <list>

namespace millrace {

/// Gives the settings that rewrites copy names of their own, in the definitions, where the user's words for them are
/// not the document's. A patch then says `args.batch_size`, and not today's 32.
Document withNamedSettings(Document document, const ProgramText& program);
/// The reverse.
Document withoutNamedSettings(Document document);

/// Puts the arguments of changed stages into the user's words, and edits or adds the functions behind them.
class ArgumentWriter {
public:
  /// `rewritten` are the stages of `before` whose functions change or go.
  ArgumentWriter(ProgramText& program, const Document& before, const Document& after,
                 const std::vector<const proto::Stage*>& rewritten);

  /// The expression for an argument of a stage of `after` that is written at `site`.
  std::string textOf(const proto::Stage& stage, const proto::Argument& argument, const CallSite& site);
  /// Adds, before that statement, what the change appends to the document's definitions.
  void addDefinitions(const CallSite& site);
  /// Removes the functions that only the rewritten stages used, and that nothing has replaced.
  void removeUnused();
  /// A name that the file does not use yet. The same is given for the same `wanted`.
  std::string freshName(const std::string& wanted, const UserFile& file);

private:
  /// A `def` in the user's files.
  struct OwnFunction {
    const UserFile* file = nullptr;
    const Syntax* node = nullptr;
    bool isMethod = false;
    /// Only the rewritten stages use it, so it can be changed where it is.
    bool isExclusive = false;
    bool isReplaced = false;
    /// Whether its stage ends in it, and the words by which that stage's call names it.
    std::string stageId;
    std::string reference;
  };

  std::optional<OwnFunction> findOwn(const std::string& name, std::string_view text);
  bool isUsedOnlyByRewritten(const OwnFunction& function);
  std::string writeFunction(const proto::Stage& stage, const proto::Argument& argument, const CallSite& site);
  std::string writeDef(OwnFunction* original, const Syntax& def, const std::string& text, const CallSite& site);
  void place(const std::string& statement, bool isDef, const CallSite& site);
  std::string inUsersWords(std::string_view text, const CallSite& site) const;

  ProgramText& program_;
  const Document& before_;
  const Document& after_;
  std::vector<const CallSite*> rewrittenSites_;
  /// The statements of all functions of `before`.
  std::set<std::string> known_;
  std::list<OwnFunction> own_;
  std::map<std::string, std::string> renamed_;
};

} // namespace millrace

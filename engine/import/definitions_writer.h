#pragma once

#include "engine/import/live_code.h"

namespace millrace {

/// Writes a document's definitions. Where the script's own top-level statements give a name the value that a stage
/// saw, those statements are kept word for word; that is checked by running them again on their own. Any other value
/// is written out from its form, under a new name if need be.
class DefinitionsWriter {
public:
  /// `stageStatements` built stages, so they cannot be kept. The steps of `live` are always written.
  DefinitionsWriter(const ParsedSource& script, const std::set<const Syntax*>& stageStatements, const LiveCode& live,
                    FormWriter& forms);

  /// Announce every form and expression first, then call `rerunStatements`, and then write.
  void announce(const Form& form);
  void announce(const Syntax& expression);
  void rerunStatements();

  /// The user's own text for an argument, if it still gives the value that `form` was taken of.
  std::optional<std::string> keepExpression(const Syntax& expression, const Form& form);
  std::string write(const Form& form);
  /// Like `write`, but a function that nothing else uses comes with its whole `def`.
  std::string writeFunction(const Form& form);
  /// Whether `writeFunction` would give a `def`.
  bool isSoleUseOfFunction(const Form& form) const;
  std::string definitions(std::optional<std::int64_t> globalSeed) const;

private:
  /// The statements that a global depends on; nothing if one of them cannot be kept.
  std::optional<std::set<std::size_t>> statementsFor(const std::string& name) const;
  bool keep(const std::string& name);
  const std::string& nameFor(const FormBinding& binding);

  const ParsedSource& script_;
  const LiveCode& live_;
  FormWriter& forms_;
  std::vector<std::set<std::string>> reads_;
  std::vector<bool> keepable_;
  std::multimap<std::string, std::size_t> writers_;
  std::set<std::string> announced_;
  std::map<std::uint64_t, int> uses_;
  Interpreter rerun_{"pipeline.py"};
  std::set<std::size_t> kept_;
  std::map<std::uint64_t, std::string> names_;
  std::set<std::string> takenNames_;
  std::vector<std::string> added_;
};

} // namespace millrace

#pragma once

#include "engine/pipeline/plan.h"
#include "engine/script/source_slicer.h"

namespace millrace {

/// The names of one exported module, and the user's source respelled so that none of them collide.
class ExportScope {
public:
  /// With `escapesFolder`, the data folder's name has wildcards, and must be escaped before a pattern is joined to it.
  ExportScope(const Document& document, const Plan& plan, const std::vector<const proto::Stage*>& stages,
              bool escapesFolder);

  std::string claimName(const std::string& wanted);
  /// The name of a function of our own, which is defined when it is first used.
  const std::string& helper(const std::string& wanted, std::string (*define)(const std::string&));
  /// The names from the definitions that the stage's arguments use, as they are exported.
  std::set<std::string> sharedNamesOf(const proto::Stage& stage) const;
  /// Anchors relative paths, and renames the definitions that gave way. `own` are the names that `source` keeps to
  /// itself.
  std::vector<SourceSlicer::Edit> sharedEdits(const ParsedSource& source, const std::set<std::string>& own,
                                              bool isPattern = false);
  /// Statements before the value, and a def, move to the top level under names that are free there.
  std::string argumentText(const proto::Argument& argument, const std::vector<std::string>& inputs);

  ParsedSource definitions;
  /// What moved out of the stages' arguments.
  std::vector<std::string> functions;
  std::vector<std::string> helperDefinitions;
  std::string directoryParameter;
  std::string workersParameter;
  std::string indexParameter;
  std::string resultVariable;
  std::string pathFunction;
  std::string patternFunction;
  std::string directoryVariable;
  bool usesPaths = false;
  bool usesPatterns = false;

private:
  /// Callers rely on this name, so a definition of the user's gives way to it. An import cannot.
  std::string claimPublicName(const std::string& wanted);
  /// Notes the attributes that `root` reads. Fails if import left a value of it without source.
  void inspect(const Syntax& root, const proto::Stage* stage);

  const Plan& plan_;
  bool escapesFolder_;
  std::map<const proto::Argument*, ParsedSource> sources_;
  std::set<std::string> usedNames_;
  std::set<std::string> usedAttributes_;
  std::map<std::string, std::string> helpers_;
  std::map<std::string, std::string> renamed_;
};

} // namespace millrace

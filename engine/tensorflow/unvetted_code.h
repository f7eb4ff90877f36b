#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// The code that real Python may run only with the user's consent. All of it is read, also branches that the tracer
/// does not take. Harmless is what reaches only functions that the tracer has, and opens files only to read them.
struct UnvettedCode {
  struct Use {
    /// Such as "definitions:3:5".
    std::string place;
    /// The function, attribute or module.
    std::string name;
    std::string line;
  };

  bool isEmpty() const { return uses.empty(); }
  /// The first use, and the number of others, as part of a sentence.
  std::string describe() const;

  std::vector<Use> uses;
  /// All the code that was read. Consent holds while this stays the same.
  std::string content;
};

/// In the definitions, and in the stages that lead to an output.
UnvettedCode findUnvettedCode(const Document& document);
UnvettedCode findUnvettedCode(const Script& script, const std::filesystem::path& baseDirectory);

} // namespace millrace

#pragma once

#include "engine/document/document_edits.h"
#include <set>

namespace millrace {

/// Two versions of a document, as the stages that stay where they are, and chains of others on the wires between them.
class AnchoredGraphs {
public:
  /// Moves as few stages as it can, and maps rather than others. Fails with Unimplemented if a source would have to
  /// move.
  AnchoredGraphs(const Document& before, const Document& after);

  struct Chain {
    /// The anchor that it starts from, and the wire by which it reaches the next anchor or an output.
    std::string from;
    Wire end;
    std::vector<const proto::Stage*> stages;
  };

  bool isAnchor(const std::string& id) const { return anchors_.contains(id); }
  /// One for each wire into an anchor or an output of `after`. Most have no stages.
  std::vector<Chain> chains() const { return chainsIn(after_); }

private:
  std::vector<Chain> chainsIn(const Document& document) const;
  /// The anchors and outputs that come after other anchors in the two versions.
  std::multiset<std::string> misplaced() const;

  const Document& before_;
  const Document& after_;
  std::set<std::string> anchors_;
};

} // namespace millrace

#pragma once

#include "engine/core/remedy.h"
#include "engine/document/outputs.h"
#include "engine/document/wiring.h"
#include <optional>

namespace millrace {

/// Carries the elements of `from` to input number `slot` of `to`.
struct Wire {
  bool operator==(const Wire& other) const = default;

  std::string from;
  std::string to;
  int slot = 0;
};

std::vector<Wire> wiresOf(const Document& document);
/// How many wires the stage or output takes. A stage of an unknown op keeps those that it has.
InputCount inputCountOf(const Document& document, std::string_view id);

/// `wanted`, or else the first of `wanted_2`, `wanted_3`... that no stage has as its name or id.
std::string uniqueStageName(const Document& document, std::string_view wanted);
/// Adds an unwired stage with its initial arguments, and gives its id.
std::string placeStage(Document& document, const StageDescriptor& descriptor, int x, int y);
/// Whatever read from the stage reads from its first input instead.
void removeStage(Document& document, const std::string& id);
/// Of a stage or an output.
proto::Point& placeOfNode(Document& document, std::string_view id);
void moveNode(Document& document, std::string_view id, int x, int y);
/// Fails if the name is empty or another stage has it.
void renameStage(Document& document, std::string_view id, const std::string& name);
/// An empty `source` returns the argument to its default.
void setArgument(Document& document, std::string_view id, const std::string& name, const std::string& source);

/// Replaces any mapping of that prefix; an empty `local` only removes it.
void mapPath(Document& document, const std::string& prefix, const std::string& local);

/// Why the wire may not be made, as a sentence; nothing if it may.
std::optional<std::string> connectionRefusal(const Document& document, const Wire& wire);
/// Replaces what the slot held; a slot past the last one in use adds an input. Fails with the refusal.
void connectWire(Document& document, const Wire& wire);
/// Later inputs of the same stage move up. Does nothing if there is no such wire.
void disconnectWire(Document& document, const Wire& wire);
/// Routes the wire through the stage. Fails with the refusal, and then changes nothing.
void spliceStage(Document& document, const std::string& id, const Wire& wire);

/// The next three rewire, and move stages on the canvas so that none covers another. A failure changes nothing.
/// Adds a stage that reads from `afterId`, in place of all that did, and gives its id.
std::string insertStageAfter(Document& document, const std::string& afterId, std::string_view op,
                             const ArgumentSources& arguments = {});
/// Takes the stage out of its chain, which closes, and puts it on the first input of `otherId`.
void moveStageBefore(Document& document, const std::string& id, const std::string& otherId);
/// The same, but the stage reads from `otherId`, in place of all that did.
void moveStageAfter(Document& document, const std::string& id, const std::string& otherId);

/// Equal for two documents exactly when they differ at most in layout and prose.
std::string pipelineFingerprint(const Document& document);

} // namespace millrace

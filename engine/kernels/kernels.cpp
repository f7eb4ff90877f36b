#include "engine/kernels/kernels.h"

#include "engine/kernels/batch_rules.h"

namespace millrace {

void registerKernels(Library& library) {
  const auto family = [&](const char* title, std::initializer_list<void (*)(Library&)> parts) {
    library.startFamily(title);
    for (const auto add : parts) {
      add(library);
    }
  };
  family("Mathematics",
         {registerArithmetic, registerUnaryMath, registerReductions, registerSorting, registerLinearAlgebra});
  family("Making and arranging tensors",
         {registerCreation, registerShapes, registerSlicing, registerJoining, registerSelection});
  family("Control flow and checks", {registerControl});
  family("Ragged and sparse tensors", {registerRagged, registerRaggedConversions, registerSparse});
  family("Strings and lookup", {registerStrings, registerStringSplitting, registerLookup});
  family("Parsing and decoding", {registerExampleParsing, registerDecoding});
  family("Images", {registerImageCodecs, registerImageResizing, registerImageGeometry, registerImageColour});
  family("Random", {registerRandom, registerRandomImages});
  family("Signals", {registerSignal});
  for (const auto add : {registerElementWiseBatchRules, registerAxisBatchRules, registerShapeBatchRules,
                         registerParsingBatchRules, registerRandomBatchRules}) {
    add(library);
  }
  stateFunctionFacts(library);
}

} // namespace millrace

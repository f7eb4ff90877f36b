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
  family("Mathematics", {registerArithmetic, registerUnaryMath, registerReductions, registerSorting, registerCounting,
                         registerLinearAlgebra});
  family("Making and arranging tensors",
         {registerCreation, registerShapes, registerSlicing, registerJoining, registerSelection});
  family("Control flow and checks", {registerControl, registerTensorArrays});
  family("Ragged and sparse tensors", {registerRagged, registerRaggedConversions, registerSparse});
  family("Strings and lookup", {registerStrings, registerStringSplitting, registerHashing, registerLookup});
  family("Parsing and decoding", {registerExampleParsing, registerDecoding});
  family("Images", {registerImageCodecs, registerImageResizing, registerImageGeometry, registerImageWarping,
                    registerImageFilters, registerImageColour});
  family("Random", {registerRandom, registerRandomImages});
  family("Signals", {registerSignal, registerFourier});
  for (const auto add : {registerElementWiseBatchRules, registerAxisBatchRules, registerShapeBatchRules,
                         registerParsingBatchRules, registerRandomBatchRules}) {
    add(library);
  }
  stateFunctionFacts(library);
}

} // namespace millrace

#pragma once

#include "engine/function/library.h"

namespace millrace {

/// Adds every tf.* function but those of tf.data.
void registerKernels(Library& library);

void registerArithmetic(Library& library);
void registerUnaryMath(Library& library);
void registerReductions(Library& library);
void registerSorting(Library& library);
void registerCounting(Library& library);
void registerLinearAlgebra(Library& library);
void registerCreation(Library& library);
void registerShapes(Library& library);
void registerSlicing(Library& library);
void registerJoining(Library& library);
void registerSelection(Library& library);
void registerControl(Library& library);
void registerTensorArrays(Library& library);
void registerRagged(Library& library);
void registerRaggedConversions(Library& library);
void registerSparse(Library& library);
void registerStrings(Library& library);
void registerStringSplitting(Library& library);
void registerHashing(Library& library);
void registerLookup(Library& library);
void registerExampleParsing(Library& library);
void registerDecoding(Library& library);
void registerImageCodecs(Library& library);
void registerImageResizing(Library& library);
void registerImageGeometry(Library& library);
void registerImageWarping(Library& library);
void registerImageFilters(Library& library);
void registerImageColour(Library& library);
void registerRandom(Library& library);
void registerRandomImages(Library& library);
void registerSignal(Library& library);
void registerFourier(Library& library);

/// Which of the functions draw, which cannot fail, and which are new in TensorFlow 2.
void stateFunctionFacts(Library& library);

} // namespace millrace

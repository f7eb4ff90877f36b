#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// Each prints its figures. They take the arguments after their name.
void benchmarkHandlerPool(const std::vector<std::string>& arguments);
void benchmarkOverhead(const std::vector<std::string>& arguments);
void benchmarkPredictions(const std::vector<std::string>& arguments);
void benchmarkVerdicts(const std::vector<std::string>& arguments);

/// `body` follows an import of TensorFlow, D for tf.data.Dataset and A for AUTOTUNE.
Plan planBenchmark(const std::string& body, Environment& environment);
double quantile(std::vector<double> values, double fraction);

} // namespace millrace

#include "engine/stages/stages.h"

namespace millrace {

StageDescriptor expressionStage() {
  return {.op = "expression",
          .title = "Python source",
          .category = StageCategory::Source,
          .help = "The dataset that a Python expression gives.",
          .functionNames = "__dataset__",
          .parameters = {{.name = "dataset",
                          .type = ParameterType::Expression,
                          .help = "An expression that gives a dataset.",
                          .initialText = "tf.data.Dataset.range(10)"}},
          .flow = {.count = Count::Any, .handling = Handling::Changes, .canFail = true},
          .traits = {.takesName = false},
          .expand = [](Call& call) {
            call.object<DatasetValue>("dataset", "a dataset");
            return call["dataset"];
          }};
}

StageDescriptor applyStage() {
  return {.op = "apply",
          .title = "Apply",
          .category = StageCategory::Transform,
          .help = "Passes the whole dataset through a function.",
          .parameters = {inputParameter(), functionParameter("transformation_func", "Takes a dataset and returns one.",
                                                             "lambda dataset: dataset")},
          .flow = {.count = Count::Any, .handling = Handling::Changes, .dependsOnPosition = true, .canFail = true},
          .traits = {.takesName = false},
          .expand = [](Call& call) {
            Value result = call["transformation_func"].call({{call["self"]}});
            if (result.isNone()) {
              result.failOnType("a dataset from transformation_func");
            }
            return result;
          }};
}

} // namespace millrace

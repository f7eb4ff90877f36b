#include "engine/stages/transforms/service.h"

#include "engine/core/text.h"
#include "engine/stages/registry.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

ElementSpec defineService(StageCall& stage) {
  Call& call = stage.call();
  const std::string policy = servicePolicyOf(call.text("processing_mode"));
  if (std::ranges::count(servicePolicyNames(), policy) == 0) {
    refuseArgument("processing_mode",
                   fmt::format("must be one of {}, not {}", joined(servicePolicyNames()), excerpt(policy)));
  }
  if (call.text("service").empty()) {
    invalid("service must be the dispatcher's address, such as grpc://localhost:5050");
  }
  if (call.has("job_name") && call.text("job_name").empty()) {
    refuseArgument("job_name", "cannot be empty; None gives each reader a job of its own");
  }
  if (call.has("consumer_index") != call.has("num_consumers") || (call.has("num_consumers") && !call.has("job_name"))) {
    refuseArgument("consumer_index", "and num_consumers go together, and need a job_name");
  }
  call.accept({"cross_trainer_cache"});
  return stage.input();
}

} // namespace

const std::vector<std::string>& servicePolicyNames() {
  static const std::vector<std::string> names = {"OFF", "DYNAMIC", "FILE", "DATA", "FILE_OR_DATA", "HINT"};
  return names;
}

std::string servicePolicyOf(std::string_view processingMode) {
  return processingMode == "parallel_epochs"     ? "OFF"
         : processingMode == "distributed_epoch" ? "DYNAMIC"
                                                 : std::string(processingMode);
}

StageDescriptor serviceStage() {
  using enum ParameterType;
  return {.op = std::string(serviceOp),
          .title = "tf.data service",
          .category = StageCategory::Performance,
          .help = "In TensorFlow, runs the stages before it on the workers of a tf.data service. Millrace runs them "
                  "here and opens no connection.",
          .parameters = {inputParameter(),
                         {.name = "processing_mode",
                          .type = Text,
                          .help = "The sharding policy. DYNAMIC hands out the source piece by piece; OFF gives every "
                                  "worker all of it; the others shard once, among a fixed list of workers.",
                          .initialText = "\"DYNAMIC\"",
                          .choices = servicePolicyNames()},
                         {.name = "service",
                          .type = Text,
                          .help = "The dispatcher's address.",
                          .initialText = "\"grpc://localhost:5050\""},
                         {"job_name", Text, "None", "Readers that give the same name share one pass over the data."},
                         {"consumer_index", Integer, "None", "This reader's place, for reads in strict rotation.", 0},
                         {"num_consumers", Integer, "None", "The number of readers in that rotation.", 1},
                         {"max_outstanding_requests", Tunable, "None", "Elements to request at once.", 1},
                         {"data_transfer_protocol", Text, "None", "How elements travel; gRPC by default."},
                         {"compression", Text, "'AUTO'", "AUTO, SNAPPY or None."},
                         {"cross_trainer_cache", Expression, "None", "Shares elements among training jobs."},
                         {"target_workers", Text, "'AUTO'", "Which workers to read from: AUTO, ANY or LOCAL."}},
          .flow = {.count = Count::Keeps, .handling = Handling::Inspects, .order = Order::Mixes},
          .rawOps = "DataServiceDatasetV4",
          .traits = {.takesName = false, .isOnlyTransformation = true},
          .define = defineService,
          .iterate = iterateWith<ForwardingIterator>};
}

} // namespace millrace

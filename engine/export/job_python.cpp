#include "engine/export/job_python.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/script/syntax.h"
#include "engine/stages/transforms/service.h"

namespace millrace {

namespace {

/// From the plan or, after a stage that only TensorFlow can run, from a string literal.
std::string knownStageText(const proto::Stage& stage, const Plan& plan, const std::string& name) {
  if (const PlannedStage* planned = plan.findStage(stage.id()); planned != nullptr && planned->dataset) {
    return planned->dataset->has(name) ? std::string(planned->dataset->text(name)) : "";
  }
  const proto::Argument* argument = findArgument(stage, name);
  const ParsedSource source(sourceNameOf(stage, name), argument != nullptr ? argument->source() : "");
  if (source.root.children.size() != 1 || !source.root[0].is(Syntax::Kind::Expression)) {
    return "";
  }
  const Syntax& value = source.root[0][0];
  const bool isPolicy = value.is(Syntax::Kind::Attribute) && value[0].text == "ShardingPolicy";
  return isPolicy ? value.text : value.constant.as<Text>() != nullptr ? value.constant.toText() : "";
}

} // namespace

ServiceUse serviceUseOf(const proto::Stage& stage, const Plan& plan) {
  const std::string policy = servicePolicyOf(knownStageText(stage, plan, "processing_mode"));
  const proto::Argument* jobName = findArgument(stage, "job_name");
  return {stage.name(), knownStageText(stage, plan, "service"),
          std::ranges::count(servicePolicyNames(), policy) > 0 ? policy : "",
          jobName != nullptr && trimmed(jobName->source()) != "None"};
}

std::optional<ServiceUse> findServiceUse(const Document& document, const Plan& plan) {
  std::optional<ServiceUse> found;
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    if (stage->op() == serviceOp && !stage->bypassed()) {
      found = serviceUseOf(*stage, plan);
    }
  }
  return found;
}

std::string kerasJobPython(const ExportSettings& settings, const Document& document) {
  if (!settings.isMultiWorker) {
    const std::vector<proto::Output> outputs = outputsOf(document);
    const auto validation = std::ranges::find_if(outputs.begin() + 1, outputs.end(), [](const proto::Output& output) {
      return output.name().starts_with("val");
    });
    const bool validates = validation != outputs.end();
    return fmt::format(
        R"python("""Trains a Keras model on the pipeline, whose elements must be batches of (inputs, labels)."""

import pipeline


def train(build_model, epochs=1, steps_per_epoch=None):
    """build_model() gives a compiled model. An endless pipeline needs steps_per_epoch."""
    {}  # The options are attached.
    model = build_model()
    model.fit({}, epochs=epochs, steps_per_epoch=steps_per_epoch)
    return model
)python",
        validates ? "datasets = pipeline.build_datasets()" : "dataset = pipeline.build_dataset()",
        validates ? fmt::format("datasets[{}], validation_data=datasets[{}]", pythonQuoted(outputs.front().name()),
                                pythonQuoted(validation->name()))
                  : "dataset");
  }
  return R"python("""Trains a Keras model on several workers. Run it on each, with that worker's TF_CONFIG.

The pipeline's elements must be batches of (inputs, labels). The loop is written out because
Model.fit of Keras 3 does not work under MultiWorkerMirroredStrategy.
"""

import tensorflow as tf

import multi_worker


def train(build_model, loss_of_examples, epochs=1):
    """build_model() gives a built model with an optimizer; loss_of_examples(labels, outputs) a loss for each."""
    strategy = tf.distribute.MultiWorkerMirroredStrategy()  # Before any other use of TensorFlow.
    dataset = multi_worker.build_distributed_dataset(strategy)
    with strategy.scope():
        model = build_model()
        model.optimizer.build(model.trainable_variables)

    def replica_step(inputs, labels):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(loss_of_examples(labels, model(inputs, training=True)))
        model.optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    step = tf.function(lambda batch: strategy.run(replica_step, batch))
    for _ in range(epochs):
        for batch in dataset:
            step(batch)
    return model
)python";
}

std::string sessionJobPython() {
  return R"python("""Feeds a Session.run loop from the pipeline, under the exported RunOptions."""

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

import pipeline  # Only now, so that its tensors and tables join the graph.


def train(build_step):
    """build_step(element) gives what each step fetches. Yields the results until the data ends."""
    iterator = tf.data.make_initializable_iterator(pipeline.build_dataset())
    step = build_step(iterator.get_next())
    run_options = pipeline.build_run_options()
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        session.run(iterator.initializer)
        while True:
            try:
                yield session.run(step, options=run_options)
            except tf.errors.OutOfRangeError:
                return
)python";
}

std::string multiWorkerPython(bool readsFromService) {
  return fmt::format(R"python("""The pipeline for tf.distribute.MultiWorkerMirroredStrategy."""


def build_distributed_dataset(strategy, **arguments):
    """{} Each replica takes whole elements, so a batch size is per replica."""
    # The strategy must exist before the first tensor does, and importing the pipeline may make some.
    import pipeline

    def build_for_worker(context):
        return pipeline.build_dataset({})

    return strategy.distribute_datasets_from_function(build_for_worker)
)python",
                     readsFromService ? "Every worker reads from the service." : "Every worker reads its own shard.",
                     readsFromService ? "**arguments"
                                      : "\n            num_workers=context.num_input_pipelines, "
                                        "worker_index=context.input_pipeline_id, **arguments\n        ");
}

std::string dataServicePython(const ServiceUse& service) {
  const std::size_t scheme = service.address.find("://");
  const bool needsWorkerList = !service.policy.empty() && service.policy != "OFF" && service.policy != "DYNAMIC";
  return fmt::format(
      R"python("""Starts the tf.data service that pipeline.py reads from: one dispatcher, then any number of workers.

    python data_service.py dispatcher --trusted-network{workers}
    python data_service.py worker --trusted-network --port 5051

Workers get the pipeline from the dispatcher, and must see the data at the same paths as the training job.
TensorFlow's servers listen on every interface, whatever the address, and authenticate nobody: whoever reaches a port
can run code and read files as you. So they start only with --trusted-network.
"""

import argparse
import socket

import tensorflow as tf

DISPATCHER = {address}
PROTOCOL = {protocol}


def start_dispatcher(flags):
    config = tf.data.experimental.service.DispatcherConfig(
        port=int(flags.dispatcher.rpartition(":")[2]),
        protocol=PROTOCOL,
        work_dir=flags.work_dir,
        fault_tolerant_mode=flags.work_dir is not None,
        worker_addresses=flags.workers,
    )
    return tf.data.experimental.service.DispatchServer(config)


def start_worker(flags):
    config = tf.data.experimental.service.WorkerConfig(
        dispatcher_address=flags.dispatcher,
        worker_address=f"{{flags.host}}:%port%",
        port=flags.port,
        protocol=PROTOCOL,
    )
    return tf.data.experimental.service.WorkerServer(config)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    roles = parser.add_subparsers(dest="role", required=True)
    dispatcher, worker = roles.add_parser("dispatcher"), roles.add_parser("worker")
    for role in dispatcher, worker:
        role.add_argument("--dispatcher", default=DISPATCHER, required=not DISPATCHER, metavar="HOST:PORT")
        role.add_argument("--trusted-network", action="store_true", help="all who can reach this machine are trusted")
    dispatcher.add_argument("--work-dir", help="a folder for the journal that lets it survive a restart")
    dispatcher.add_argument(
        "--workers", nargs="+", required={needsList}, metavar="HOST:PORT", help="all workers, for static sharding"
    )
    worker.add_argument("--host", default=socket.gethostname(), help="the name by which training jobs reach it")
    worker.add_argument("--port", type=int, default=0, help="any free one by default")
    flags = parser.parse_args()
    if not flags.trusted_network:
        parser.error(
            "TensorFlow listens on every interface, also for localhost, and lets whoever connects run code; "
            "pass --trusted-network if all who can reach this machine are trusted"
        )
    server = start_dispatcher(flags) if flags.role == "dispatcher" else start_worker(flags)
    print(f"The {{flags.role}} is running.", flush=True)
    server.join()


if __name__ == "__main__":
    main()
)python",
      fmt::arg("workers", needsWorkerList ? " --workers HOST:5051 OTHER_HOST:5051" : ""),
      fmt::arg("address",
               pythonQuoted(scheme == std::string::npos ? service.address : service.address.substr(scheme + 3))),
      fmt::arg("protocol", pythonQuoted(scheme == std::string::npos ? "grpc" : service.address.substr(0, scheme))),
      fmt::arg("needsList", needsWorkerList ? "True" : "False"));
}

} // namespace millrace

"""Times each workload in tf.data and through `millrace.accelerate`, in turn, and then an epoch of `fit`."""

import runpy
import statistics
import sys
import time

import tensorflow as tf
from measuring import CLI, DRAFTED_WORKLOADS, PIPELINES, WORKLOADS, median, print_heading, print_row
from tensorflow_passes import pass_timer

sys.path[:0] = [CLI.removesuffix("bin/millrace-cli") + "python", str(PIPELINES.parents[1] / "projects/samples/folders")]
import millrace  # noqa: E402


def measure(name):
    ds = runpy.run_path(str(PIPELINES / f"{name}.py"))["ds"]
    timers = [pass_timer(ds), pass_timer(millrace.accelerate(ds))]
    theirs, ours = zip(*([timer() for timer in timers] for _ in range(1 if name.endswith("_draft") else 5)))
    assert ours[0]["elements"] == theirs[0]["elements"]
    rates = [runs[0]["elements"] / median(runs, "seconds") for runs in (theirs, ours)]
    print_row(name, *(f"{rate:.0f}" for rate in rates), f"{rates[1] / rates[0]:.1f}×")


def measure_fit():
    import train

    config = train.Config()
    training, validation, classes = train.get_datasets(config)
    model = train.build_model(config, len(classes))
    model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))

    def epoch_seconds(datasets):
        start = time.perf_counter()
        model.fit(datasets[0], validation_data=datasets[1], verbose=0)
        return time.perf_counter() - start

    versions = [(training, validation), (millrace.accelerate(training), millrace.accelerate(validation))]
    _, *rounds = ([epoch_seconds(version) for version in versions] for _ in range(4))
    rates = [len(training) / statistics.median(seconds) for seconds in zip(*rounds)]
    print_row("`fit` on folders", *(f"{rate:.0f}" for rate in rates), f"{rates[1] / rates[0]:.1f}×")


print_heading("Pipeline", "tf.data, batches/s", "Accelerated", "Ratio")
for workload in sys.argv[1:] or [*WORKLOADS, *(f"{name}_draft" for name in DRAFTED_WORKLOADS), "fit"]:
    measure_fit() if workload == "fit" else measure(workload)

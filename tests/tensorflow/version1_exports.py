"""Runs exports for TensorFlow 1.15 in TensorFlow 1.x. Skipped unless MILLRACE_PYTHON_V1 names its interpreter.

Each conformance case must give its recorded elements there, unless the export's notes say that it may not.
Usage: version1_exports.py PATH/TO/millrace-cli [REGEX over topic/name]
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "conformance"
sys.path.insert(0, str(CASES))
EXCUSES = ["may not run", "may give other elements", "another order", "does not compare tensors"]
# What 1.14 or its Python cannot do, however the code is spelled.
BEYOND_SPELLING = {
    "gif_frames": "frames are not laid over one another",
    "bmp": "decode_image ignores channels",
    "text_gzip_members": "only the first gzip member is read",
    "shutdown_busy_prefetch": "a filter that finds nothing cannot be cancelled",
    "slices_ragged": "a ragged tensor of rank 2 cannot be sliced",
    "window_nested": "Session.run cannot fetch a dataset",
    "string_searches": "the script needs Python 3.9",
}
# The fields that 1.14 has too, and two that neither has.
OPTIONS = """
deterministic: false slack: true warm_start: true distribute_options { auto_shard_policy: OFF num_devices: 2 }
threading_options { max_intra_op_parallelism: 1 private_threadpool_size: 3 }
autotune_options { enabled: true cpu_budget: 2 ram_budget: 1000 }
stats_options { aggregator: true prefix: "train" counter_prefix: "job" latency_all_edges: true }
optimization_options {
  apply_default_optimizations: false filter_fusion: true map_and_batch_fusion: false map_and_filter_fusion: true
  map_fusion: true map_parallelization: false noop_elimination: true parallel_batch: false
  shuffle_and_repeat_fusion: true filter_with_random_uniform_fusion: false hoist_random_uniform: true
  map_vectorization { enabled: false use_choose_fastest: false }
}
"""
MEASURED = """import tensorflow as tf
ds = tf.data.Dataset.range(8, name="numbers").apply(tf.data.experimental.latency_stats("delay"))
ds = ds.batch(2, name="pairs").prefetch(tf.data.AUTOTUNE)
"""


def call(*words):
    return subprocess.run([CLI, *words], capture_output=True, encoding="utf-8", check=True).stderr


def as_recorded(value):
    if isinstance(value, dict):
        return {key: as_recorded(item) for key, item in value.items()}
    if isinstance(value, tf.SparseTensorValue):
        return as_recorded(dict(value._asdict()))
    if isinstance(value, tuple):
        return [as_recorded(item) for item in value]
    if isinstance(value, tf.ragged.RaggedTensorValue):
        return {"values": as_recorded(value.values), "row_splits": as_recorded(value.row_splits)}
    array = np.array(value, object if isinstance(value, bytes) else None)
    name = "string" if array.dtype == object else array.dtype.name
    return {"dtype": name, "shape": list(array.shape), "values": [record.scalar(item) for item in array.flat]}


def read_with_the_session_job(folder, **arguments):
    sys.modules.pop("pipeline", None)
    sys.path[0] = folder
    with tf.Graph().as_default():
        job = runpy.run_path(f"{folder}/session_job.py")
        build = job["pipeline"].build_dataset
        job["pipeline"].build_dataset = lambda: build(**arguments)
        return [as_recorded(item) for item in job["train"](lambda element: element)]


def check_options():
    Path("measured.py").write_text(MEASURED)
    call("import", "measured.py", "--output", "measured.millrace")
    with open("measured.millrace", "a") as document:
        document.write(f"options {{ {OPTIONS} }} run_options {{ timeout_in_ms: 90000 experimental {{")
        document.write("use_run_handler_pool: true run_handler_pool_options { priority: 1 } } }")
    notes = call("export", "measured.millrace", "--output", "measured", "--target", "1.15")
    assert "autotune_options.ram_budget, warm_start, experimental.run_handler_pool_options" in notes, notes
    pipeline = runpy.run_path("measured/pipeline.py")
    ds, run_options = pipeline["build_dataset"](), pipeline["build_run_options"]()
    assert run_options == tf.RunOptions.FromString(Path("measured/run_options.pb").read_bytes())
    options = ds.options()
    assert options.experimental_slack and options.experimental_threading.private_threadpool_size == 3
    assert options.experimental_distribute.auto_shard is False
    assert options.experimental_optimization.autotune_cpu_budget == 2
    iterator = tf.data.make_initializable_iterator(ds)
    batch = iterator.get_next()
    with tf.Session() as session:
        session.run(iterator.initializer)
        assert [session.run(batch, options=run_options).tolist() for _ in range(4)] == [[0, 1], [2, 3], [4, 5], [6, 7]]
        summary = tf.Summary.FromString(session.run(options.experimental_stats.aggregator.get_summary()))
    counts = {value.tag: value.histo.num for value in summary.value}
    assert counts["train::delay"] == 8 and any("record_latency" in tag for tag in counts), counts


def outcome_of(case, want):
    if case.name in BEYOND_SPELLING:
        return "are left out"
    Path("case.py").write_text(case.script, encoding="utf-8")
    folder = f"exports/{case.name}"
    notes = call("export", "case.py", "--output", folder, "--target", "1.15", "--jobs")
    index, workers = case.notes.get("worker", (0, 1))
    try:
        both = [read_with_the_session_job(folder, num_workers=workers, worker_index=index), want["elements"]]
        if "unordered" in case.notes:
            both = [sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) for items in both]
        check.compare(*both, "elements", case.notes.get("tolerance", 1e-3))
    except Exception as problem:
        if any(excuse in notes for excuse in EXCUSES):
            return "differ or fail, with a note"
        print(f"FAIL {case.topic}/{case.name}: {type(problem).__name__}: {str(problem)[:300]}", flush=True)
        return "fail without a note"
    return "give the recorded elements"


def main():
    rows = [json.loads(line) for path in (CASES / "expected").glob("*.jsonl") for line in path.open()]
    expected = {row["name"]: row for row in rows}
    cases = [case for case in corpus.load_cases(CASES, "".join(sys.argv[2:])) if case.name in expected]
    with tempfile.TemporaryDirectory() as folder:
        corpus.copy_data(CASES, Path(folder))
        os.chdir(folder)
        check_options()
        outcomes = Counter(outcome_of(case, expected[case.name]) for case in cases)
    print(f"TensorFlow {tf.__version__}:", ", ".join(f"{count} {what}" for what, count in outcomes.items()))
    return int("fail without a note" in outcomes)


if __name__ == "__main__":
    interpreter = os.environ.get("MILLRACE_PYTHON_V1")
    if not interpreter:
        print("MILLRACE_PYTHON_V1 does not name a Python with TensorFlow 1.x.")
        sys.exit(77)
    if os.path.realpath(sys.executable) != os.path.realpath(interpreter):
        os.execv(interpreter, [interpreter, "-B", *sys.argv])
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    CLI = os.path.abspath(sys.argv[1])
    import check
    import corpus
    import numpy as np
    import record
    import tensorflow.compat.v1 as tf

    tf.logging.set_verbosity(tf.logging.ERROR)
    sys.exit(main())

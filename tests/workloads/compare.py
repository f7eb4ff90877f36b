"""Runs each workload in Millrace and TensorFlow in turn, checks the first batches, and prints a Markdown table.

Usage, in TensorFlow's interpreter and from the folder that holds data/: compare.py PATH/TO/millrace-cli
TensorFlow drains the pipeline inside its runtime, so no Python loop is timed.
"""

import json
import os
import runpy
import statistics
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
os.environ["MILLRACE_CLI"] = sys.argv[1]
sys.path.insert(0, str(HERE.parent / "tensorflow"))

from harness import call, compare, element, elements_of  # noqa: E402

# isort: split
import tensorflow as tf  # noqa: E402

PASSES = 5
WORKLOADS = ["photos", "fashion", "clicks", "table", "text"]


def spread(seconds):
    return f"{statistics.median(seconds):.3f} ({min(seconds):.3f} to {max(seconds):.3f})"


def measure(name):
    script = HERE / "pipelines" / f"{name}.py"
    ds = runpy.run_path(str(script))["ds"]
    checked = 1 if name.startswith("photos") else 3
    compare(elements_of(call("run", script, "--limit", checked)), [element(e) for e in ds.take(checked)], name, 1e-3)

    count = tf.function(lambda: ds.reduce(0, lambda n, _: n + 1))
    batches = int(count())
    ours, theirs, accounted = [], [], []
    for _ in range(PASSES):
        start = time.perf_counter()
        count()
        theirs.append(time.perf_counter() - start)
        profile = json.loads(call("profile", script, "--json").stdout)
        assert profile["elements"] == batches, f"{name}: {profile['elements']} batches, want {batches}"
        ours.append(profile["seconds"])
        accounted.append(sum(stage["work_seconds"] for stage in profile["stages"]) / profile["cpu_seconds"])
    ratio = statistics.median(theirs) / statistics.median(ours)
    return f"| {name} | {spread(theirs)} | {spread(ours)} | {ratio:.1f}× | {statistics.median(accounted):.0%} |"


print("| Workload | TensorFlow, s | Millrace, s | Ratio | CPU time accounted for |\n|---|---|---|---|---|")
for workload in sys.argv[2:] or WORKLOADS:
    print(measure(workload), flush=True)

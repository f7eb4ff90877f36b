"""Prints the TensorFlow estimate beside TensorFlow's measured rate, as a Markdown table.

Usage, in TensorFlow's interpreter and from the folder that holds data/:
    check_estimate.py PATH/TO/millrace-cli [SCRIPT…]
Without scripts it takes those in pipelines/ and other_pipelines/. The calibration uses none of them.
"""

import json
import os
import runpy
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
os.environ["MILLRACE_CLI"] = sys.argv[1]
sys.path.insert(0, str(HERE.parent / "tensorflow"))

from harness import call  # noqa: E402

# isort: split
import tensorflow as tf  # noqa: E402

ROUNDS = int(os.environ.get("ROUNDS", 3))
measure = runpy.run_path(str(HERE.parents[1] / "resources/python/element_server.py"))["measure"]


def row(script):
    ds = runpy.run_path(str(script))["ds"]
    estimates, runs = [], []
    for _ in range(ROUNDS):
        estimates.append(json.loads(call("profile", script, "--json", "--seconds", 8).stdout)["tensorflow_estimate"])
        runs.append(measure(tf, ds, 1.0))
    estimated = statistics.median(estimate["elements_per_second"] for estimate in estimates)
    measured = statistics.median(run["elements"] / run["seconds"] for run in runs)
    estimated_cpu = statistics.median(sum(s["seconds_per_element"] for s in each["stages"]) for each in estimates)
    measured_cpu = statistics.median(run["cpu_seconds"] / run["elements"] for run in runs)
    ratios = f"{estimated / measured:.2f} | {estimated_cpu / measured_cpu:.2f}"
    return f"| {script.stem} | {estimated:,.1f} | {measured:,.1f} | {ratios} | {estimates[0]['call_bound'] or ''} |"


print("| Script | Estimate, elements/s | Measured | Ratio | Ratio of CPU time | Flagged |\n|---|---|---|---|---|---|")
for path in [*map(Path, sys.argv[2:])] or sorted(HERE.glob("pipelines/*.py")) + sorted(HERE.glob("other_*/*.py")):
    print(row(path), flush=True)

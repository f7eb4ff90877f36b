"""What the workload benchmarks share. They run in the folder that holds data/."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

PIPELINES = Path(__file__).resolve().parent / "pipelines"
DRAFTED_WORKLOADS = ["photos", "fashion", "clicks", "table", "text"]
WORKLOADS = [*DRAFTED_WORKLOADS, "audio", "windows", "bucketed", "mixup", "tensors", "tiles"]
DRAFTS = sorted(path.stem.removesuffix("_draft") for path in PIPELINES.glob("*_draft.py"))
CLI = os.environ["MILLRACE_CLI"]


def profile(script, folder=".", before_start=None):
    """The JSON of one pass, with the process's peak memory as `peak_mb` and its life as `process_seconds`."""
    start = time.perf_counter()
    words = [CLI, "profile", str(script), "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, cwd=folder, preexec_fn=before_start) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{script} failed"
    return {**json.loads(output), "peak_mb": usage.ru_maxrss / 1024, "process_seconds": time.perf_counter() - start}


def median(runs, field):
    return statistics.median(run[field] for run in runs)


def spread(runs, field, scale=1, digits=2):
    values = [run[field] * scale for run in runs]
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))

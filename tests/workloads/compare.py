"""Runs each workload in Millrace and TensorFlow in turn, checks that the elements agree, and prints a table."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import CLI, DRAFTED_WORKLOADS, PIPELINES, WORKLOADS, median, print_heading, print_row, profile, spread


def measure(name):
    script, is_draft = PIPELINES / f"{name}.py", name.endswith("_draft")
    verify = [CLI, "verify", script, "--limit", "32" if is_draft else "100000", "--python", sys.executable]
    subprocess.run(verify, check=True, stdout=subprocess.DEVNULL)
    ours, theirs = [], []
    timer = [sys.executable, "-B", PIPELINES.parent / "tensorflow_passes.py", script]
    with (
        subprocess.Popen(timer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tensorflow,
        tempfile.TemporaryDirectory() as folder,
    ):
        first = Path(folder, "first.py")
        first.write_text(script.read_text() + "ds = ds.take(1)\n")
        for _ in range(3 if is_draft else 11):
            print(file=tensorflow.stdin, flush=True)
            theirs.append(json.loads(tensorflow.stdout.readline()))
            ours.append({**profile(script), "first_seconds": profile(first)["seconds"]})
            assert ours[-1]["elements"] == theirs[-1]["elements"], f"{name}: the numbers of batches differ"
    ratio = f"**{median(theirs, 'seconds') / median(ours, 'seconds'):.1f}×**"
    both = [("cpu_seconds", 1, 2), ("first_seconds", 1000, 0), ("peak_mb", 1, 0)]
    pairs = ["/".join(f"{median(runs, key) * by:.{digits}f}" for runs in (theirs, ours)) for key, by, digits in both]
    print_row(name, spread(theirs, "seconds"), spread(ours, "seconds"), *pairs, ratio)


print_heading("Pipeline", "TensorFlow, s", "Millrace, s", "CPU, s", "First batch, ms", "Peak memory, MB", "Ratio")
for workload in sys.argv[1:] or [*WORKLOADS, *(f"{name}_draft" for name in DRAFTED_WORKLOADS)]:
    measure(workload)

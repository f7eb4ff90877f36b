"""Tunes each draft, with and without TensorFlow, and times the exports against the hand-tuned twin in TensorFlow."""

import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from measuring import CLI, DRAFTS, PIPELINES, median, print_heading, print_row
from tensorflow_passes import pass_timer

ROUNDS = 7
COMPARED_BATCHES = 16


def tuned(draft, folder, *flags):
    """The exported dataset, and how long tuning took."""
    start = time.perf_counter()
    subprocess.run([CLI, "tune", draft, "--output", folder / "tuned.millrace", *flags], check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - start
    subprocess.run([CLI, "export", folder / "tuned.millrace", "--output", folder], check=True, stdout=sys.stderr)
    return runpy.run_path(str(folder / "pipeline.py"))["build_dataset"](), seconds


def measure(name, folder):
    draft = PIPELINES / f"{name}_draft.py"
    versions = [tuned(draft, folder, "--python", sys.executable), tuned(draft, folder, "--estimate")]
    wanted = tf.nest.flatten(list(runpy.run_path(str(draft))["ds"].take(COMPARED_BATCHES)))
    # Unseeded draws differ in each run; Tune compares those with pinned draws.
    for ds, _ in versions if "random" not in draft.read_text() else []:
        for got, want in zip(tf.nest.flatten(list(ds.take(COMPARED_BATCHES))), wanted, strict=True):
            if want.dtype.is_floating:
                # Verify's tolerance: a matrix product sums in another order on a batch.
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5 * np.abs(want).max(), strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)
    twin = runpy.run_path(str(PIPELINES / f"{name}.py"))["ds"]
    timers = [pass_timer(ds) for ds in [twin, *(ds for ds, _ in versions)]]
    twins, *ours = zip(*([timer() for timer in timers] for _ in range(ROUNDS)))
    assert all(runs[0]["elements"] == twins[0]["elements"] for runs in ours)
    cells = []
    for runs, (_, seconds) in zip(ours, versions):
        cells += [f"{median(twins, 'seconds') / median(runs, 'seconds'):.2f}", f"{seconds:.0f} s"]
    print_row(name, *cells)


print_heading("Draft", "Rate, tuned in TensorFlow", "Took", "Rate, tuned by the estimate", "Took")
for workload in sys.argv[1:] or DRAFTS:
    with tempfile.TemporaryDirectory() as temporary:
        measure(workload, Path(temporary))

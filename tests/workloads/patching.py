"""Captures and patches each sample project, and times all its epochs without and with the patch, in turn."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import CLI, PIPELINES, median, print_heading, print_row

SAMPLES = PIPELINES.parents[1] / "projects/samples"


def measure(name, plain, patched):
    for folder in (plain, patched):
        shutil.copytree(SAMPLES / name, folder)
        (folder / "data").symlink_to(Path("data").resolve())
    words = shlex.split((plain / "command").read_text())
    command = words if words[0].endswith(".ipynb") else ["--", sys.executable, *words]
    for step in (
        [CLI, "capture", "--output", "job.millrace", "--python", sys.executable, *command],
        [CLI, "tune", "job.millrace", "--trust", "--patch", "faster.diff"],
        ["git", "apply", "faster.diff"],
    ):
        subprocess.run(step, cwd=patched, check=True, stdout=sys.stderr)
    observe = [sys.executable, "-B", PIPELINES.parent / "observe.py"]
    before, after = zip(
        *(
            [json.loads(subprocess.check_output(observe, cwd=folder).splitlines()[-1]) for folder in (plain, patched)]
            for _ in range(3)
        )
    )
    assert (before[0]["spec"], before[0]["counts"]) == (after[0]["spec"], after[0]["counts"])
    np.testing.assert_allclose(after[0]["validation"], before[0]["validation"], rtol=1e-4)
    seconds = [median(runs, "seconds") for runs in (before, after)]
    print_row(name, *(f"{each:.2f}" for each in seconds), f"{seconds[0] / seconds[1]:.1f}×")


print_heading("Project", "All epochs, s", "Patched", "Ratio")
for project in sys.argv[1:] or ["reviews", "notebook", "plain", "folders"]:
    with tempfile.TemporaryDirectory() as temporary:
        measure(project, Path(temporary, "plain"), Path(temporary, "patched"))

"""The sample projects, copied to a folder with their data."""

import runpy
import shlex
import shutil

import forked
from harness import TESTS

SAMPLES = TESTS / "projects/samples"


def copy_project(name, folder):
    """Gives its command, without the interpreter."""
    shutil.copytree(SAMPLES / name, folder, dirs_exist_ok=True)
    (folder / "data").mkdir(exist_ok=True)
    prepare = folder / "prepare.py" if (folder / "prepare.py").exists() else SAMPLES / "prepare.py"
    status, output = forked.in_child(folder, lambda: runpy.run_path(str(prepare)))
    assert status == 0, output
    return shlex.split((folder / "command").read_text())

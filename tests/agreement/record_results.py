"""Runs the cases in Python with TensorFlow, and writes expected.jsonl."""

from __future__ import annotations

import json
import os
import runpy
import sys
import tempfile

import tensorflow as tf
from cases import HERE, MOST_ELEMENTS, copy_files, load_cases

sys.path.insert(0, str(HERE.parent / "conformance"))
from record import element  # noqa: E402


def main() -> None:
    lines = []
    environment = dict(os.environ)
    sys.argv = ["case.py"]
    sys.dont_write_bytecode = True
    for case in load_cases():
        with tempfile.TemporaryDirectory() as scratch:
            folder = copy_files(scratch)
            os.chdir(folder)
            sys.path.insert(0, str(folder))
            script = folder / f"{case.name}.py"
            script.write_text(case.script, encoding="utf-8")
            tf.random.set_seed(None)
            dataset = runpy.run_path(str(script), run_name="__main__")["ds"]
            elements = [element(item) for item in dataset.take(MOST_ELEMENTS)]
            lines.append(json.dumps({"name": case.name, "elements": elements}) + "\n")
            os.environ.clear()
            os.environ.update(environment)
            os.chdir(HERE)
    (HERE / "expected.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()

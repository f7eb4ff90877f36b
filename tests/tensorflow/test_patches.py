"""Patches of the user's own files, judged by running those files in TensorFlow before and after."""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import forked
from harness import CLI

SCRIPT = """import tensorflow as tf

SCALE = 3  # as in the paper


def features(x):
    # One column for each class.
    return tf.one_hot(x % 5, 5) * SCALE, x


ds = (
    tf.data.Dataset.range(600)
    .map(features)  # keep me
    .shuffle(50, seed=1)
    .batch(32)
)
"""
DATA = """import tensorflow as tf


def build(start, stop, args, training):
    ds = tf.data.Dataset.range(start, stop)
    ds = ds.map(lambda x: (tf.cast([x], tf.float32) * args.scale, tf.cast(x % 2, tf.float32)))
    if training:
        ds = ds.shuffle(64, seed=2)
    return ds.batch(args.batch_size)
"""
TRAIN = """import argparse

import tensorflow as tf
from data import build

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=32)
parser.add_argument("--scale", type=float, default=0.5)
args = parser.parse_args()
ds, held = build(0, 500, args, True), build(500, 600, args, False)
if __name__ == "__main__":
    model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(ds, validation_data=held, epochs=2)
"""


class PatchesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def cli(self, *words, status=0):
        environment = {**os.environ, "MILLRACE_PYTHON": sys.executable}
        result = subprocess.run([CLI, *words], cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def patch(self, *words):
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        report = self.cli(*words, "--patch", "change.diff").stdout
        self.assertEqual({path: path.read_bytes() for path in before}, before)
        subprocess.run(["git", "apply", "--whitespace=nowarn", "change.diff"], cwd=self.folder, check=True)
        return report

    def elements(self, script, *flags):
        def write():
            sys.argv, sys.dont_write_bytecode = [script, *flags], True
            sys.path.insert(0, ".")
            names = runpy.run_path(script)
            sets = [names[name] for name in ("ds", "held") if name in names]
            rows = [[len(ds), [[part.numpy().tolist() for part in batch] for batch in ds]] for ds in sets]
            Path("elements.json").write_text(json.dumps(rows))

        status, output = forked.in_child(self.folder, write)
        self.assertEqual(status, 0, output)
        return json.loads((self.folder / "elements.json").read_text())

    def test_a_script_keeps_its_comments_names_and_line_ends(self):
        script = self.folder / "train.py"
        script.write_bytes(SCRIPT.replace("\n", "\r\n").encode())
        before = self.elements("train.py")
        self.assertIn("of its first epochs are the same", self.patch("tune", "train.py", "--all"))
        text = script.read_bytes().decode()
        self.assertEqual(text.count("\n"), text.count("\r\n"))
        self.assertLess(text.index(".batch("), text.index(".map(features"))
        for kept in ("# as in the paper", "# One column for each class.", "# keep me", "* SCALE"):
            self.assertIn(kept, text)
        self.assertEqual(self.elements("train.py"), before)

    def test_a_shared_helper_still_follows_other_flags(self):
        (self.folder / "data.py").write_text(DATA)
        (self.folder / "train.py").write_text(TRAIN)
        flags = ["--batch-size", "8", "--scale", "3"]
        before = self.elements("train.py", *flags)
        self.cli("capture", "--output", "job.millrace", "--", sys.executable, "train.py")
        self.assertIn("--trust", self.cli("tune", "job.millrace", "--patch", "change.diff", status=1).stderr)
        self.assertIn("kept: Vectorize", self.patch("tune", "job.millrace", "--trust", "--all"))
        self.assertEqual((self.folder / "train.py").read_text(), TRAIN)
        self.assertEqual(self.elements("train.py", *flags), before)

    def test_a_notebook_changes_only_in_its_code(self):
        cells = [
            {"cell_type": "markdown", "metadata": {}, "source": ["# Données\n"]},
            {"cell_type": "code", "metadata": {"id": "a"}, "outputs": [], "source": SCRIPT.splitlines(True)},
        ]
        notebook = self.folder / "train.ipynb"
        notebook.write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1))
        self.patch("tune", "train.ipynb", "--trust", "--all")
        after = json.loads(notebook.read_text())["cells"]
        code = "".join(after[1]["source"])
        self.assertNotEqual(code, SCRIPT)
        self.assertEqual([after[0], {**after[1], "source": cells[1]["source"]}], cells)
        (self.folder / "before.py").write_text(SCRIPT)
        (self.folder / "after.py").write_text(code)
        self.assertEqual(self.elements("after.py"), self.elements("before.py"))

    def test_a_fix_is_written_the_same_way(self):
        (self.folder / "train.py").write_text(SCRIPT.replace("    .batch(32)", "    .cache()\n    .batch(32)"))
        self.cli("check", "train.py", status=1)
        self.assertIn("fixed: ", self.patch("check", "train.py", "--fix"))
        self.assertIn("# keep me", (self.folder / "train.py").read_text())
        self.cli("check", "train.py")


if __name__ == "__main__":
    unittest.main()

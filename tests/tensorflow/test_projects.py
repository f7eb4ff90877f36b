"""Capture of whole projects, by the command and by the one file."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import forked
import numpy as np
from harness import CLI, TESTS, call, elements_of
from projects import SAMPLES, copy_project

HELPER = TESTS.parent / "python/millrace_capture.py"
# By project, its outputs and epochs.
PROJECTS = {
    "absl_shards": ("train validation", 3),
    "balanced_notebook": ("train validation", 7),
    "detection_boxes": ("train validation", 0),
    "folders": ("train validation", 4),
    "gan_loop": ("real_images", 3),
    "keyword_spotting": ("train validation", 0),
    "mirrored": ("train_data test_data", 0),
    "notebook": ("train validation", 3),
    "plain": ("train validation", 4),
    "reviews": ("train held_out", 3),
    "tabular_crosses": ("train raw_test", 6),
    "trainer_class": ("train_set valid_set", 0),
    "translation": ("train validation", 0),
    "unet_masks": ("train validation", 5),
}
FIT = """import tensorflow as tf
ds = tf.data.Dataset.range(40).map(lambda x: (tf.cast([x], tf.float32), 1.0)).batch(4)
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(ds, epochs=9, steps_per_epoch=5)
open("trained", "w")
"""


def array_of(tensor):
    return np.reshape(tensor["values"], tensor["shape"])


class ProjectsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.document = self.folder / "job.millrace"

    def cli(self, *words, status=0, folder=None):
        environment = {**os.environ, "MILLRACE_PYTHON": sys.executable}
        result = subprocess.run(
            [CLI, *words], cwd=folder or self.folder, env=environment, capture_output=True, text=True, timeout=600
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def capture(self, *command, flags=(), status=0):
        return self.cli("capture", "--force", "--output", self.document, *flags, "--", *command, status=status)

    def test_each_project_runs_on_the_engine_with_the_programs_elements(self):
        for name, (outputs, epochs) in PROJECTS.items():
            with self.subTest(name):
                self.setUp()
                findings = self.capture(*copy_project(name, self.folder)).stdout
                self.assertNotRegex(findings, "does not run|cannot run|fails")
                self.assertIn("here and in your program", findings)
                self.assertEqual(re.findall(r"(\w+) \([^)]*\),", findings.splitlines()[0]), outputs.split())
                self.assertTrue(not epochs or f"{epochs} epochs" in findings, findings)
                self.assertIn("No mistake was found.", self.cli("check", self.document).stdout)
                text = self.document.read_text()
                self.assertEqual(len(re.findall(r'\n  source: "[\w/.]+:\d+', text)), text.count("\nstages {"))
                for output in outputs.split():
                    self.assertEqual(len(elements_of(call("run", self.document, "--dataset", output, "--limit", 1))), 1)

    def test_each_script_is_compared(self):
        for script in sorted((SAMPLES / "scripts").glob("*.py")):
            with self.subTest(script.name):
                shutil.copy(script, self.folder)
                findings = self.capture(script.name).stdout
                self.assertIn("here and in your program", findings)
                self.assertEqual("does not run" in findings, script.stem == "python_callbacks", findings)

    def test_a_mask_stays_in_step_with_its_image(self):
        self.capture(*copy_project("unet_masks", self.folder))
        batches = elements_of(call("run", self.document))
        self.assertEqual(len(batches), 6)
        for image, mask, _ in batches:
            np.testing.assert_allclose(array_of(image)[..., :1] * 255, array_of(mask) * 120, atol=1e-3)

    def test_random_layers_draw_as_they_do_in_tensorflow(self):
        (self.folder / "job.py").write_text(
            "import numpy as np, tensorflow as tf\nlayers = tf.keras.layers\n"
            "steps = [layers.RandomFlip(), layers.RandomRotation(0.2), layers.RandomZoom(0.3),\n"
            "         layers.RandomTranslation(0.3, 0.1), layers.RandomBrightness(0.2), layers.RandomContrast(0.5)]\n"
            "ramp = np.arange(64, dtype='float32').reshape(8, 8, 1) ** 1.3\n"
            "ds = tf.data.Dataset.from_tensors(ramp).repeat(2000).batch(50)\n"
            "ds = ds.map(lambda x: tf.stack([step(x, training=True)[:, 2, 1, 0] for step in steps], 1))\n"
        )
        self.capture("job.py")
        ours = np.concatenate(list(map(array_of, elements_of(call("run", self.document)))))
        theirs = np.concatenate(list(map(array_of, forked.of_script(self.folder, "job.py")["elements"])))
        for left, right in zip(ours.T, theirs.T):
            points = np.concatenate([left, right]) + 1e-2
            shares = [np.searchsorted(np.sort(side), points) / len(side) for side in (left, right)]
            # Two samples of one distribution pass this in all but one of a million runs.
            self.assertLess(np.abs(shares[0] - shares[1]).max(), 0.09)
            self.assertGreater(left.std(), 1)

    def test_real_steps_are_timed_and_training_goes_no_further(self):
        (self.folder / "job.py").write_text(FIT)
        self.assertIn(
            "Over 3 real steps", self.capture("job.py", flags=["--steps", "3", "--profile", "p.millprof"]).stdout
        )
        self.assertRegex(self.document.read_text(), r"epochs: 9\s+steps_per_epoch: 5\s+measured_steps: 3\s+step_ms: ")
        self.assertFalse((self.folder / "trained").exists())
        report = json.loads(self.cli("report", "p.millprof", "--json").stdout)
        self.assertEqual((report["engine"], report["stages"][-1]["source"]), ("tensorflow", "job.py:2"))

    def test_a_failing_program_shows_its_traceback_and_writes_nothing(self):
        (self.folder / "job.py").write_text(FIT.replace("model.compile", "1 / 0\nmodel.compile"))
        self.assertRegex(self.capture("job.py", status=1).stderr, r'(?s)job.py", line 4.*ZeroDivisionError')
        self.assertFalse(self.document.exists())

    def test_a_pipeline_that_fails_in_tensorflow_is_not_called_running(self):
        (self.folder / "job.py").write_text("import tensorflow as tf\nds = tf.data.TextLineDataset('no-such-file')\n")
        self.assertIn("ds fails in your program's TensorFlow: NotFound", self.capture("job.py").stdout)

    def test_ctrl_c_ends_the_program_and_its_children(self):
        (self.folder / "job.py").write_text(
            "import os, subprocess\nchild = subprocess.Popen(['sleep', '600'])\n"
            "print(os.getpid(), child.pid, flush=True)\nchild.wait()\n"
        )
        command = [CLI, "capture", "--output", self.document, "--", sys.executable, "job.py"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as running:
            processes = [Path("/proc", pid, "cmdline") for pid in running.stderr.readline().split()]
            self.assertEqual(len(processes), 2)
            running.send_signal(signal.SIGINT)
        deadline = time.monotonic() + 120
        while any(path.exists() and path.read_bytes() for path in processes):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        self.assertFalse(self.document.exists())

    def test_the_one_file_writes_a_document_that_opens_elsewhere(self):
        server, desk = self.folder / "server", self.folder / "desk"
        words = copy_project("unet_masks", server)
        command = [sys.executable, shutil.copy(HELPER, server), "--output", "job.millrace", "--", *words]
        said = subprocess.run(command, cwd=server, capture_output=True, text=True, check=True).stdout
        self.assertIn("can hold your code and your data", said)
        wanted = self.cli("run", "job.millrace", "--dataset", "validation", folder=server).stdout
        desk.mkdir()
        for name, moved in [("job.millrace",) * 2, ("job.arrays",) * 2, ("data", "sample")]:
            (server / name).rename(desk / moved)
        shutil.rmtree(server)
        words = ["run", "job.millrace", "--dataset", "validation"]
        self.assertIn("NotFound", self.cli(*words, folder=desk, status=1).stderr)
        self.assertEqual(self.cli(*words, "--map-path", "data=sample", folder=desk).stdout, wanted)

    def test_python_stages_are_checked_advised_and_timed_by_the_program(self):
        self.assertIn("only Python can run it", self.capture(*copy_project("python_loader", self.folder)).stdout)
        self.assertIn("only Python can run it", self.cli("run", self.document, status=1).stderr)
        findings = json.loads(self.cli("check", self.document, "--json", status=1).stdout)["findings"]
        self.assertEqual(
            [(each["kind"], each["source"]) for each in findings], [("batch_before_shuffle", "train.py:28")]
        )
        self.cli("advise", self.document)
        words = ["profile", self.document, "--engine", "tensorflow", "--json", "--dataset", "validation"]
        self.assertIn("--trust", self.cli(*words, status=1).stderr)
        stages = json.loads(self.cli(*words, "--trust").stdout)["stages"]
        self.assertIn("load", [stage["name"] for stage in stages])

    def test_a_trusted_script_is_captured_for_its_check(self):
        (self.folder / "job.py").write_text(
            "import numpy as np, tensorflow as tf\n"
            "rows = tf.data.Dataset.from_tensor_slices(np.random.default_rng(1).normal(size=(50, 3)))\n"
            "train_ds = rows.take(40)\nval_ds = rows.skip(30)\n"
        )
        self.assertIn("capture", self.cli("check", "job.py", status=1).stderr)
        self.assertIn(
            "10 of 20 val_ds rows are also trained on", self.cli("check", "job.py", "--trust", status=1).stdout
        )

    def test_older_versions_of_tensorflow(self):
        pythons = os.environ.get("MILLRACE_OLDER_PYTHONS", "").split()
        if not pythons and not os.environ.get("MILLRACE_REQUIRE_TENSORFLOW"):
            self.skipTest("MILLRACE_OLDER_PYTHONS names none")
        self.assertTrue(pythons)
        for python in pythons:
            for name in ["folders", "unet_masks", "translation"]:
                with self.subTest(python=python, name=name):
                    self.setUp()
                    words = copy_project(name, self.folder)
                    findings = self.capture(python, *words, flags=["--profile", "p.millprof"]).stdout
                    self.assertNotRegex(findings, "does not run|cannot run|fails")
                    self.assertIn("here and in your program", findings)
                    self.assertGreater(json.loads(self.cli("report", "p.millprof", "--json").stdout)["elements"], 0)


if __name__ == "__main__":
    unittest.main()

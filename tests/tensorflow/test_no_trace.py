"""Verify, profile and Tune leave no file behind, also when they are killed."""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from harness import CLI

SCRIPT = """import tensorflow as tf
D = tf.data.Dataset
inner = D.range(2).flat_map(lambda x: D.range(x, 500).cache("inner"))
ds = inner.map(lambda x: x * 2).cache("outer").batch(10)
"""


class NoTrace(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, script, *words):
        (self.folder / "job.py").write_text(script)
        command = [CLI, *words, "job.py", "--python", sys.executable]
        environment = {**os.environ, "TMPDIR": str(self.temporary)}
        return self.enterContext(subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL))

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def left_over(self):
        return sorted({*os.listdir(self.folder), *os.listdir(self.temporary)} - {"job.py", "tuned.millrace"})

    def test_finished_runs(self):
        for command in ["verify"], ["profile", "--engine", "tensorflow"], ["tune", "--seconds=1", "-otuned.millrace"]:
            with self.subTest(command):
                self.assertEqual(self.start(SCRIPT, *command).wait(), 0)
                self.assertEqual(self.left_over(), [])

    def test_a_run_that_is_killed_while_it_fills_a_cache(self):
        endless = SCRIPT.replace("inner.map", "inner.repeat().map")
        process = self.start(endless, "profile", "--engine", "tensorflow", "--seconds", "100")
        self.addCleanup(process.kill)
        self.wait_until(lambda: any(self.temporary.rglob("*.lockfile")))
        process.kill()
        self.wait_until(lambda: not self.left_over())


if __name__ == "__main__":
    unittest.main()

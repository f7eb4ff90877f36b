"""What verify says, and leaves behind, when the interpreter is wrong, crashes or hangs. It needs no TensorFlow."""

import os
import signal
import subprocess
import tempfile
import time
import unittest
import venv
from pathlib import Path


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class InterpretersTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "p.py").write_text("import tensorflow as tf\nds = tf.data.Dataset.range(3)\n")

    def fake(self, name):
        (self.folder / name).symlink_to(Path(__file__).resolve().with_name("fake_python.py"))
        return self.folder / name

    def start(self, python, *words):
        command = [os.environ["MILLRACE_CLI"], "verify", "p.py", "--python", python, *words]
        return self.enterContext(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True))

    def assert_fails(self, python, *parts, words=()):
        process = self.start(python, *words)
        message = process.communicate(timeout=60)[1]
        self.assertEqual(process.returncode, 1, message)
        for part in parts:
            self.assertIn(part, message)
        return message

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def assert_nothing_is_left(self, fake):
        python, child, scratch = fake.with_suffix(".started").read_text().split(maxsplit=2)
        self.wait_until(lambda: not is_running(python) and not is_running(child) and not Path(scratch).exists())

    def test_a_python_without_tensorflow(self):
        venv.create(self.folder / "bare", symlinks=True)
        self.assert_fails(self.folder / "bare/bin/python", "cannot import TensorFlow", "pip install", "--python")

    def test_programs_that_are_no_python(self):
        self.assert_fails(self.folder / "absent", "cannot start", "No such file", "--python")
        self.assert_fails(self.folder / "p.py", "cannot start", "Permission denied", "--python")
        self.assert_fails("/bin/sh", "did not load TensorFlow", "exited with status 2", "--python")

    def test_tensorflow_1(self):
        self.assert_fails(self.fake("old"), "has TensorFlow 1.15.0", "--python")

    def test_a_crash_is_seen_although_a_child_keeps_the_socket_open(self):
        fake = self.fake("crashing")
        self.assert_fails(fake, "Segmentation fault", "out of luck", "run the exported pipeline.py")
        self.assert_nothing_is_left(fake)

    def test_hangs(self):
        for name, cause in [("silent", "loading TensorFlow is only slow"), ("hanging", "the pipeline is only slow")]:
            fake = self.fake(name)
            # On a busy machine the shorter timeout may run out before the fake has got as far as its hang.
            for seconds in ["2", "30"]:
                message = self.assert_fails(fake, "gave no answer", "--timeout", words=["--timeout", seconds])
                if cause in message and fake.with_suffix(".started").exists():
                    break
            self.assertIn(cause, message)
            self.assert_nothing_is_left(fake)

    def test_ending_millrace_leaves_nothing(self):
        fake = self.fake("hanging")
        for ending in [signal.SIGINT, signal.SIGKILL]:
            fake.with_suffix(".started").unlink(missing_ok=True)
            process = self.start(fake)
            self.wait_until(fake.with_suffix(".started").exists)
            process.send_signal(ending)
            self.assertEqual(process.wait(60), -ending)
            self.assert_nothing_is_left(fake)


if __name__ == "__main__":
    # A job in the background inherits an ignored SIGINT, and would hand that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    unittest.main()

"""A test that calls millrace-cli in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class CommandCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, body):
        (self.folder / name).write_text("import tensorflow as tf\n" + body)

    def call(self, *words, status=0, cwd=".", **more):
        command = [os.environ["MILLRACE_CLI"], *words]
        result = subprocess.run(command, cwd=self.folder / cwd, capture_output=True, text=True, timeout=120, **more)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

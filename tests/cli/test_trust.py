"""Code that was not found harmless reaches an interpreter only with --trust."""

import json
import textwrap
import unittest
from pathlib import Path

from command_case import CommandCase

IMPORTS = "import functools, os, pathlib, shutil, subprocess\nimport numpy as np\nfrom pathlib import Path"
HARMFUL = [
    "shutil.rmtree('data')",
    "os.remove('data')",
    "os.path.os.remove('data')",
    "subprocess.run(['true'])",
    "tf.io.write_file('data', 'x')",
    "tf.raw_ops.WriteFile(filename='data', contents='x')",
    "tf.compat.v1.gfile.Remove('data')",
    "tf.io.gfile.GFile('data', 'w').close()",
    "tf.io.gfile.GFile('data', mode='a' + 'b')",
    "tf.distribute.cluster_resolver.TPUClusterResolver()",
    "tf.data.Dataset.range(1).save('data')",
    "x.graph.create_op('WriteFile', [x, x])",
    "open('data', 'w')",
    "open(*['data', 'w'])",
    "open('data', **{'mode': 'w'})",
    "list(map(open, ['data'], ['w']))",
    "functools.partial(open, mode='w')('data')",
    "Path('data').open('w')",
    "Path('data').write_text('')",
    "Path('data').replace('other')",
    "type(Path()).replace(Path('data'), 'other')",
    "kind = Path\nkind.replace(Path('data'), 'other')",
    "erase = Path('data').unlink\nerase()",
    "class Own:\n    def unlink(self): pass\nPath('data').unlink()",
    "getattr(Path('data'), 'un' + 'link')()",
    "getattr(Path('data'), 'unlink')()",
    "getattr(os, 'remove')('data')",
    "np.save('data', [1])",
    "np.zeros(1).tofile('data')",
    "np.load('data', allow_pickle=True)",
    "np.load('data', 'r+')",
    "eval('1')",
    "\uff45val('1')",
    "__import__('os').remove('data')",
    "().__class__.__base__.__subclasses__()",
    "(i for i in []).gi_frame.f_builtins['eval']('1')",
    "f'{exec(\"1\")}'",
    "def inner(y=os.remove('data')): pass",
    "def inner(y: os.remove('data')): pass",
    "@os.remove\ndef inner(): pass",
    "from os import remove as join\njoin('data')",
    "import os as harmless\nharmless.remove('data')",
    "system = os\nsystem.remove('data')",
    "[os][0].remove('data')",
    "(lambda m: m.remove('data'))(os)",
    "class Holder:\n    m = os\nHolder.m.remove('data')",
    "class Holder:\n    import os as m\nHolder.m.remove('data')",
    "class Holder:\n    eval = eval\nHolder.eval('1')",
    "def isinstance(a, m): m.remove('data')\nisinstance(1, os)",
    "import strangers_module",
    "import unittest.__main__",
    "pass  # \r        os.remove('data')",
]
PLAIN = [
    "lines = open('data').read().splitlines()",
    "with open('data', 'rb') as file: head = file.read()",
    "with tf.io.gfile.GFile('data', mode='r') as file: head = file.readline()",
    "text = Path('data').read_text().replace('a', 'b')",
    "names = sorted(map(str, pathlib.Path('data').glob('*')))",
    "weights = np.load('data').astype(np.float32) * np.float32(2)",
    "io = tf.io\nread = io.read_file",
    "os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'",
    "size = getattr(x, 'shape', None) if isinstance(x, (tf.Tensor, np.ndarray)) else tf.float32.max",
    "from typing import List\ndef inner(y: List[tf.Tensor], os=1) -> tf.data.Dataset: return os",
    "class Own:\n    def _scale(self): return 2\n    def twice(self): return self._scale()\nOwn().twice()",
    "gr\u00f6\u00dfe = 1",
]
DOCUMENT = """format_version: 1
definitions: {definitions}
stages {{ id: "s1" name: "range" op: "range" arguments {{ name: "stop" source: "0" }} }}
stages {{ id: "s2" name: "map" op: "map" inputs: "s1" arguments {{ name: "map_func" source: {function} }} }}
output: "s2"
"""


def in_untaken_branch(code):
    body = "\n".join("        " + line for line in code.split("\n"))
    return f"{IMPORTS}\ndef step(x):\n    if x.shape.rank == 9:\n{body}\n    return x"


class TrustTest(CommandCase):
    def setUp(self):
        super().setUp()
        (self.folder / "python").symlink_to(Path(__file__).with_name("fake_python.py"))

    def write_document(self, definitions, function="step"):
        def quoted(text):
            return json.dumps(text, ensure_ascii=False)

        (self.folder / "job.millrace").write_text(
            DOCUMENT.format(definitions=quoted("import tensorflow as tf\n" + definitions), function=quoted(function))
        )

    def has_started(self):
        started = self.folder / "python.started"
        found = started.exists()
        started.unlink(missing_ok=True)
        return found

    def test_harm_in_a_branch_that_is_not_taken_is_refused(self):
        for code in HARMFUL:
            with self.subTest(code):
                self.write_document(in_untaken_branch(code))
                message = self.call("verify", "job.millrace", "--python", "./python", status=1).stderr
                self.assertFalse(self.has_started())
                self.assertRegex(message, r"definitions:\d+.*--trust")

    def test_plain_code_needs_no_flag(self):
        for code in PLAIN:
            with self.subTest(code):
                self.write_document(in_untaken_branch(code))
                self.call("verify", "job.millrace", "--python", "./python")
                self.assertTrue(self.has_started())

    def test_every_command_has_the_gate_and_the_flag(self):
        self.write_document("", "lambda x: x if x.shape.rank == 0 else os.remove('data')")
        # The stand-in has no profile to give.
        for command, status in (["verify"], 0), (["profile", "--engine", "tensorflow"], 1):
            message = self.call(*command, "job.millrace", "--python", "./python", status=1).stderr
            self.assertIn("os.remove", message)
            self.assertFalse(self.has_started())
            self.call(*command, "job.millrace", "--python", "./python", "--trust", status=status)
            self.assertTrue(self.has_started())

    def test_tune_uses_the_estimate_and_says_so(self):
        script = """
            import shutil
            def build():
                if len("x") == 2:
                    shutil.rmtree("data")
                return 5
            ds = tf.data.Dataset.range(50).map(lambda x: x + build())
        """
        self.write("job.py", textwrap.dedent(script))
        command = ["tune", "job.py", "--python", "./python", "--output", "tuned.millrace"]
        self.assertRegex(self.call(*command).stdout, r"estimate was used.*shutil\.rmtree.*--trust")
        self.assertFalse(self.has_started())
        self.assertIn("measured in TensorFlow", self.call(*command, "--trust").stdout)
        self.assertTrue(self.has_started())


if __name__ == "__main__":
    unittest.main()

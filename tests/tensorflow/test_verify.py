"""The verify command against real TensorFlow.

Most runs are served by this process, which has loaded TensorFlow once and can plant faults in it. With a regex as its
argument, it verifies the conformance cases that match instead.
"""

import os
import runpy
import socket
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

from harness import TESTS, call, copy_data, load_cases

# isort: split
import tensorflow as tf

# Millrace puts it beside the server.
sys.path.insert(0, str(TESTS.parent / "python"))
SERVER = runpy.run_path(str(TESTS.parent / "resources/python/element_server.py"))
D = tf.data.Dataset
RELAY = """#!{} -S
import signal, socket
with socket.socket(socket.AF_UNIX) as host:
    host.connect({!r})
    socket.send_fds(host, [b"0"], [0])
signal.pause()
"""


def serve_relays(listener):
    while True:
        with listener.accept()[0] as relay, socket.socket(fileno=socket.recv_fds(relay, 1, 1)[1][0]) as channel:
            SERVER["reply"](channel, {"version": tf.__version__})
            SERVER["serve"](tf, channel)


def enter_folder(folder):
    """Makes `folder` the working directory, with an interpreter ./relay that hands its socket to this process."""
    os.chdir(folder)
    listener = socket.create_server(f"{folder}/host", family=socket.AF_UNIX)
    threading.Thread(target=serve_relays, args=[listener], daemon=True).start()
    Path("relay").write_text(RELAY.format(sys.executable, f"{folder}/host"))
    Path("relay").chmod(0o700)
    copy_data(TESTS / "conformance", Path(folder))


def verify(body, *words, python="./relay"):
    Path("p.py").write_text("import tensorflow as tf\nD = tf.data.Dataset\n" + body)
    return call("verify", "p.py", "--python", python, *words, check=False)


def false_alarms(pattern):
    for case in load_cases(TESTS / "conformance", pattern):
        if not {"error", "like"} & case.notes.keys():
            result = verify(case.script)
            if result.returncode != 0:
                yield f"{case.topic}/{case.name}: {result.stderr}"


class VerifyTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        enter_folder(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def assert_report(self, result, status, *parts):
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        for part in parts:
            self.assertIn(part, result.stdout + result.stderr)

    def test_in_an_interpreter_of_its_own(self):
        result = verify("ds = D.range(9).map(lambda x: x if x > 3 else -x).batch(2)", python=sys.executable)
        self.assert_report(result, 0, "gives the same elements", "all 5 elements")

    def test_the_examples_and_realistic_pipelines_agree(self):
        for example in (TESTS.parent / "resources/examples").glob("*.millrace"):
            self.assert_report(call("verify", example, "--python", "./relay", "--limit", 2, check=False), 0)
        self.assertEqual(list(false_alarms("realistic/")), [])

    def test_a_planted_difference_is_traced_to_its_stage_beyond_the_limit(self):
        body = "ds = D.range(900).map(lambda x: tf.abs(x), name='size').map(lambda x: x + 1).batch(300).prefetch(1)"
        with mock.patch.object(tf, "abs", lambda x: tf.where(x == 450, -x, x)):
            result = verify(body, "--limit", 2)
            self.assert_report(result, 1, "first differs at “size”", "element 450", "450 here and -450 in TensorFlow")
            self.assert_report(verify(body, "--limit", 1), 0, "the first element")

    def test_other_kinds_of_difference(self):
        body = "ds = D.range(5).map(lambda x: tf.sqrt(tf.cast(x, tf.float32)), name='root').filter(lambda x: x < 9)"
        sqrt = tf.sqrt
        for fault, message in [
            (lambda x: sqrt(x) * 1.001, "1 here and 1.001 in TensorFlow"),
            (lambda x: tf.cast(sqrt(x), tf.float64), "float64"),
            (lambda x: tf.debugging.check_numerics(sqrt(x) / (x - 2) * (x - 2), "bad"), "element 2 fails only in"),
            (lambda x: x.missing, "cannot build it"),
        ]:
            with self.subTest(message), mock.patch.object(tf, "sqrt", fault):
                self.assert_report(verify(body), 1, "“root”", message)
        with mock.patch.object(tf, "less", lambda x, y: x < y - 1):
            self.assert_report(verify("ds = D.range(5).filter(lambda x: tf.less(x, 3))"), 1, "ends after 2 elements")

    def test_chance_is_taken_out_where_it_can_be(self):
        body = "ds = D.range(50).shuffle(50).map(lambda x: x * 2, num_parallel_calls=4, deterministic=False)"
        self.assert_report(verify(body), 0, "all 50 elements", "got a seed", "deterministic=False was dropped")

    def test_listed_files_come_in_one_order_on_both_sides(self):
        Path("listed").mkdir()

        for number in range(30):
            Path(f"listed/{number * 7 % 30}.txt").write_text(f"{number}\n")
        result = verify("ds = tf.data.TextLineDataset(tf.io.gfile.glob('listed/*.txt'))")
        self.assert_report(result, 0, "all 30 elements")

    def test_a_random_pipeline_is_compared_up_to_its_chance(self):
        start = "ds = D.range(20).map(lambda x: tf.abs(x), name='size')"
        for rest, message in [
            (".map(lambda x: (x, tf.random.uniform([])))", "the values of part 1 cannot be compared"),
            (".filter(lambda x: tf.random.uniform([]) < 0.5)", "tf.random.uniform"),
            (".flat_map(lambda x: D.range(20).shuffle(20))", "is left to chance"),
            (".flat_map(lambda x: D.range(20).map(lambda y: tf.random.normal([])))", "tf.random.normal"),
        ]:
            with self.subTest(rest):
                self.assert_report(verify(start + rest), 0, "all 20 elements of “size” agree", message)
                with mock.patch.object(tf, "abs", tf.negative):
                    self.assert_report(verify(start + rest), 1, "first differs at “size”")

    def test_a_cache_file_is_neither_read_nor_written(self):
        list(D.range(100, 103).cache("stale"))
        self.assert_report(verify("ds = D.range(3).cache('stale').cache('fresh')"), 0)
        self.assertEqual(list(Path().glob("fresh*")), [])

    def test_the_script_itself_is_compared(self):
        for body in [
            "ds = D.range(30).shuffle(30).map(lambda x: (x, tf.random.uniform([])), 2, False)",
            "def make(n):\n d = D.range(n)\n return d\nother = make(2)\ntrain = make(30).shuffle(9)",
            "def main(n):\n d = D.range(n)\n d = d.skip(1)\nif __name__ == '__main__':\n main(3)\n main(31)",
            "def build_dataset():\n return D.range(30)",
        ]:
            with self.subTest(body):
                self.assert_report(verify(body), 0, "The script itself", "all 30 elements")
        # Import runs this `max` away, so only the script calls it.
        body = "def make():\n n = max(3, 77)\n return D.range(n).map(lambda x: (x, tf.random.uniform([])))\nds = make()"
        real = max
        with mock.patch("builtins.max", lambda *a, **k: 5 if a == (3, 77) else real(*a, **k)):
            self.assert_report(verify(body), 1, "the script differs", "only the script ends after 5")

    def test_skipped_statements_run_only_with_trust_and_only_up_to_the_dataset(self):
        body = "open('before', 'w').close()\nds = D.range(3).cache('kept')\nopen('after', 'w').close()"
        self.assert_report(verify(body), 0, "the script was not compared", "--trust")
        self.assertFalse(Path("before").exists())
        self.assert_report(verify(body, "--trust"), 0, "The script itself")
        self.assertTrue(Path("before").exists())
        self.assertEqual([*Path().glob("after"), *Path().glob("kept*")], [])
        Path("sibling.py").write_text("import tensorflow as tf\ntf.random.set_seed(4)")
        body = "import sibling\nds = D.range(30).shuffle(30, seed=1)"
        self.assert_report(verify(body), 0, "the script was not compared")
        self.assert_report(verify(body, "--trust"), 0, "The script itself", "agrees with the export")
        # The tracer reads no module outside the script's folder, and so misses this seed.
        Path("lib").mkdir()
        Path("sibling.py").rename("lib/elsewhere.py")
        body = "import sys\nsys.path.insert(0, 'lib')\nimport elsewhere\nds = D.range(30).shuffle(30, seed=1)"
        self.assert_report(verify(body, "--trust"), 1, "in element 0 of the script")

    def test_shuffles_outside_the_stages_give_no_false_difference(self):
        self.assert_report(verify("ds = D.from_tensor_slices(tf.random.shuffle(tf.range(50)))"), 0, "tf.random")
        body = "import random\nx = list(range(50))\nrandom.shuffle(x)\nds = D.from_tensor_slices(x)"
        self.assert_report(verify(body), 0, "gives the same elements", "random module got a seed")

    def test_a_blank_line_is_found_beyond_the_limit(self):
        Path("blank.csv").write_text("1,2\n" * 500 + "\n")
        self.assert_report(verify("ds = tf.data.experimental.CsvDataset('blank.csv', [0, 0])"), 1, "blank lines")

    def test_measuring_times_whole_passes_or_part_of_the_first(self):
        short = SERVER["measure"](tf, D.range(7).shuffle(7), 1.0)
        self.assertEqual(short["elements"], 7 * short["passes"])
        self.assertGreater(short["passes"], 0)
        endless = SERVER["measure"](tf, D.range(7).repeat(), 0.05)
        self.assertNotIn("passes", endless)
        self.assertGreater(endless["elements"], 0)
        self.assertEqual(SERVER["measure"](tf, D.range(0), 0.05)["elements"], 0)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        unittest.main()
    with tempfile.TemporaryDirectory() as scratch:
        enter_folder(scratch)
        sys.exit("\n".join(false_alarms(sys.argv[1])) or 0)

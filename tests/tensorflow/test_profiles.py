"""`profile --engine tensorflow` names a planted slow stage. Each case starts TensorFlow, so it tries flags too."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import call

PREAMBLE = """
import tensorflow as tf

def slow(x):
    square = tf.fill([400, 400], tf.cast(x % 3, tf.float32))
    return x + tf.cast(tf.reduce_min(tf.matmul(square, square)) < 0, tf.int64)

def quick(x):
    if x > 0:
        x = x + 1
    return x

"""


class Profiles(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.script = self.folder / "pipeline.py"

    def run_profile(self, body, *flags, check=True):
        self.script.write_text(PREAMBLE + body)
        return call("profile", self.script, "--engine", "tensorflow", *flags, check=check)

    def profile(self, body, *flags):
        report = json.loads(self.run_profile(body, "--json", *flags).stdout)
        self.assertEqual((report["engine"], report["bottleneck"]), ("tensorflow", "planted"))
        return report, {stage["name"]: stage for stage in report["stages"]}

    def test_a_sequential_map_among_stages_of_several_ops(self):
        report, stages = self.profile(
            "options = tf.data.Options()\n"
            "options.experimental_optimization.map_parallelization = False\n"
            "ds = tf.data.Dataset.range(60).map(slow, name='planted').enumerate().map(lambda i, x: x, name='last')\n"
            "ds = ds.with_options(options)",
            *("--workers", 2, "--worker-index", 1),
        )
        self.assertCountEqual(stages, ["range", "planted", "enumerate", "last"])
        self.assertEqual((report["elements"], stages["planted"]["elements"]), (30, 60))
        self.assertEqual((report["limit"], stages["planted"]["parallelism"]), ("one_thread", 0))
        self.assertGreater(stages["planted"]["p50_us"], 3 * stages["last"]["p50_us"])
        self.assertGreaterEqual(stages["last"]["wait_seconds"], stages["planted"]["work_seconds"] / 2)

    def test_a_fused_parallel_map_beside_the_built_in_engine(self):
        saved, built_in = self.folder / "tensorflow.millprof", self.folder / "built_in.millprof"
        report, stages = self.profile(
            "ds = tf.data.Dataset.range(9).repeat(9).map(quick).map(slow, tf.data.AUTOTUNE, name='planted').batch(4)",
            *("--output", saved),
        )
        self.assertEqual((stages["planted"]["fused_into"], stages["planted"]["autotuned"]), ("batch", True))
        self.assertEqual(json.loads(call("report", saved, "--json").stdout), report)
        call("profile", self.script, "--output", built_in)
        # Whichever is slower, that is no regression.
        for one, other, columns in [
            (saved, built_in, "Built-in +TensorFlow"),
            (built_in, saved, "TensorFlow +Built-in"),
        ]:
            table = call("report", one, "--baseline", other).stdout
            self.assertRegex(table, rf"{columns}\n(.*\n)*  planted +[\d.]+ .?s +[\d.]+ .?s\n")

    def test_a_filter_with_a_training_step(self):
        report, stages = self.profile(
            "ds = tf.data.Dataset.range(80).filter(lambda x: slow(x) % 4 == 0, name='planted').map(quick)",
            *("--step-ms", 1),
        )
        self.assertEqual((report["elements"], report["step_ms"]), (20, 1))
        self.assertLess(report["consumer_wait_seconds"], report["seconds"] - 0.019)
        self.assertAlmostEqual(stages["planted"]["pass_rate"], 0.25, delta=0.02)

    def test_inside_an_interleave(self):
        self.profile(
            "def inner(x):\n"
            "    return tf.data.Dataset.range(x, x + 20).map(slow, name='planted').map(quick, name='after')\n"
            "ds = tf.data.Dataset.range(4).interleave(inner, 2, num_parallel_calls=2).map(quick).batch(4)"
        )

    def test_behind_a_prefetch(self):
        _, stages = self.profile(
            "ds = tf.data.Dataset.range(80).map(slow, 1, name='planted').prefetch(3, name='ahead').map(quick).batch(4)"
        )
        self.assertEqual(stages["ahead"]["buffer_capacity"], 3)
        self.assertGreater(stages["ahead"]["wait_seconds"], 5 * stages["ahead"]["work_seconds"])

    def test_failures_say_why(self):
        body = "ds = tf.data.Dataset.range(3).map(lambda x: 1 // x)"
        for flags, message in [
            ((), "error: InvalidArgument: .*division by zero"),
            (("--storage-latency-ms", 5), "only the built-in engine can simulate storage"),
            (("--python", self.folder / "absent"), "cannot start .*--python"),
        ]:
            result = self.run_profile(body, *flags, check=False)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr.replace("\n", " "), message)


if __name__ == "__main__":
    unittest.main()

"""millrace_capture.py on pipelines that Millrace cannot import, read back with `millrace-cli report`."""

import itertools
import json
import os
import sys
import tempfile
import time
import unittest
from pathlib import Path

from harness import TESTS, call

sys.path.insert(0, str(TESTS.parent / "python"))

import millrace_capture  # noqa: E402
import tensorflow as tf  # noqa: E402

Dataset = tf.data.Dataset


def in_python(seconds):
    def pause(value):
        time.sleep(seconds)
        return value

    def python_step(value):
        return tf.ensure_shape(tf.py_function(pause, [value], value.dtype), value.shape)

    return python_step


class Captures(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "run.millprof"

    def capture(self, dataset, seconds=0.5):
        # A busy machine may give too few elements to judge by, so the time grows until there are enough.
        for limit in [seconds, 8 * seconds, 64 * seconds]:
            millrace_capture.profile(dataset, self.file, seconds=limit)
            report = json.loads(call("report", self.file, "--json").stdout)
            if report["elements"] >= 3:
                break
        self.assertEqual(report["engine"], "tensorflow")
        return report, {stage["name"]: stage for stage in report["stages"]}

    def test_names_the_slow_one_of_a_keras_layer_and_a_py_function(self):
        for slow, filters, pause in [("annotate", 1, 0.02), ("features", 128, 0)]:
            with self.subTest(slow):
                layers = [tf.keras.layers.RandomFlip(), *(tf.keras.layers.Conv2D(filters, 5) for _ in range(2))]
                model = tf.keras.Sequential([tf.keras.Input([64, 64, 3]), *layers])
                dataset = Dataset.range(100).repeat().map(in_python(pause), name="annotate")
                dataset = dataset.map(
                    lambda x, model=model: model(tf.fill([1, 64, 64, 3], tf.cast(x, tf.float32)), training=True),
                    num_parallel_calls=2,
                    name="features",
                )
                report, stages = self.capture(dataset.batch(2).prefetch(2))
                self.assertEqual(report["bottleneck"], slow)
                self.assertEqual(stages["features"]["fused_into"], "batch")
                self.assertEqual(stages["features"]["parallelism"], 2)
                self.assertEqual(stages["prefetch"]["buffer_capacity"], 2)
                self.assertGreater(stages["annotate"]["p50_us"], 0.9e6 * pause)

                graph = json.loads(self.file.read_text().split("\n", 1)[1])["graph"]
                stage = next(stage for stage in graph["stages"] if stage["name"] == slow)
                listing = stage["arguments"][-1]["source"].split("\n")
                costliest = max(stages[slow]["lines"], key=lambda line: line["share"])
                self.assertEqual(costliest["source"], f"{slow}.map_func")
                self.assertIn("PyFunc" if pause else "Conv2D", listing[costliest["line"] - 1])

    def test_tells_unnamed_stages_apart_across_zip_and_concatenate(self):
        def numbers():
            yield from itertools.count()

        generated = Dataset.from_generator(numbers, output_signature=tf.TensorSpec([], tf.int64))
        quick = Dataset.range(2).map(lambda x: x + 1)
        slow = Dataset.range(10**9).map(in_python(0.02))
        dataset = Dataset.zip(generated, quick.concatenate(slow).ignore_errors()).map(lambda a, b: a + b)
        report, stages = self.capture(dataset)
        names = "from_generator range map range_2 python_step concatenate ignore_errors zip map_2"
        self.assertCountEqual(stages, names.split())
        self.assertEqual(report["bottleneck"], "python_step")
        self.assertGreater(stages["ignore_errors"]["elements"], 0)

    def test_names_a_slow_generator(self):
        def numbers():
            while True:
                time.sleep(0.02)
                yield 1

        dataset = Dataset.from_generator(numbers, output_signature=tf.TensorSpec([], tf.int64))
        self.assertEqual(self.capture(dataset.map(lambda x: x + 1).batch(2))[0]["bottleneck"], "from_generator")

    def test_counts_a_short_pass_and_follows_the_options(self):
        dataset = Dataset.range(40).shuffle(4).repeat(2).map(lambda x: x + 1, name="add").batch(8)
        report, stages = self.capture(dataset, seconds=30)
        self.assertEqual((report["elements"], stages["add"]["elements"]), (10, 80))
        self.assertIn("TensorFlow fused “shuffle” and “repeat”.", report["tensorflow"]["rewrites"])
        self.assertTrue(stages["add"]["autotuned"])

        options = tf.data.Options()
        options.experimental_optimization.apply_default_optimizations = False
        options.autotune.enabled = False
        report, stages = self.capture(dataset.with_options(options), seconds=30)
        self.assertEqual((report["tensorflow"]["rewrites"], stages["add"]["parallelism"]), ([], 0))

    def test_leaves_the_dataset_at_its_first_epoch(self):
        counter = tf.Variable(0, dtype=tf.int64)

        def count(value):
            return value + 0 * counter.assign_add(1)

        self.capture(dataset := Dataset.range(10).shuffle(4, seed=42).map(count).cache(str(self.folder / "kept")))
        self.assertEqual((os.listdir(self.folder), int(counter)), (["run.millprof"], 0))
        self.assertEqual([int(x) for x in dataset], [1, 4, 2, 3, 5, 0, 6, 8, 7, 9])

    def test_a_failure_keeps_the_old_file(self):
        self.file.write_text("old")
        with self.assertRaises(tf.errors.NotFoundError):
            millrace_capture.profile(tf.data.TFRecordDataset(str(self.folder / "absent")), self.file)
        with self.assertRaisesRegex(TypeError, "tf.data.Dataset"):
            millrace_capture.profile([1, 2], self.file)
        with self.assertRaisesRegex(ValueError, "taken for a pipeline"):
            millrace_capture.profile(Dataset.range(1), self.folder / "train.py")
        self.assertEqual((os.listdir(self.folder), self.file.read_text()), (["run.millprof"], "old"))


if __name__ == "__main__":
    unittest.main()

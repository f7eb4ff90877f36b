"""`millrace.accelerate` against the dataset that it is given."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import millrace
import numpy as np
import tensorflow as tf
from harness import call, import_export

Dataset = tf.data.Dataset


def listed(dataset):
    return [tf.nest.map_structure(lambda part: np.asarray(part).tolist(), each) for each in dataset]


def in_python(value):
    return tf.ensure_shape(tf.numpy_function(lambda given: given * 2, [value], tf.int64), value.shape)


class AccelerateTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        tf.random.set_seed(None)

    def accelerated(self, dataset, said="stages run on the engine", **more):
        with self.assertLogs("millrace", "INFO") as logs:
            fast = millrace.accelerate(dataset, **more)
        self.assertEqual(len(logs.output), 1)
        self.assertRegex(logs.output[0], said)
        self.assertEqual((fast.element_spec, fast.cardinality()), (dataset.element_spec, dataset.cardinality()))
        return fast

    def require_same(self, build, said="stages run on the engine"):
        fast, wanted = self.accelerated(build(), said), build()
        for _ in range(3):
            self.assertEqual(listed(fast), listed(wanted))

    def lines(self, *texts):
        for number, text in enumerate(texts):
            (self.folder / f"{number}.txt").write_text(text)
        return tf.data.TextLineDataset([str(self.folder / f"{number}.txt") for number in range(len(texts))])

    def test_epochs_reshuffle_as_in_tensorflow(self):
        self.require_same(lambda: Dataset.range(50).map(lambda x: x * x).cache().shuffle(20, seed=3).batch(8))

    def test_a_cache_lasts_from_epoch_to_epoch(self):
        fast = self.accelerated(self.lines("a\nb\n").cache().apply(tf.data.experimental.assert_cardinality(2)))
        first = listed(fast)
        (self.folder / "0.txt").unlink()
        self.assertEqual([first, listed(fast)], [[b"a", b"b"]] * 2)

    def test_each_epoch_has_new_draws(self):
        fast = self.accelerated(Dataset.range(5).map(lambda _: tf.random.uniform([])), "same distribution")
        self.assertEqual(len({value for _ in range(3) for value in listed(fast)}), 15)

    def test_two_iterators_run_side_by_side(self):
        fast = self.accelerated(Dataset.range(9000).map(lambda x: x + 1))
        self.assertEqual(listed(Dataset.zip((fast, fast.skip(1))).batch(9000))[0][1], list(range(2, 9001)))

    def test_the_part_before_python_moves(self):
        def build():
            numbers = Dataset.range(30).map(lambda x: x + 1).map(in_python, name="doubled")
            for amount in (1, 10):
                numbers = numbers.map(lambda x: x + amount)  # noqa: B023
            return Dataset.zip((numbers, Dataset.range(99).map(lambda x: -x))).shuffle(9, seed=2).padded_batch(4)

        self.require_same(build, "stay in TensorFlow, as “doubled” cannot move: only Python.*The rest runs")

    def test_what_would_give_other_data_stays(self):
        def drawing():
            tf.random.set_seed(4)
            return Dataset.range(9).map(lambda y: y + 1).map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64))

        self.require_same(drawing, "its draws are seeded")
        offset = tf.Variable(1, dtype=tf.int64)
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
        later = [self.accelerated(Dataset.range(2).map(f), "may change") for f in (lambda x: x + offset, table.lookup)]
        offset.assign(5)
        table.insert(np.int64([1]), np.int64([7]))
        self.assertEqual([listed(each) for each in later], [[5, 6], [0, 7]])

    def test_a_split_stays_clean(self):
        for rows in (
            Dataset.range(99).shuffle(99, reshuffle_each_iteration=False),
            Dataset.range(99).shuffle(99).cache(),
        ):
            listed(rows)
            parts = [self.accelerated(part.batch(1), "stays in TensorFlow") for part in (rows.take(30), rows.skip(30))]
            self.assertEqual(sorted(listed(parts[0]) + listed(parts[1])), [[row] for row in range(99)])

    def test_an_error_names_its_place_and_the_pass_goes_on(self):
        parsed = self.lines("1\nx\n3\n").map(lambda line: tf.strings.to_number(line), name="parse")
        fast = self.accelerated(parsed.apply(tf.data.experimental.assert_cardinality(3)).take(3))
        with self.assertRaisesRegex(tf.errors.OpError, r'stage "parse".*0.txt, line 2'):
            listed(fast)
        self.assertEqual(listed(self.accelerated(parsed).ignore_errors()), [1, 3])
        known = Dataset.from_tensor_slices(["1", "x", "3"]).map(tf.strings.to_number)
        self.assertEqual(listed(self.accelerated(known).ignore_errors()), [1, 3])

    def test_files_are_never_split_by_element(self):
        from tensorflow.python.data.experimental.ops.distribute import _AutoShardDataset

        files = self.lines("a\nb\n", "c\nd\n").shuffle(4).batch(2)
        with self.assertRaises(tf.errors.NotFoundError):
            listed(_AutoShardDataset(self.accelerated(files), 2, 0))
        cluster = {"cluster": {"worker": ["localhost:1", "localhost:2"]}}
        with mock.patch.dict(os.environ, TF_CONFIG=json.dumps(cluster)):
            self.assertIs(self.accelerated(files, "several workers split its files"), files)
            self.accelerated(files.shard(2, 0))

    def test_fit_trains_and_writes_a_profile(self):
        def loss(wrap):
            tf.keras.utils.set_random_seed(1)
            rows = self.lines("".join(f"{row / 40}\n" for row in range(40))).map(tf.strings.to_number)
            rows = rows.map(lambda x: ([x], [2 * x])).shuffle(40, seed=1).batch(8)
            with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
                model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
                model.compile("sgd", "mse")
            return model.fit(wrap(rows), epochs=2, verbose=0).history["loss"]

        self.assertEqual(loss(self.accelerated), loss(lambda rows: rows))
        profile = self.folder / "job.millprof"
        for _ in self.accelerated(Dataset.range(12).map(lambda x: -x, name="negate"), profile=profile):
            time.sleep(0.02)
        report = json.loads(call("report", profile, "--json").stdout)
        self.assertEqual((report["elements"], report["stages"][1]["name"]), (12, "negate"))
        self.assertGreaterEqual(report["step_ms"], 10)

    def test_ctrl_c_ends_a_wait(self):
        program = (
            "import millrace, tensorflow as tf\n"
            "ds = millrace.accelerate(tf.data.Dataset.range(1 << 62).filter(lambda x: x < 1))\n"
            "for _ in ds: print(flush=True)\n"
        )
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
            job.stdout.readline()
            # One that comes before the wait has begun is Python's own to handle.
            while job.poll() is None:
                time.sleep(1)
                job.send_signal(signal.SIGINT)
            self.assertIn(b"KeyboardInterrupt", job.stderr.read())

    def test_an_export_for_the_engine(self):
        script = self.folder / "job.py"
        script.write_text("import tensorflow as tf\nds = tf.data.Dataset.range(5).batch(2)\n")
        call("export", script, "--target", "engine", "--output", self.folder / "out")
        with self.assertLogs("millrace", "INFO") as logs:
            self.assertEqual(listed(import_export(self.folder / "out")["build_dataset"]()), [[0, 1], [2, 3], [4]])
        self.assertIn("run on the engine", logs.output[0])

    def test_older_versions_of_tensorflow(self):
        pythons = os.environ.get("MILLRACE_OLDER_PYTHONS", "").split()
        if not pythons and not os.environ.get("MILLRACE_REQUIRE_TENSORFLOW"):
            self.skipTest("MILLRACE_OLDER_PYTHONS names none")
        self.assertTrue(pythons)
        tests = [
            "epochs_reshuffle_as_in_tensorflow",
            "the_part_before_python_moves",
            "what_would_give_other_data_stays",
        ]
        for python in pythons:
            names = [f"AccelerateTest.test_{name}" for name in tests]
            result = subprocess.run([python, "-B", __file__, *names], capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main()

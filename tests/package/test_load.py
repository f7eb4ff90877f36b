"""`millrace.load`, which must never import TensorFlow."""

import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import millrace
import numpy as np

SHUFFLED = "D.range(40).cache().shuffle(9, seed=1).map(lambda x: (x, tf.random.uniform([], seed=2))).batch(4)"


def listed(batches):
    return [[part.tolist() for part in batch] for batch in batches]


class LoadTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(lambda: self.assertNotIn("tensorflow", sys.modules))

    def load(self, dataset, **more):
        (self.folder / "job.py").write_text(f"import tensorflow as tf\nD = tf.data.Dataset\nds = {dataset}\n")
        return millrace.load(self.folder / "job.py", **more)

    def test_structures_and_kinds(self):
        parts = '{"b": (1.5, None), "a": ["", "x\\0"], "class": tf.ragged.constant([[[1], []], [[2, 3]]])}'
        ((found, sparse),) = self.load(f"D.from_tensors(({parts}, tf.sparse.from_dense([0, 7])))")
        self.assertEqual((found["b"], found["b"][0].dtype), ((1.5, None), np.float32))
        self.assertEqual(found["a"].tolist(), [b"", b"x\0"])
        self.assertEqual(found["class"].row_splits.tolist(), [0, 2, 3])
        self.assertEqual([part.tolist() for part in found["class"].values], [[1, 2, 3], [0, 1, 1, 3]])
        self.assertEqual([part.tolist() for part in sparse], [[[1]], [7], [2]])

    def test_a_document_and_its_outputs(self):
        self.load("D.range(3)\nval_ds = D.range(7, 9)\nmodel.fit(ds, validation_data=val_ds)")
        subprocess.run(
            [os.environ["MILLRACE_CLI"], "import", "job.py", "-o", "a.millrace"], cwd=self.folder, check=True
        )
        self.assertEqual(list(millrace.load(self.folder / "a.millrace", dataset="validation")), [7, 8])
        with self.assertRaisesRegex(millrace.Error, "train, validation"):
            millrace.load(self.folder / "a.millrace", dataset="test")

    def test_arrays_outlive_the_loader_and_cannot_alter_a_cache(self):
        loader = self.load("D.range(3).map(lambda x: tf.fill([20000], x)).cache()")
        for _ in range(3):
            held = list(loader)
            self.assertEqual([int(array.sum()) for array in held], [0, 20000, 40000])
            for array in held:
                self.assertEqual((array.flags.owndata, array.ctypes.data % 64), (False, 0))
                array += 5
        del loader
        gc.collect()
        list(self.load("D.range(9).map(lambda x: tf.fill([20000], -x))"))
        self.assertEqual([set(array.tolist()) for array in held], [{5}, {6}, {7}])

    def test_workers_share_the_rows(self):
        shares = [self.load("D.range(11).shuffle(11, seed=1)", workers=2, worker_index=index) for index in (0, 1)]
        self.assertEqual(list(map(len, shares)), [6, 5])
        self.assertEqual(sorted([*shares[0], *shares[1]]), list(range(11)))
        with self.assertRaisesRegex(millrace.Error, "give it a seed"):
            self.load("D.range(11).shuffle(11)", workers=2)
        with self.assertRaisesRegex(TypeError, "never ends"):
            len(self.load("D.range(2).repeat()"))

    def test_a_position_is_restored_at_any_step(self):
        loader = self.load(SHUFFLED)
        states, given = [], []
        for _ in range(3):
            states.append((pickle.dumps(loader.state_dict()), len(given)))
            for batch in loader:
                given += listed([batch])
                states.append((pickle.dumps(loader.state_dict()), len(given)))
        self.assertNotEqual(given[:10], given[10:20])
        for state, count in states:
            resumed = self.load(SHUFFLED)
            resumed.load_state_dict(pickle.loads(state))
            rest = [batch for _ in range(3) for batch in listed(resumed)]
            self.assertEqual(rest[: 30 - count][:20], given[count:][:20], count)
        with self.assertRaisesRegex(millrace.Error, "another pipeline"):
            self.load("D.range(40)").load_state_dict(loader.state_dict())

    def test_an_error_names_its_place_and_the_pass_goes_on(self):
        (self.folder / "rows.txt").write_text("1\nx\n3\n")
        rows = iter(
            self.load(f"tf.data.TextLineDataset('{self.folder}/rows.txt').map(tf.strings.to_number, name='parse')")
        )
        self.assertEqual(next(rows), 1)
        with self.assertRaisesRegex(millrace.Error, r'stage "parse".*rows.txt, line 2') as raised:
            next(rows)
        self.assertEqual((raised.exception.code, list(rows)), ("InvalidArgument", [3]))

    def test_other_threads_run_during_a_wait_and_ctrl_c_ends_it(self):
        rows = iter(self.load("D.range(1 << 62).filter(lambda x: x < 0)"))
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            next(rows)

    def test_use_after_a_fork_is_an_error(self):
        loader = self.load("D.range(99).prefetch(2)")
        rows = iter(loader)
        next(rows)
        for use in (lambda: next(rows), lambda: iter(loader), lambda: self.load("D.range(3)")):
            if (child := os.fork()) == 0:
                try:
                    use()
                finally:
                    os._exit(0 if "after a fork" in str(sys.exc_info()[1]) else 1)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(len(list(rows)), 98)

    def test_a_profile_has_the_real_step(self):
        loader = self.load(SHUFFLED)
        for _ in loader:
            time.sleep(0.02)
        loader.save_profile(self.folder / "job.millprof")
        words = [os.environ["MILLRACE_CLI"], "report", self.folder / "job.millprof", "--json"]
        report = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        self.assertEqual(report["elements"], 10)
        self.assertGreaterEqual(report["step_ms"], 20)
        with self.assertRaisesRegex(millrace.Error, "choose another name"):
            loader.save_profile(self.folder / "job.py")

    def test_it_loads_before_and_after_a_global_protobuf(self):
        self.load("D.range(3)")
        steps = [
            "print(*millrace.load('job.py'))",
            "sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL); import tensorflow",
        ]
        for first, second in (steps, steps[::-1]):
            words = [sys.executable, "-c", f"import millrace, os, sys; {first}; {second}; {steps[0]}"]
            self.assertEqual(subprocess.check_output(words, cwd=self.folder, text=True), "0 1 2\n" * 2)


if __name__ == "__main__":
    unittest.main()

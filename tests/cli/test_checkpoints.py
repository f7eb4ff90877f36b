"""A checkpoint is refused once what it depends on has changed, and only then."""

import os
import shutil
import unittest
from pathlib import Path

from command_case import CommandCase

FORMATS = Path(__file__).resolve().parent.parent / "formats"
NAMES = "D = tf.data.Dataset\nLines = tf.data.TextLineDataset\n"
ROWS = "".join(f"{100 + i},{i}\n" for i in range(9))
TABLE = "tf.data.experimental.CsvDataset('rows.csv', [0, 0])"
LOOKUP = "t = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(['1'], [@]), -1)\n"
SQUARE = "tf.reshape(tf.range(4, dtype=tf.int64) * x, [2, 2])"

# Each has a hole, with what fills it before and after the edit.
EDITS = [
    ("ds = ds.map(lambda x: x * @, name='it')", "2", "3"),
    ("ds = ds.map(lambda x: x @ 2, name='it')", "+", "-"),
    ("K = @\ndef helper(x):\n  return x * K\nds = ds.map(lambda x: helper(x), name='it')", "2", "3"),
    ("K = tf.constant([1] * 999 + [@])\nds = ds.map(lambda x: tf.gather(K, x), name='it')", "2", "3"),
    (f"ds = ds.map(lambda x: tf.reduce_sum({SQUARE}, axis=@), name='it')", "0", "1"),
    (f"ds = ds.map(lambda x: {SQUARE}[@], name='it')", "0, :", ":, 0"),
    ("ds = ds.map(lambda x: (x, x + 1)[::@], name='it')", "1", "-1"),
    ("ds = ds.map(lambda x: tf.strings.regex_replace(tf.as_string(x), '1', '@'), name='it')", "a", "b"),
    ("def f(x):\n  if x > 3:\n    x = x + @\n  return x\nds = ds.map(f, name='it')", "2", "3"),
    ("def f(x):\n  while x < 9:\n    x = x @ 2\n  return x\nds = ds.map(lambda x: f(x + 1), name='it')", "+", "*"),
    ("ds = ds.map(lambda x: tf.cond(x > 3, lambda: tf.@(x, 5), lambda: x), name='it')", "maximum", "minimum"),
    ("ds = ds.filter(lambda x: x != @, name='it')", "7", "8"),
    ("ds = ds.scan(tf.constant(0, tf.int64), lambda s, x: (s + x * @, s), name='it')", "2", "3"),
    ("ds = ds.flat_map(lambda x: D.range(@), name='it')", "2", "3"),
    ("ds = ds.flat_map(lambda x: D.range(2).map(lambda y: y + @), name='it')", "2", "3"),
    ("other = D.range(2).map(lambda y: y + @)\nds = ds.flat_map(lambda x: other, name='it')", "2", "3"),
    (LOOKUP + "ds = ds.map(lambda x: t.lookup(tf.as_string(x)), name='it')", "2", "3"),
]


class CheckpointTest(CommandCase):
    def save(self, body):
        self.write("p.py", NAMES + body)
        whole = self.call("run", "p.py").stdout
        start = self.call("run", "p.py", "--limit", "2", "--checkpoint", "at.ckpt").stdout
        self.assertNotEqual(start, whole)
        return whole.removeprefix(start)

    def restore(self, **more):
        return self.call("run", "p.py", "--restore", "at.ckpt", **more)

    def test_an_edited_file_is_refused_by_name(self):
        rows = self.folder / "rows.csv"
        for dataset in (
            TABLE,
            TABLE + ".shuffle(99, seed=1)",
            "Lines('rows.csv').batch(2).prefetch(9)",
            "D.from_tensors('rows.csv').interleave(Lines, 2, num_parallel_calls=2)",
            "tf.data.FixedLengthRecordDataset('rows.csv', 1)",
            "D.from_tensors('rows.csv').map(tf.io.read_file).cache().repeat(5)",
        ):
            for edited in (ROWS.replace("100", "1000"), ROWS.replace("100", "700"), ROWS.replace("108", "708")):
                with self.subTest(dataset=dataset, edited=edited):
                    rows.write_text(ROWS)
                    before = rows.stat()
                    self.save("ds = " + dataset)
                    rows.write_text(edited)
                    os.utime(rows, ns=(before.st_atime_ns, before.st_mtime_ns))
                    refusal = self.restore(status=1)
                    self.assertIn("rows.csv has changed since at.ckpt was saved", refusal.stderr)
                    self.assertEqual(refusal.stdout, "")
        rows.unlink()
        self.assertIn("rows.csv has gone", self.restore(status=1).stderr)

    def test_a_touch_or_a_copy_is_no_change(self):
        (self.folder / "rows.csv").write_text(ROWS)
        rest = self.save("ds = " + TABLE)
        os.utime(self.folder / "rows.csv", (1, 1))
        self.assertEqual(self.restore().stdout, rest)
        (self.folder / "copy").mkdir()
        for name in ("rows.csv", "p.py", "at.ckpt"):
            shutil.copyfile(self.folder / name, self.folder / "copy" / name)
        (self.folder / "rows.csv").unlink()
        self.assertEqual(self.restore(cwd="copy").stdout, rest)

    def test_an_edited_function_is_refused_by_its_stage(self):
        for body, before, after in EDITS:
            with self.subTest(body=body):
                rest = self.save("ds = D.range(9)\n" + body.replace("@", before))
                self.assertEqual(self.restore().stdout, rest)
                self.write("p.py", f"{NAMES}ds = D.range(9)\n{body.replace('@', after)}")
                self.assertIn('the function of stage "it"', self.restore(status=1).stderr)

    def test_comments_names_and_threads_are_no_change(self):
        rest = self.save("def f(x):\n  return x * 2\nds = D.range(9).map(f, 2)")
        reworded = 'K = 2\ndef g(n):\n  """Doubles."""\n  y = n*K  # Twice.\n  return y\nds = D.range(9).map(g, 3)'
        self.write("p.py", NAMES + reworded)
        self.assertEqual(self.restore().stdout, rest)

    def test_a_checkpoint_of_version_2_opens(self):
        whole = self.call("run", "checkpoint-v2.py", cwd=FORMATS).stdout.splitlines()
        rest = self.call("run", "checkpoint-v2.py", "--restore", "checkpoint-v2.ckpt", cwd=FORMATS).stdout
        self.assertEqual(rest.splitlines(), whole[3:])


if __name__ == "__main__":
    unittest.main()

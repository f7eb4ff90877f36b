"""An export computes what its script computes, also once the files and the environment have changed.

Each script is exported, the surroundings change, and then the script and the export both run in TensorFlow.
"""

import importlib.util
import os
import random
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import call, elements_of, import_export

# isort: split
import numpy as np
import tensorflow as tf

HEAD = """import argparse, glob, json, os, pathlib, random
import numpy as np
import tensorflow as tf
D = tf.data.Dataset
"""
LATER_ENVIRONMENT = {"RANK": "1", "WORLD_SIZE": "3", "SPLIT": "b", "SEED": "5"}

# These must keep their stages.
STAGES = {
    "absl_flags": """
from absl import flags
FLAGS = flags.FLAGS
flags.DEFINE_integer("part", os.environ.get("RANK", "0"), "", allow_override=True)
flags.DEFINE_string("pattern", "data/*.txt", "", allow_override=True)
FLAGS(["job"])
ds = tf.data.TextLineDataset(sorted(glob.glob(FLAGS.pattern))).shard(3, FLAGS.part)""",
    "glob_in_function": """
def make(pattern, size=2):
    files = sorted(glob.glob(pattern))
    return tf.data.TextLineDataset(files).batch(size)
ds = make("data/*.txt")""",
    "listdir_labels_in_closure": """
def make(root):
    names = sorted(os.listdir(root))
    count = len(names)
    def encode(i):
        return tf.one_hot(i, count)
    return D.range(3).map(encode)
ds = make("data")""",
    "listdir_order": """
def make():
    names = [n for n in os.listdir("data") if n.endswith(".txt")]
    return D.from_tensor_slices((names, list(range(len(names)))))
ds = make()""",
    "seeded_shuffle_and_split": """
def make():
    files = sorted(glob.glob("data/*.txt"))
    random.seed(4)
    random.shuffle(files)
    cut = int(0.8 * len(files))
    return tf.data.TextLineDataset(files[:cut])
ds = make()""",
    "rows_of_a_file": """
def make(path):
    rows = []
    with open(path) as file:
        for line in file.readlines():
            rows.append(int(line))
    return D.from_tensor_slices(rows).batch(2)
ds = make("data/0.txt")""",
    "stage_inside_with": """
with open("data/0.txt") as file:
    ds = D.from_tensor_slices(file.read().split()).batch(2)""",
    "rank_in_function": """
def make():
    rank = int(os.environ.get("RANK", 0))
    world = int(os.getenv("WORLD_SIZE", "1"))
    return D.range(12).shard(world, rank)
ds = make()""",
    "rank_through_two_calls": """
def split(ds, index, count):
    return ds.shard(count, index)
def make(rank):
    return split(D.range(12), count=int(os.getenv("WORLD_SIZE", 1)), index=rank)
ds = make(int(os.getenv("RANK", 0))).batch(2)""",
    "rank_under_main_guard": """
if __name__ == "__main__":
    rank = int(os.getenv("RANK", 0))
    ds = D.range(12).skip(rank)""",
    "equal_to_the_default": """
def make():
    drop = os.getenv("RANK") is not None
    return D.range(5).batch(2, drop_remainder=drop)
ds = make()""",
    "helper_that_fills_a_list": """
def collect(into, folder):
    into.extend(sorted(glob.glob(folder + "/*.txt")))
def make():
    files = []
    collect(files, "data")
    return tf.data.TextLineDataset(files)
ds = make()""",
    "alias": """
def make():
    files = sorted(glob.glob("data/*.txt"))
    same = files
    same.reverse()
    return tf.data.TextLineDataset(files)
ds = make()""",
    "name_used_again": """
files = sorted(glob.glob("data/*.txt"))
ds = tf.data.TextLineDataset(files)
files = ["other"]""",
    "called_twice": """
def make(pattern):
    files = sorted(glob.glob(pattern))
    return tf.data.TextLineDataset(files)
ds = make("data/[01].txt").concatenate(make("data/[2-9].txt"))""",
    "method": """
class Loader:
    def __init__(self, root):
        self.files = sorted(str(p) for p in pathlib.Path(root).glob("*.txt"))
    def build(self, size):
        return tf.data.TextLineDataset(self.files).batch(size)
ds = Loader("data").build(2)""",
    "beside_the_script": """
ROOT = os.path.dirname(os.path.abspath(__file__))
files = sorted(glob.glob(os.path.join(ROOT, "data", "*.txt")))
ds = tf.data.TextLineDataset(files).batch(2)""",
    "array_statistics": """
def make():
    x = np.load("data/x.npy")
    mean = float(x.mean())
    return D.range(3).map(lambda i: tf.cast(i, tf.float32) - mean)
ds = make()""",
    "length_of_a_dataset": """
listed = D.list_files("data/*.txt", shuffle=False)
size = len(listed) // 2
ds = listed.skip(size).flat_map(tf.data.TextLineDataset)""",
    "returned_beside_the_dataset": """
def load():
    names = sorted(os.listdir("data"))
    return D.range(3), names
numbers, names = load()
ds = numbers.map(lambda i: i + len(names))""",
    "settings_file": """
def make():
    settings = json.load(open("data/settings.json"))
    if not settings:
        raise ValueError("empty")
    return D.range(12).batch(settings["batch"])
ds = make()""",
    "flags": """
parser = argparse.ArgumentParser()
parser.add_argument("--batch", type=int, default=4)
args = parser.parse_args()
ds = D.range(12).batch(args.batch)""",
    "flag_from_the_environment": """
def flags():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rank", type=int, default=int(os.getenv("RANK", 0)))
    return parser.parse_known_args()[0]
def make(args):
    return D.range(12).skip(args.rank)
ds = make(flags())""",
    "options_between": """
options = tf.data.Options()
options.threading.private_threadpool_size = 2
ds = D.range(30).shuffle(30, seed=1).with_options(options).skip(0).repeat(2).batch(10)""",
    "seeded_eager_shuffle": """
tf.random.set_seed(3)
order = tf.random.shuffle(tf.range(20))
ds = D.from_tensor_slices(order).batch(4)""",
}

# Here the surroundings decide which stages there are.
CODE = {
    "shard_if_distributed": """
world = int(os.getenv("WORLD_SIZE", 1))
ds = D.range(12)
if world > 1:
    ds = ds.shard(world, int(os.getenv("RANK", 0)))
ds = ds.batch(2)""",
    "helper_that_may_shard": """
def share(ds):
    if os.getenv("RANK") is None:
        return ds
    return ds.shard(3, 1)
ds = share(D.range(12)).batch(2)""",
    "a_stage_for_each_file": """
def make():
    ds = D.from_tensors("start")
    for name in sorted(glob.glob("data/*.txt")):
        ds = ds.concatenate(tf.data.TextLineDataset(name))
    return ds
ds = make()""",
    "a_list_of_datasets": """
parts = [tf.data.TextLineDataset(name) for name in sorted(glob.glob("data/*.txt"))]
ds = D.sample_from_datasets(parts, seed=1)""",
    "picked_by_key": """
splits = {"a": D.range(3), "b": D.range(5)}
ds = splits[os.getenv("SPLIT", "a")].batch(2)""",
    "conditional_expression": """
base = D.range(9)
ds = base.skip(4) if os.path.exists("data/7.txt") else base""",
    "starred": """
def make():
    place = (int(os.getenv("WORLD_SIZE", 1)), int(os.getenv("RANK", 0)))
    return D.range(12).shard(*place)
ds = make()""",
    "global_seed": """
tf.random.set_seed(int(os.getenv("SEED", 1)))
ds = D.range(20).shuffle(20)""",
    "inside_main": """
def main():
    global ds
    data = D.range(12)
    if os.getenv("RANK"):
        data = data.skip(5)
    ds = data.batch(2)
if __name__ == "__main__":
    main()""",
    "changed_between_two_uses": """
files = sorted(glob.glob("data/*.txt"))
first = D.from_tensor_slices(files)
files.reverse()
ds = D.zip((first, D.from_tensor_slices(files))).map(lambda a, b: (tf.io.read_file(a), tf.io.read_file(b)))""",
}

# The tracer may not know these values. The export must be right, or be refused.
UNKNOWN = {
    "numpy_shuffle": """
def make():
    x = np.load("data/x.npy")
    np.random.seed(0)
    np.random.shuffle(x)
    return D.from_tensor_slices(x[:4])
ds = make()""",
    "own_generator": """
files = sorted(glob.glob("data/*.txt"))
rng = random.Random(3)
rng.random()
rng.shuffle(files)
ds = tf.data.TextLineDataset(files[:3])""",
    "environment_item": """
def make():
    ds = D.range(12)
    if "RANK" in os.environ:
        ds = ds.shard(3, int(os.environ["RANK"]))
    return ds
ds = make()""",
    "walk": """
def make():
    files = []
    for folder, _, names in os.walk("data"):
        files += [os.path.join(folder, n) for n in sorted(names) if n.endswith(".txt")]
    return tf.data.TextLineDataset(files)
ds = make()""",
}

TEMPTING_TUNE = {
    "depth": """
names = sorted(glob.glob("data/*.txt"))
ds = D.range(8).map(lambda x: tf.one_hot(x, len(names))).batch(4)""",
    "through_a_helper": """
def scaled(x): return x * size()
def size(): return settings["batch"]
settings = json.load(open("data/settings.json"))
ds = D.range(8).map(scaled).filter(lambda x: x > size()).batch(4)""",
    "shape_from_above": """
rows = np.load("data/x.npy")
ds = D.from_tensors(rows).repeat(8).map(lambda row: tf.reshape(row, [-1, 1])).batch(4)""",
    "size_of_the_batch": """
count = len(glob.glob("data/*.txt"))
ds = D.range(40).map(lambda x: (x + 1, tf.ones([2]))).batch(count, drop_remainder=True)""",
    "filled_by_a_helper": """
names = []
def fill():
    names.extend(glob.glob("data/*.txt"))
    return True
found = fill()
ds = D.range(8).map(lambda x: tf.one_hot(x, len(names))).batch(4)""",
    "filled_as_an_argument": """
names = []
def fill(into):
    into.extend(glob.glob("data/*.txt"))
    return True
found = fill(names)
ds = D.range(8).map(lambda x: tf.one_hot(x, len(names))).batch(4)""",
    "eager_read": """
def read(): return tf.strings.length(tf.io.read_file("data/0.txt"))
size = int(read())
ds = D.range(8).map(lambda x: x + size + 1).batch(4)""",
}


def write_data(count):
    Path("data").mkdir(exist_ok=True)
    for number in range(count):
        Path(f"data/{number}.txt").write_text("".join(f"{7000 + 100 * number + row}\n" for row in range(count)))
    np.save("data/x.npy", np.arange(count, dtype=np.float32) * count)
    Path("data/settings.json").write_text(f'{{"batch": {count}}}')


def run_script(path):
    spec = importlib.util.spec_from_file_location("__main__", Path(path).resolve())
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(sys, "argv", [path]), mock.patch.dict(sys.modules, __main__=module):
        spec.loader.exec_module(module)
    return module.ds


def two_passes(build):
    tf.random.set_seed(None)
    random.seed()
    np.random.seed()
    ds = build()
    return [[np.asarray(part).tolist() for part in tf.nest.flatten(element)] for _ in range(2) for element in ds]


class FidelityTest(unittest.TestCase):
    def enter_new_folder(self):
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        write_data(5)

    def export(self, body, *words):
        self.enter_new_folder()
        self.script = f"script{len(sys.modules)}_{random.getrandbits(32)}.py"
        Path(self.script).write_text(HEAD + body + "\n")
        return call("export", self.script, "--output", "out", *words, check=False)

    def assert_same_later(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        text = Path("out/pipeline.py").read_text()
        self.assertNotIn("not_imported", text)
        self.assertNotIn("7001", text)
        write_data(8)
        with mock.patch.dict(os.environ, LATER_ENVIRONMENT), mock.patch.object(sys, "argv", ["job", "--bat", "x", "y"]):
            self.assertEqual(
                two_passes(lambda: import_export("out")["build_dataset"]()),
                two_passes(lambda: run_script(self.script)),
                text,
            )
        return text

    def test_values_from_outside_stay_code(self):
        for name, body in STAGES.items():
            with self.subTest(name):
                self.assertNotIn("Kept as code", self.assert_same_later(self.export(body)))

    def test_a_pipeline_that_the_surroundings_shape_stays_code(self):
        for name, body in CODE.items():
            with self.subTest(name):
                self.assert_same_later(self.export(body))

    def export_tuned(self, body):
        self.export(body)
        report = call("tune", self.script, "--all", "--output", "tuned.millrace").stdout
        return report, call("export", "tuned.millrace", "--output", "out", check=False)

    def test_tune_spells_out_no_value_from_outside(self):
        for name, body in TEMPTING_TUNE.items():
            with self.subTest(name):
                self.assert_same_later(self.export_tuned(body)[1])

    def test_file_names_and_tables_do_not_keep_tune_from_vectorizing(self):
        report, result = self.export_tuned("""
words = open("data/4.txt").read().split()
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, list(range(len(words)))), -1)
ds = tf.data.TextLineDataset(sorted(glob.glob("data/*.txt"))).map(lambda line: table.lookup(line) + 1).batch(4)""")
        self.assertIn("kept: Vectorize", report)
        self.assert_same_later(result)

    def test_unknown_values_are_exported_or_refused(self):
        for name, body in UNKNOWN.items():
            with self.subTest(name):
                result = self.export(body)
                if result.returncode == 1:
                    self.assertFalse(Path("out").exists())
                else:
                    self.assert_same_later(result)

    def test_an_unseeded_shuffle_is_drawn_anew_and_once(self):
        body = "def make():\n x = list(range(40))\n random.shuffle(x)\n"
        self.export(body + " return D.from_tensor_slices(x[:9]).concatenate(D.from_tensor_slices(x[9:]))\nds = make()")
        first, second = ([int(x) for x in import_export("out")["build_dataset"]()] for _ in range(2))
        self.assertNotEqual(first, second)
        self.assertEqual(sorted(first), list(range(40)))
        with self.assertRaisesRegex(ValueError, "without a seed"):
            import_export("out")["build_dataset"](num_workers=2)

    def test_the_engine_keeps_options_between_a_shuffle_and_a_repeat(self):
        self.export(STAGES["options_between"])
        call("import", self.script, "--output", "p.millrace")
        expected = [batch.tolist() for batch in run_script(self.script).as_numpy_iterator()]
        for file in (self.script, "p.millrace", "out/pipeline.py"):
            self.assertEqual([batch["values"] for batch in elements_of(call("run", file))], expected)

    def test_a_value_without_source_is_refused(self):
        self.export("ds = D.range(3).take(2)")
        call("import", self.script, "--output", "p.millrace")
        Path("p.millrace").write_text(Path("p.millrace").read_text().replace('"2"', "\"not_imported('a file')\""))
        result = call("export", "p.millrace", "--output", "other", check=False)
        self.assertEqual(result.returncode, 1)
        self.assertIn("not imported: a file", result.stderr)

    def test_required_flags_stop_an_export_only_if_the_pipeline_needs_them(self):
        flags = (
            "p = argparse.ArgumentParser()\np.add_argument('model')\np.add_argument('--n', type=int, required=True)\n"
        )
        flags += "p.add_argument('--size', default=3)\nargs = p.parse_args()\n"
        self.export(flags + "ds = D.range(args.size)")
        self.assertEqual(len(import_export("out")["build_dataset"]()), 3)
        result = self.export(flags + "ds = D.range(args.n)")
        self.assertEqual(result.returncode, 1)
        self.assertIn("--n", result.stderr)

    def test_workers_cover_unordered_data_once(self):
        for body in [
            "ds = D.range(300).shuffle(300).batch(10).unbatch()",
            "ds = D.range(300).shuffle(50).map(lambda x: x, num_parallel_calls=4, deterministic=False).shuffle(99)",
            "ds = D.sample_from_datasets([D.range(150), D.range(150, 300)]).prefetch(1)",
        ]:
            with self.subTest(body):
                self.export(body)
                build = import_export("out")["build_dataset"]
                shares = [int(x) for index in range(2) for x in build(num_workers=2, worker_index=index)]
                self.assertEqual(sorted(shares), list(range(300)))
                self.assertNotEqual(list(build().as_numpy_iterator()), list(build().as_numpy_iterator()))
        self.export("ds = D.range(3).flat_map(lambda x: D.range(9).shuffle(9))")
        with self.assertRaisesRegex(ValueError, "left to chance"):
            import_export("out")["build_dataset"](num_workers=2)

    def test_a_csv_file_that_tensorflow_refuses_is_not_exported(self):
        table = Path(self.enterContext(tempfile.TemporaryDirectory()), "t.csv")
        table.write_text("1,2\n" * 500 + "\n")
        reader = "tf.data.experimental.CsvDataset({}, [0, 0])"
        direct = "ds = " + reader.format(repr(str(table)))
        for body in (
            direct,
            f"ds = D.list_files({str(table)!r}).repeat().interleave(lambda f: {reader.format('f')}, 1)",
        ):
            result = self.export(body)
            self.assertEqual(result.returncode, 1)
            self.assertIn("blank lines", result.stderr)
            with self.assertRaises(tf.errors.InvalidArgumentError):
                list(run_script(self.script).take(600))
        self.assert_same_later(self.export(direct + ".ignore_errors()"))

    def test_run_options_are_imported(self):
        self.export(
            "WAIT = 9\nds = D.range(3)\ndef train(session):\n"
            " options = tf.compat.v1.RunOptions(timeout_in_ms=WAIT * 1000, "
            "trace_level=tf.compat.v1.RunOptions.FULL_TRACE)\n"
            " options.experimental.use_run_handler_pool = True\n session.run([], options=options)"
        )
        expected = tf.compat.v1.RunOptions(timeout_in_ms=9000, trace_level=3)
        expected.experimental.use_run_handler_pool = True
        self.assertEqual(import_export("out")["build_run_options"](), expected)
        call("export", "out/pipeline.py", "--output", "again")
        self.assertEqual(import_export("again")["build_run_options"](), expected)


if __name__ == "__main__":
    unittest.main()

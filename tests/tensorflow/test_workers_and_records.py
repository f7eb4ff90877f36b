"""Auto-sharding and the record writer, against TensorFlow's own."""

import json
import os
import random
import runpy
import tempfile
import unittest
from pathlib import Path

from harness import call, element, elements_of

import tensorflow as tf  # isort: skip
from tensorflow.python.data.experimental.ops import distribute  # isort: skip

tf.get_logger().setLevel("ERROR")

PRELUDE = """import tensorflow as tf
from tensorflow.python.data.experimental.ops import distribute
from tensorflow.python.distribute import input_ops
D = tf.data.Dataset
FILES = ["0.csv", "1.csv", "2.csv"]
def under(policy, dataset):
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = policy
    return dataset.with_options(options)
P = tf.data.experimental.AutoShardPolicy
lines = tf.data.TextLineDataset(FILES)
"""
SHARDED = [
    "distribute._AutoShardDataset(lines.batch(2), 2, 1)",
    "distribute._AutoShardDataset(under(P.DATA, lines.prefetch(1)), 3, 1)",
    "distribute._AutoShardDataset(under(P.HINT, D.range(9).shard(-1, -1).batch(2)), 2, 0)",
    "input_ops.auto_shard_dataset(under(P.OFF, lines), 2, 1)",
    "input_ops.auto_shard_dataset(D.list_files('?.csv', seed=4).flat_map(tf.data.TextLineDataset), 2, 0)",
    "distribute._AutoShardDataset(D.zip(lines, D.range(50)), 2, 0)",
    "distribute._AutoShardDataset(lines.concatenate(D.from_tensor_slices(['x', 'y', 'z'])), 2, 1)",
    "distribute._AutoShardDataset(D.range(10).batch(5).rebatch(2), 2, 1, 4)",
    "tf.data.TextLineDataset(FILES, tf.io.TFRecordOptions.get_compression_type_string(tf.io.TFRecordOptions(0)))",
    "D.from_tensors([tf.io.TFRecordOptions.get_compression_type_string(x) for x in (None, 1, 2, 'GZIP')])",
]
CSV = [
    "tf.data.experimental.CsvDataset(FILES, [0]).batch(2)",
    "tf.data.experimental.CsvDataset(FILES[0], [0])",
    "D.list_files('?.csv', seed=1).interleave(lambda name: tf.data.experimental.CsvDataset(name, [0]), 2)",
    "tf.data.experimental.make_csv_dataset(FILES, 2, ['n'], header=False, num_epochs=1, shuffle=False)",
]
SETTINGS = [
    {},
    {"compression_type": "GZIP"},
    {"compression_type": "GZIP", "window_bits": 26, "compression_level": 9},
    *({"compression_type": "ZLIB", "flush_mode": mode, "input_buffer_size": 300} for mode in range(4)),
    {"compression_type": "ZLIB", "flush_mode": 2, "input_buffer_size": 40, "output_buffer_size": 64},
    {"compression_type": "ZLIB", "compression_level": 1, "compression_method": 8, "mem_level": 2},
    {"compression_type": "ZLIB", "compression_level": 0, "output_buffer_size": 40000},
    *({"compression_type": "ZLIB", "compression_strategy": strategy} for strategy in range(1, 5)),
]


def elements_in(dataset):
    return [element(item) for item in dataset]


class WorkersAndRecordsTest(unittest.TestCase):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        for file in range(3):
            Path(f"{file}.csv").write_text("".join(f"{10 * file + row}\n" for row in range(3 + file)))

    def export(self, expression):
        Path("script.py").write_text(f"{PRELUDE}ds = {expression}\n")
        call("export", "script.py", "--output", "out")
        return runpy.run_path("out/pipeline.py")["build_dataset"]()

    def test_scripts_and_their_exports_give_the_same_elements_in_both(self):
        for expression in SHARDED:
            with self.subTest(expression):
                exported = self.export(expression)
                expected = elements_in(runpy.run_path("script.py")["ds"])
                self.assertEqual(elements_of(call("run", "script.py")), expected)
                self.assertEqual(elements_in(exported), expected)

    def test_tensorflow_shards_an_exported_csv_reader_as_we_do(self):
        for expression in CSV:
            with self.subTest(expression):
                exported = self.export(expression)
                for index in range(2):
                    ours = elements_of(call("run", "script.py", "--workers", 2, "--worker-index", index))
                    self.assertEqual(elements_in(distribute._AutoShardDataset(exported, 2, index)), ours)

    def test_an_exported_stage_gives_a_worker_its_csv_files_in_both(self):
        exported = self.export("tf.data.experimental.CsvDataset(FILES, [0]).auto_shard(2, 1, 'FILE')")
        self.assertEqual([int(row) for (row,) in exported], [10, 11, 12, 13])
        Path("again.py").write_text(Path("out/pipeline.py").read_text().replace("__file__", "'out/pipeline.py'"))
        with open("again.py", "a") as script:
            script.write("ds = build_dataset()\n")
        self.assertEqual(elements_of(call("run", "again.py")), elements_in(exported))

    def test_the_report_counts_what_tensorflow_gives(self):
        exported = self.export("D.zip(lines, D.range(50))")
        report = json.loads(call("workers", "script.py", "--workers", 2, "--json").stdout)
        counts = [len(list(distribute._AutoShardDataset(exported, 2, index))) for index in range(2)]
        self.assertEqual([worker["elements"] for worker in report["workers"]], counts)
        self.assertEqual(report["coverage"]["missing"], 12 - sum(counts))

    def test_the_writer_gives_tensorflows_bytes(self):
        draw = random.Random(1)
        records = [bytes(draw.choices(b"millrace", k=draw.randrange(500))) for _ in range(400)]
        for settings in SETTINGS:
            with self.subTest(settings):
                with tf.io.TFRecordWriter("theirs", tf.io.TFRecordOptions(**settings)) as writer:
                    for record in records:
                        writer.write(record)
                call("records", "convert", "theirs", "-o", "ours", *(f"--{k}={v}" for k, v in settings.items()))
                read = tf.data.TFRecordDataset("ours", settings.get("compression_type"))
                self.assertTrue(list(read.as_numpy_iterator()) == records)
                self.assertTrue(Path("ours").read_bytes() == Path("theirs").read_bytes())

    def test_a_documents_options_are_exported_and_govern_its_examples(self):
        self.export("D.from_tensors({'n': [[-1, 300]], 'x': 0.5, 'pair': ('a', True)})")
        call("import", "script.py", "-o", "p.millrace")
        with open("p.millrace", "a") as document:
            document.write('record_options { compression_type: "ZLIB" compression_level: 0 }\n')
        call("export", "p.millrace", "-o", "out")
        options = runpy.run_path("out/pipeline.py")["build_record_options"]()
        self.assertEqual((options.compression_type, options.compression_level, options.mem_level), ("ZLIB", 0, None))
        call("records", "write", "p.millrace", "-o", "written")
        (record,) = tf.data.TFRecordDataset("written", "ZLIB").as_numpy_iterator()
        features = tf.train.Example.FromString(record).features.feature
        values = {name: list(getattr(f, f.WhichOneof("kind")).value) for name, f in features.items()}
        self.assertEqual(values, {"n": [-1, 300], "x": [0.5], "pair.0": [b"a"], "pair.1": [1]})


if __name__ == "__main__":
    unittest.main()

"""Runs exports in TensorFlow, and reads the configs with TensorFlow's own classes."""

import contextlib
import runpy
import tempfile
import unittest
from pathlib import Path

from harness import TESTS, call, compare, element, elements_of, import_export

# isort: split
import tensorflow as tf
from google.protobuf import text_encoding, text_format
from tensorflow.core.framework.dataset_options_pb2 import Options

EVERY_OPTION = """
deterministic: false slack: true external_state_policy: POLICY_WARN symbolic_checkpoint: false warm_start: true
dataset_name: "é \\"x\\"" framework_type: "a" framework_type: "b" service_options { pinned: true }
distribute_options { auto_shard_policy: OFF num_devices: 2 }
threading_options { max_intra_op_parallelism: 0 private_threadpool_size: 3 }
autotune_options {
  enabled: true cpu_budget: 2 ram_budget: 5000000000 autotune_algorithm: STAGE_BASED initial_parallelism: 4
}
optimization_options {
  apply_default_optimizations: false filter_fusion: true map_and_batch_fusion: false map_and_filter_fusion: true
  map_fusion: true map_parallelization: false noop_elimination: true parallel_batch: false
  shuffle_and_repeat_fusion: true filter_parallelization: true inject_prefetch: false seq_interleave_prefetch: true
}
"""
EVERY_RUN_OPTION = """
trace_level: FULL_TRACE timeout_in_ms: 9000 inter_op_thread_pool: -1 output_partition_graphs: true
report_tensor_allocations_upon_oom: true
debug_options {
  global_step: 12 reset_disk_byte_usage: true
  debug_tensor_watch_opts {
    node_name: "a" output_slot: 1 debug_ops: "DebugIdentity" debug_urls: "file:///dumps"
    tolerate_debug_op_creation_failures: true
  }
  debug_tensor_watch_opts { node_name: "b" }
}
experimental { collective_graph_key: 77 use_run_handler_pool: true run_handler_pool_options { priority: 5 } }
"""


ONLY_IN_VERSION_1 = """
stateful_whitelist: "RandomUniform" stats_options { aggregator: true prefix: "a\\nb" latency_all_edges: true }
optimization_options { hoist_random_uniform: true map_vectorization { enabled: true } }
"""
ONE_STAGE = "format_version: 1 output: 'a' stages { id: 'a' op: 'range' arguments { name: 'stop' source: '3' } }"
SCRIPTS_WITH_PATHS = [
    "ds = tf.data.TextLineDataset(D.list_files('data/*.txt', shuffle=False))",
    """import glob
data_dir = 'data'
FILES = sorted(glob.glob(data_dir + '/*.txt'))
def read(index):
    return tf.io.read_file(tf.gather(FILES, index))
ds = D.range(len(FILES)).map(read)""",
    """import os
files = []
for name in sorted(os.listdir('data')):
    files.append(os.path.join('data', name))
count = len(files)
ds = tf.data.TextLineDataset(files).take(count)""",
]


def slack_periods(dataset):
    """Of each prefetch, after the rewrites that TensorFlow applies when it iterates."""
    variant = tf.raw_ops.FinalizeDataset(input_dataset=dataset._variant_tensor, **dataset._flat_structure)
    graph = tf.compat.v1.GraphDef.FromString(tf.raw_ops.DatasetToGraphV2(input_dataset=variant).numpy())
    return [node.attr["slack_period"].i for node in graph.node if node.op == "PrefetchDataset"][:1]


def unset_fields(message):
    values = {field.name: value for field, value in message.ListFields()}
    names = []
    for field in message.DESCRIPTOR.fields:
        if field.name not in values:
            names.append(field.name)
        elif field.message_type:
            value = values[field.name]
            names += unset_fields(value[0] if field.label == field.LABEL_REPEATED else value)
    return names


class ExportsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.chdir(self.folder))

    def export(self, source, name):
        # AutoGraph caches source text by file name, so every export needs a folder of its own.
        call("export", source, "--output", name)
        tf.random.set_seed(None)
        return import_export(name)

    def assert_configs(self, name, pipeline, options, run_options):
        for stem, want in [("options", options), ("run_options", run_options)]:
            self.assertEqual(type(want).FromString(Path(f"{name}/{stem}.pb").read_bytes()), want)
            self.assertEqual(text_format.Parse(Path(f"{name}/{stem}.pbtxt").read_text(), type(want)()), want)
        self.assertEqual(pipeline["build_run_options"](), run_options)
        built = pipeline["build_options"]()._to_proto()
        merged = tf.data.Options()._to_proto()
        merged.MergeFrom(options)
        self.assertEqual(built, merged)

    def test_examples_give_the_same_elements(self):
        examples = sorted((TESTS.parent / "resources" / "examples").glob("*.millrace"))
        self.assertGreaterEqual(len(examples), 3)
        for example in examples:
            with self.subTest(example.stem):
                pipeline = self.export(example, example.stem)
                # A batch of photographs has millions of numbers.
                count = 1 if example.stem == "photos" else 2
                theirs = [element(item) for item in pipeline["build_dataset"]().take(count)]
                ours = elements_of(call("run", example, "--limit", count))
                # Stateful random functions draw other numbers there, so only their floats may differ.
                is_random = "random_" in example.read_text()
                compare(ours, theirs, example.stem, float("inf") if is_random else 1e-3)
                options = text_format.Parse(Path(f"{example.stem}/options.pbtxt").read_text(), Options())
                run_options = tf.compat.v1.RunOptions.FromString(Path(f"{example.stem}/run_options.pb").read_bytes())
                self.assert_configs(example.stem, pipeline, options, run_options)

    def test_every_config_field_arrives(self):
        Path("all.millrace").write_text(
            f"{ONE_STAGE} options {{ {EVERY_OPTION} }} run_options {{ {EVERY_RUN_OPTION} }}"
        )
        pipeline = self.export("all.millrace", "all")
        options = text_format.Parse(EVERY_OPTION, Options())
        run_options = text_format.Parse(EVERY_RUN_OPTION, tf.compat.v1.RunOptions())
        self.assertEqual(unset_fields(options) + unset_fields(run_options), [])
        self.assert_configs("all", pipeline, options, run_options)
        self.assertEqual(pipeline["build_dataset"]().options().threading.private_threadpool_size, 3)

    def test_every_option_comes_back_from_tensorflow(self):
        options = tf.data.Options()
        options._from_proto(text_format.Parse(EVERY_OPTION, Options()))
        Path("theirs.millrace").write_text(f"{ONE_STAGE} options {{ {options._to_proto()} }}")
        call("export", "theirs.millrace", "--output", "first")
        Path("script.py").write_text(Path("first/pipeline.py").read_text() + "ds = build_dataset()\n")
        call("export", "script.py", "--output", "second")
        self.assertEqual(Options.FromString(Path("second/options.pb").read_bytes()), options._to_proto())

    def test_settings_of_version_1_do_not_stop_an_export_from_loading(self):
        Path("old.millrace").write_text(f"{ONE_STAGE} options {{ slack: true {ONLY_IN_VERSION_1} }}")
        pipeline = self.export("old.millrace", "old")
        self.assert_configs("old", pipeline, Options(slack=True), tf.compat.v1.RunOptions())
        self.assertEqual(list(pipeline["build_dataset"]().as_numpy_iterator()), [0, 1, 2])
        self.assertIn("build_options_v1", pipeline)
        self.assertIn("stats_options.prefix", call("export", "old.millrace", "--output", "old").stderr)

    def test_unknown_run_options_arrive(self):
        kept = "run_options { timeout_in_ms: 1 } unknown_fields { path: 'run_options' data: '980605' }"
        Path("new.millrace").write_text(f"{ONE_STAGE} {kept}")
        pipeline = self.export("new.millrace", "new")
        self.assertEqual(pipeline["build_run_options"]().SerializeToString().hex(), "1001980605")
        self.assertEqual(Path("new/run_options.pb").read_bytes().hex(), "1001980605")
        text = Path("new/run_options.pbtxt").read_text()
        self.assertEqual(text_format.Parse(text, tf.compat.v1.RunOptions()).timeout_in_ms, 1)

    def export_script(self, script, name):
        Path(f"{name}.py").write_text(f"import tensorflow as tf\nD = tf.data.Dataset\n{script}\n")
        return self.export(f"{name}.py", name)["build_dataset"]

    def test_the_data_directory_is_an_argument(self):
        for folder, names in [("data", "ab"), ("other/data", "xyz")]:
            Path(folder).mkdir(parents=True)
            for name in names:
                Path(folder, f"{name}.txt").write_text(name)
        for number, script in enumerate(SCRIPTS_WITH_PATHS):
            with self.subTest(script):
                build = self.export_script(script, f"paths{number}")
                for arguments, want in [({}, b"ab"), ({"data_dir": Path("other")}, b"xyz"), ({}, b"ab")]:
                    self.assertEqual(b"".join(build(**arguments).as_numpy_iterator()), want)

    def test_the_users_names_give_way_to_the_arguments(self):
        script = "num_workers = 3\ndef build_options(x): return x * num_workers\n"
        script += "ds = D.range(num_workers).map(build_options).map(lambda x: build_options(x) + 1)"
        build = self.export_script(script, "names")
        self.assertEqual(list(build().as_numpy_iterator()), [1, 10, 19])
        self.assertEqual(list(build(num_workers=2, worker_index=0).as_numpy_iterator()), [1, 19])

    def test_slack_reaches_the_last_prefetch(self):
        prelude = "options = tf.data.Options()\noptions.experimental_slack = True\n"
        for number, stages in enumerate(["batch(2).prefetch(1)", "batch(2).prefetch(1).repeat(2).take(9)"]):
            build = self.export_script(f"{prelude}ds = D.range(8).{stages}.with_options(options)", f"slack{number}")
            self.assertEqual(slack_periods(build()), [1])
            self.assertTrue(build(num_workers=2, worker_index=1).options().experimental_slack)
            # As the script has it, the option does nothing.
            self.assertEqual(slack_periods(runpy.run_path(f"slack{number}.py")["ds"]), [0])
        Path("none.py").write_text(
            f"import tensorflow as tf\n{prelude}ds = tf.data.Dataset.range(8).with_options(options)"
        )
        self.assertIn("slack has no effect", call("export", "none.py", "--output", "none").stderr)

    def test_names_paths_and_notes_stay_data(self):
        folder = Path('it\'s "[a]" {b} $c\né')
        folder.mkdir()
        (folder / "a.txt").write_text("line")
        for number, text in enumerate(["Label encoding: one-hot", 'x")\nraise SystemExit\r\f\0"""\\', "é \\N"]):
            quoted = text_encoding.CEscape(text.encode(), False)
            (folder / "p.millrace").write_text(
                f"""format_version: 1 output: 'b' description: "{quoted}" options {{ dataset_name: "{quoted}" }}
                stages {{ id: 'a' op: 'list_files' arguments {{ name: 'file_pattern' source: '"*.txt"' }} }}
                stages {{ id: 'b' op: 'text_lines' inputs: 'a' name: "{quoted}" comment: "{quoted}" }}"""
            )
            ds = self.export(folder / "p.millrace", f"hostile{number}")["build_dataset"]()
            self.assertEqual(list(ds.as_numpy_iterator()), [b"line"])
            self.assertEqual(ds.options().dataset_name, text)

    def test_tensorflow_reads_converted_records(self):
        source = TESTS / "conformance" / "data" / "shelves.tfrecord"
        want = list(tf.data.TFRecordDataset(str(source)).as_numpy_iterator())
        settings = [
            {},
            {"compression_level": 1},
            {"compression_strategy": 2},
            {"mem_level": 1},
            {"flush_mode": 3, "input_buffer_size": 100, "output_buffer_size": 16},
        ]
        for compression, window_bits in [("GZIP", 25), ("ZLIB", 9)]:
            files = set()
            for setting in [*settings, {"window_bits": window_bits}]:
                flags = [word for name, value in setting.items() for word in (f"--{name}", value)]
                call("records", "convert", source, "--output", "out", "--compression-type", compression, *flags)
                self.assertEqual(list(tf.data.TFRecordDataset("out", compression).as_numpy_iterator()), want)
                files.add(Path("out").read_bytes())
            self.assertEqual(len(files), len(settings) + 1)


if __name__ == "__main__":
    unittest.main()

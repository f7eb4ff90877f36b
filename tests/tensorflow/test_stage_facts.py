"""The ops that the reference gives for each stage are those in TensorFlow's graph of it."""

import os
import re
import subprocess
import unittest

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

D = tf.data.Dataset
S = D.range(4)
BUILDERS = {
    "tfrecord": lambda: tf.data.TFRecordDataset("a"),
    "csv": lambda: tf.data.experimental.CsvDataset("a", [0]),
    "text_lines": lambda: tf.data.TextLineDataset("a"),
    "fixed_length_records": lambda: tf.data.FixedLengthRecordDataset("a", 1),
    "from_tensor_slices": lambda: D.from_tensor_slices([1]),
    "from_tensors": lambda: D.from_tensors(1),
    "range": lambda: S,
    "random": lambda: D.random(1),
    "map": lambda: S.map(abs, 2),
    "filter": lambda: S.filter(lambda x: x > 0),
    "interleave": lambda: S.interleave(D.range, 2, num_parallel_calls=2),
    "flat_map": lambda: S.flat_map(D.range),
    "scan": lambda: S.scan(0, lambda state, x: (state, x)),
    "unique": S.unique,
    "ignore_errors": S.ignore_errors,
    "assert_cardinality": lambda: S.apply(tf.data.experimental.assert_cardinality(4)),
    "batch": lambda: S.batch(2),
    "padded_batch": lambda: S.padded_batch(2),
    "shuffle": lambda: S.shuffle(2),
    "repeat": S.repeat,
    "take": lambda: S.take(1),
    "skip": lambda: S.skip(1),
    "take_while": lambda: S.take_while(lambda x: x > 0),
    "shard": lambda: S.shard(2, 0),
    "unbatch": lambda: S.batch(2).unbatch(),
    "rebatch": lambda: S.batch(2).rebatch(3),
    "sparse_batch": lambda: S.batch(2).sparse_batch(2, [2]),
    "window": lambda: S.window(2),
    "group_by_window": lambda: S.group_by_window(lambda x: x, lambda key, group: group, 2),
    "zip": lambda: D.zip(S, S),
    "concatenate": lambda: S.concatenate(S),
    "choose_from_datasets": lambda: D.choose_from_datasets([S, S], D.range(2)),
    "prefetch": lambda: S.prefetch(1),
    "cache": S.cache,
}


def stated_ops():
    reference = subprocess.run([os.environ["MILLRACE_CLI"], "reference"], capture_output=True, text=True, check=True)
    sections = re.findall(r"### .* \(`(\w+)`\)\n\n.* In its graphs: (.*)", reference.stdout)
    return {stage: set(re.findall(r"`(\w+)`", ops)) for stage, ops in sections}


class StageFacts(unittest.TestCase):
    def test_each_stage_builds_an_op_that_it_states(self):
        stated = stated_ops()
        self.assertEqual(stated.keys() - BUILDERS.keys(), {"auto_shard", "service"})
        for stage, build in BUILDERS.items():
            graph = tf.compat.v1.GraphDef.FromString(build()._as_serialized_graph().numpy())
            nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
            self.assertTrue(stated[stage] & {node.op for node in nodes}, stage)

    def test_every_stated_op_exists(self):
        self.assertEqual([op for ops in stated_ops().values() for op in ops if not op_def_registry.get(op)], [])


if __name__ == "__main__":
    unittest.main()

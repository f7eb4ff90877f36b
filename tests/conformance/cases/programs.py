import tensorflow as tf

Dataset = tf.data.Dataset

#: map_and_batch
ds = Dataset.range(10).apply(tf.data.experimental.map_and_batch(lambda x: x * 2, 4, drop_remainder=True))
#: parallel_interleave
files = Dataset.list_files("data/basic/items-*", shuffle=False)
ds = files.apply(tf.data.experimental.parallel_interleave(tf.data.TFRecordDataset, cycle_length=3)).map(tf.strings.length)
#: older_transformations
ds = Dataset.range(7).apply(tf.data.experimental.shuffle_and_repeat(4, 2, seed=1)).map(tf.range)
ds = ds.apply(tf.data.experimental.dense_to_ragged_batch(3))
#: batch_of_sequence_examples
LISTS = {"point": tf.io.FixedLenSequenceFeature([2], tf.float32), "hits": tf.io.VarLenFeature(tf.int64)}
ds = tf.data.TFRecordDataset("data/basic/tracks.tfrecord").batch(3).map(
    lambda records: tf.io.parse_sequence_example(records, {"id": tf.io.FixedLenFeature([], tf.int64)}, LISTS))
#: ragged_features_default_to_int32_splits
ds = tf.data.TFRecordDataset("data/basic/items-0.tfrecord").batch(3).map(
    lambda records: tf.io.parse_example(records, {"ids": tf.io.RaggedFeature(tf.int64, value_key="tags")}))
#: numpy_arrays
import numpy as np
x = np.arange(12).reshape(4, 3) / 2
y = np.array([1, 0, 1, 1], dtype=np.int32)
MEAN = np.array([0.5, 1.0, 1.5])
ds = Dataset.from_tensor_slices((x[y == 1].astype("float32"), y[1:], np.array(["a", "bc", "é"]))).map(lambda a, b, c: (a - MEAN, b, c))
#: numpy_files
import numpy as np
pixels, names = np.load("data/formats/pixels.npy"), np.load("data/formats/names.npy")
ds = Dataset.from_tensor_slices({"pixels": pixels[..., np.newaxis] / 255.0, "name": names}).batch(len(pixels) - 1)
#: classes
class Reader:
    scale = 2
    def __init__(self, size):
        self.size = size
    def parse(self, x):
        return x * self.scale + self.offset()
    @staticmethod
    def offset():
        return 1
    def build(self):
        return Dataset.range(7).map(self.parse).batch(self.size)
class Wider(Reader):
    def __init__(self, size, scale=3):
        super().__init__(size + 1)
        self.scale = scale
    def __call__(self, batch):
        return batch - self.size
reader = Wider(2)
reader.scale += 1
ds = reader.build().map(reader).concatenate(Reader(4).build())
#: dataclass_and_main
import argparse
from dataclasses import dataclass
@dataclass
class Config:
    batch: int
    shift: float = 0.5
def build(config, words=("a", "b")):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(list(words), [1.0, 2.0]), -1.0)
    return Dataset.from_tensor_slices(["b", "c", "a"]).map(lambda w: table[w] + config.shift).batch(config.batch)
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=2)
ds = build(Config(parser.parse_args([]).batch_size))
#: arguments_read_inside_main
import argparse
def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("-s", "--shift", type=int, default="3")
    args = parser.parse_args([])
    return Dataset.range(3).map(lambda x: x + args.shift)
ds = main()
#: notebook_set_up
import os, re
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
def count_items(names):
    return sum(int(re.compile(r"fold([0-9]*)\.").search(name).group(1)) for name in names)
try:
    open("data/absent.txt")
    replicas = 8
except Exception:
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
ds = Dataset.range(5).batch(2 * replicas + count_items(tf.io.gfile.glob("data/leaves/*.tfrec")))
#: closures_over_changing_values
ds = Dataset.range(3)
offset = 1
def shift(x):
    return x + offset
ds = ds.map(shift)
offset = 100
ds = ds.map(shift)
for factor in (2, 3):
    ds = ds.map(lambda x, factor=factor + 1: x * factor)
#: concatenate_opens_its_second_input_late
mixed = Dataset.range(5).shuffle(5, seed=1)
ds = mixed.map(lambda x: x + 0).repeat(2).concatenate(mixed).batch(15)
#: captured_dataset
tail = Dataset.range(10, 13).shuffle(3, seed=1, reshuffle_each_iteration=False)
ds = Dataset.range(2).flat_map(lambda n: tail.map(lambda x: x + 100 * n))
#: early_returns_and_loops
def collatz(n):
    if n == 0:
        return tf.constant(-1, tf.int64)
    steps = tf.constant(0, tf.int64)
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    for i in tf.range(steps):
        steps += i
    return steps
ds = Dataset.range(8).map(collatz)
#: dict_changed_in_a_branch
def relabel(row):
    row = dict(row)
    if row["x"] > 1:
        row["y"] = row["y"] * 10
    return row
ds = Dataset.from_tensor_slices({"x": [1, 2], "y": [3, 4]}).map(relabel)
#: explicit_control_flow
def branches(x):
    doubled = tf.while_loop(lambda v: v < 20, lambda v: (v * 2 + 1,), [x])[0]
    chosen = tf.switch_case(x, [lambda: 10, lambda: 20], default=lambda: -1)
    return doubled, chosen, tf.case([(x > 1, lambda: "big")], default=lambda: "small")
ds = Dataset.range(3, output_type=tf.int32).map(branches)
#: python_shuffle_and_files
import json, os, random
names = sorted(os.listdir("data/parts/ok"))
random.seed(42)
random.shuffle(names)
with open("data/basic/vocab.txt") as file:
    words = [line.strip() for line in file]
ds = Dataset.from_tensors((names, words, json.loads('{"a": [1, 2]}')["a"], "%5.1f|%-3s|%03d" % (2.25, "x", 7), f"{1234567:,} {0.256:.1%} {'s'!r}"))
#: named_tuples
import collections
Pair = collections.namedtuple("Pair", "left right")
ds = Dataset.range(3).map(lambda x: Pair(x, right=-x)).batch(2).map(lambda pair: pair.left * pair.right)
#: ragged_tokens
def frame(lines):
    ids = tf.strings.length(tf.strings.split(lines))
    start = tf.fill([ids.nrows(), 1], -1)
    return tf.concat([start, ids[:, :2]], axis=1), tf.reduce_sum(ids, axis=1), tf.ragged.boolean_mask(ids, ids > 3), ids[0]
ds = tf.data.TextLineDataset("data/basic/lines-0.txt").batch(3).map(frame)
#: version_one_splitting
old = tf.compat.v1
ds = Dataset.from_tensors(["a,b;;c", "", "d"]).map(lambda s: (old.string_split(s, ",;"), old.string_split(s, ";", skip_empty=False), old.strings.split(s, ";")))
#: version_one_arguments
old = tf.compat.v1
ds = Dataset.from_tensor_slices(old.matching_files("data/basic/lines-?.txt")).map(lambda path: old.reduce_max(
    old.expand_dims(old.decode_raw(bytes=old.read_file(path), out_type=tf.uint8), dim=0), reduction_indices=1, keep_dims=True))
#: shuffled_csv_table
ds = tf.data.experimental.make_csv_dataset("data/accounts.csv", 5, select_columns=["tenure", "spend"], shuffle_seed=3, shuffle_buffer_size=20).take(16)
#: list_files_in_the_working_directory
ds = Dataset.list_files("dat*/basic/lines-0.*", shuffle=False)
#: model_code_is_skipped {"like": "model_code_is_skipped_clean"}
import matplotlib.pyplot as plt
ds = Dataset.range(4).batch(2)
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
for batch in ds.take(1):
    plt.plot(batch.numpy())
history = model.fit(ds, epochs=3)
print(history.history["loss"])
#: model_code_is_skipped_clean
ds = Dataset.range(4).batch(2)
#: unsupported_argument_is_named {"error": ["progressive"]}
ds = Dataset.from_tensors(tf.zeros([2, 2, 3], tf.uint8)).map(lambda image: tf.io.encode_jpeg(image, progressive=True))
#: python_function_is_refused {"error": ["py_function", "case.py:5"]}
ds = Dataset.range(3).map(lambda x: tf.py_function(abs, [x], tf.int64))
#: numpy_searches
import numpy as np
y = np.array([2, 0, 1, 3])
table = np.transpose(np.stack([np.where(y > 1, y, -0.5), np.full(4, 7.0)]))[np.argsort(y)]
ds = Dataset.from_tensor_slices((table, np.clip(y, 0, 1), np.eye(4, dtype="float32")[y].argmax(axis=1), np.unique(["b", "a", "d", "c", "a"]), np.abs(-y).repeat(2)[::2]))
#: string_searches
name = "Träin_set-01.tfrecord"
ds = Dataset.from_tensor_slices([str(name.find("set")), *name.partition("_"), name.count("t") * "x", name.rjust(25, "."), name.removesuffix(".tfrecord"), name[::-1]])
#: windows_of_a_series
import numpy as np
time = np.arange(30, dtype="float32")
series = 10 + 0.1 * time + np.sin(time / 3.0) * 2
ds = Dataset.from_tensor_slices((series - series.mean()) / series.std()).window(5, shift=1, drop_remainder=True)
ds = ds.flat_map(lambda window: window.batch(5)).shuffle(10, seed=3).map(lambda x: (x[:-1], x[-1])).batch(8)
#: segments_and_base64
ds = Dataset.from_tensor_slices((["hello?>", "a"], [[2, -1, 2], [0, 1, 3]])).map(lambda text, ids: (
    tf.io.encode_base64(text), tf.io.decode_base64(tf.io.encode_base64(text, pad=True)), tf.math.unsorted_segment_sum(tf.stack([ids, ids], 1), ids, 4)))

import collections

import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
experimental = tf.data.experimental
rng = np.random.default_rng(5)
signals = Dataset.from_tensor_slices(rng.normal(size=(3, 6, 10)).astype("float32"))
sentences = Dataset.from_tensor_slices(["a bb ccc", "", "dd a", "ccc ccc a bb e"])

#: complex_transforms
def transforms(x):
    z = tf.complex(x, x[::-1])
    spectrum = tf.signal.fft(z)
    shifted = tf.signal.ifft(spectrum * tf.math.conj(spectrum) / (z + 3) - z)
    planes = tf.signal.ifft2d(tf.signal.fft2d(z) * tf.exp(tf.complex(0.0, x)))
    return tf.abs(shifted), tf.math.real(planes), tf.math.angle(z), tf.math.imag(tf.signal.fftshift(spectrum))

ds = signals.map(transforms)

#: real_transforms
ds = signals.map(lambda x: (tf.signal.irfft(tf.signal.rfft(x, [16]), [13]), tf.signal.irfft2d(tf.signal.rfft2d(x, [8, 6])), tf.signal.dct(x)))

#: inverse_stft
ds = signals.map(lambda x: tf.signal.inverse_stft(tf.signal.stft(tf.reshape(x, [-1]), 16, 8, pad_end=True), 16, 8))

#: mfcc
def coefficients(x):
    bank = tf.signal.linear_to_mel_weight_matrix(6, 17, 8000, 50.0, 3900.0)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(tf.abs(tf.signal.stft(tf.reshape(x, [-1]), 32, 7)) @ bank + 1))

ds = signals.map(coefficients)

#: tensor_array_in_an_autograph_loop
def running(x):
    sums = tf.TensorArray(tf.float32, size=6)
    total = tf.zeros(10)
    for i in tf.range(6):
        if x[i, 0] < -1:
            continue
        total += x[i]
        sums = sums.write(i, total)
    return sums.stack(), sums.size()

ds = signals.map(running)

#: tensor_array_read_and_concat
def pieces(n):
    parts = tf.TensorArray(tf.int64, size=0, dynamic_size=True, infer_shape=False, clear_after_read=False)
    for i in tf.range(n):
        parts = parts.write(tf.cast(i, tf.int32), tf.range(i + 1))
    return parts.concat(), parts.read(0)

ds = Dataset.range(1, 5).map(pieces)

#: scan_and_map_fn
ds = signals.map(lambda x: (tf.scan(lambda a, b: 0.5 * a + b, x), tf.map_fn(lambda row: tf.sort(row)[:3], x), tf.foldl(tf.maximum, x)))

#: growing_loop_variable
def digits(n):
    grow = lambda n, found: (n // 10, tf.concat([[n % 10], found], 0))
    return tf.while_loop(lambda n, _: n > 0, grow, [n, tf.zeros([0], tf.int64)], [n.shape, tf.TensorShape([None])], maximum_iterations=3)[1]

ds = Dataset.from_tensor_slices(np.int64([0, 7, 120, 98765])).map(digits)

#: cases
ds = Dataset.range(7).map(lambda x: (tf.switch_case(tf.cast(x, tf.int32) - 1, [lambda: x, lambda: -x, lambda: x * x]), tf.case([(x < 2, lambda: "low")], lambda: "high")))

#: nested_tf_functions
@tf.function
def inner(x, scale):
    return x * scale if tf.reduce_sum(x) > 0 else x

ds = signals.map(tf.function(lambda x: inner(inner(x, 2.0), tf.constant(-3.0))))

#: tables
table = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(["a", "bb"], tf.constant([0, 1], tf.int64)), 3)
mutable = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
mutable.insert(["ccc", "e"], [0.5, 2.0])
ds = sentences.map(tf.strings.split).map(lambda words: (table.lookup(words), mutable.lookup(words), table.size()))

#: ragged_work
def work(batch):
    words = tf.strings.split(batch)
    lengths = tf.strings.length(words)
    marks = tf.fill([words.nrows(), 1], "|")
    framed = tf.concat([marks, words[:, :2], marks], 1)
    return framed, tf.reduce_max(lengths, 1), tf.reduce_mean(tf.cast(lengths, tf.float32) + 1, -1, keepdims=True)[::2], tf.strings.reduce_join(words, 1, separator="-")

ds = sentences.filter(lambda line: line != "").batch(2).map(work)

#: ragged_ranges_and_gathering
ds = Dataset.range(1, 7).batch(3).map(lambda n: (tf.ragged.range(n, 9, 2), tf.gather(tf.ragged.range(n), [2, 0, 0]), tf.ragged.stack([n, n[:1]])))

#: ragged_between_stages
ds = sentences.batch(3).map(tf.strings.split).map(lambda words: tf.strings.unicode_split(words, "UTF-8")).map(lambda letters: (letters, letters.to_tensor("?"))).unbatch().map(lambda rows, dense: (rows, dense[:1]))

#: sparse_work
def work(x):
    sparse = tf.sparse.from_dense(tf.nn.relu(x - 1))
    turned = tf.sparse.transpose(tf.sparse.reshape(sparse, [-1, 4]))
    return turned, tf.sparse.to_dense(tf.sparse.expand_dims(sparse, 0), -1.0)

ds = signals.map(work).batch(2).map(lambda turned, dense: (turned, tf.sparse.to_dense(turned), dense))

#: counting
ds = Dataset.from_tensors([[1, 3, 1], [0, 2, 2]]).map(lambda x: (tf.math.bincount(x, tf.cast(x, tf.float32) / 2, axis=-1), tf.math.bincount(x, minlength=6, binary_output=True), tf.math.unsorted_segment_min(x, [1, 1], 2), tf.math.unsorted_segment_prod(x, [0, 0], 1)))

#: older_hash
ds = sentences.map(lambda line: (tf.strings.to_hash_bucket(line + line, 1000003), tf.strings.to_hash_bucket_strong(line + "12345678", 1000003, [1, 2])))

#: linear_equations
ds = signals.map(lambda x: (tf.linalg.solve(x[:4, :4], x[:4, 4:6]), tf.linalg.inv(tf.reshape(x[:2, :9], [2, 3, 3]))))

#: filters
kernel = rng.normal(size=(3, 2, 2, 2)).astype("float32")
ds = signals.map(lambda x: tf.reshape(x, [1, 6, 5, 2])).map(lambda x: (tf.nn.conv2d(x, kernel, 2, "SAME"), tf.nn.depthwise_conv2d(x, kernel, [1, 1, 1, 1], "VALID")))

#: stateless_draws
ds = Dataset.range(4).map(lambda n: (tf.random.stateless_uniform([3], [n, 1]), tf.random.stateless_normal([2], [n, 2]), tf.random.stateless_uniform([], [n, 3], 0, 99, tf.int32), tf.random.split([n, 4])))

#: order_from_the_global_seed
tf.random.set_seed(9)
tf.random.uniform([2])
ds = Dataset.sample_from_datasets([Dataset.range(9).shuffle(4), Dataset.range(20, 29).shuffle(9)])

#: order_after_the_seed_changes
tf.random.set_seed(1)
first = Dataset.range(9).shuffle(9, seed=3)
tf.random.set_seed(2)
ds = Dataset.zip((first, Dataset.range(9).shuffle(9, seed=3)))

#: variable_that_is_only_read
scale = tf.Variable([2.0, 3.0])
ds = Dataset.range(2).map(lambda i: scale * tf.gather(scale, i))

#: array_that_changes_after_the_call
values, offset = np.arange(40), np.zeros(40, np.int64)
ds = Dataset.from_tensor_slices(values).map(lambda x: x + tf.gather(offset, x))
values[:] = 0
offset += 5

#: modules_in_own_text
import math
import os
import os.path as paths

ds = sentences.map(lambda text: text + os.sep + paths.extsep).map(lambda text: (text + os.sep, math.pi))

#: loop_variable_in_lambdas
ds = Dataset.range(3)
for step in (1, 10, 100):
    ds = ds.map(lambda x: x + step)

#: two_lambdas_on_one_line
ds = Dataset.range(4).map(lambda x: x + 2).map(lambda x: x * 2).map(lambda x: x - 2).filter(lambda x: x > 2)

#: methods_and_config_objects
class Loader:
    def __init__(self, config):
        self.config, self.unused = config, open(__file__)

    def scaled(self, x):
        return x * self.config.scale

    def prepare(self, x):
        """Keeps
           its margin."""
        return self.scaled(x) + len("""a
        b""")

ds = Dataset.range(3).map(Loader(collections.namedtuple("Config", "scale")(7)).prepare)

#: named_tuples_and_dicts
Pair = collections.namedtuple("Pair", "left right")
ds = Dataset.range(3).map(lambda x: {"z": Pair(x, {"b": x + 1, "a": x + 2}), "k": (x,)}).map(lambda row: (row["z"].right, Pair(row["k"][0], row["z"].left)))

#: strings_that_numpy_would_cut
ds = Dataset.from_tensor_slices([b"a\0", b"\0\0", b"\xff\n\"\\", b""]).map(lambda text: text + b"\xfe\0'\"")

#: windows_of_dicts
rows = Dataset.range(9).map(lambda x: {"id": x, "parts": (x * 2, tf.fill([x % 3], x))})
ds = rows.group_by_window(lambda row: row["id"] % 2, lambda _, window: window.padded_batch(2), 2)

#: inner_pipelines
def inner(n):
    both = Dataset.zip((Dataset.range(n).map(lambda x: (x, -x)), Dataset.range(5, 50).shuffle(4, seed=n)))
    return both.filter(lambda pair, _: pair[0] != 1).map(lambda pair, other: {"pair": pair, "other": other}).batch(2).repeat(2)

ds = Dataset.range(2, 5).interleave(inner, cycle_length=2, num_parallel_calls=2)

#: older_transformations
ds = Dataset.range(3).apply(experimental.parallel_interleave(lambda n: Dataset.range(n, 6), 2))
ds = ds.apply(experimental.shuffle_and_repeat(5, 2, seed=4)).apply(experimental.map_and_batch(lambda x: x * 3, 4))
ds = ds.apply(experimental.assert_cardinality(8)).apply(experimental.ignore_errors())

#: version_1_classes
ds = tf.compat.v1.data.Dataset.from_tensor_slices([3, 1, 2]).map(lambda x: x + 1).filter(lambda x: x > 2).batch(2)

#: options_between_a_shuffle_and_a_repeat
options = tf.data.Options()
options.threading.private_threadpool_size = 2
ds = Dataset.range(5).shuffle(5, seed=1).with_options(options).repeat(2).repeat(2)

#: ragged_and_sparse_sources
ds = Dataset.from_tensor_slices((tf.ragged.constant([[[1], []], [[2, 3]]]), tf.sparse.from_dense([[0, 4], [5, 0]])))

#: batched_features
with tf.io.TFRecordWriter("features.tfrecord") as out:
    for i in range(5):
        example = tf.train.Example()
        example.features.feature["n"].int64_list.value.append(i)
        example.features.feature["tags"].bytes_list.value.extend([b"t"] * i)
        out.write(example.SerializeToString())
features = {"n": tf.io.FixedLenFeature([], tf.int64), "tags": tf.io.VarLenFeature(tf.string), "w": tf.io.FixedLenFeature([2], tf.float32, [1, 2])}
ds = experimental.make_batched_features_dataset("features.tfrecord", 2, features, label_key="n", num_epochs=1, shuffle_seed=2)

"""What calibrate.py times. Each piece of source runs in both engines, after PREAMBLE."""

import random
from pathlib import Path

PREAMBLE = """
import tensorflow as tf
D = tf.data.Dataset
R = D.range(10**12)
DOT, PICTURE = [tf.io.decode_png(tf.io.read_file(f"{name}.png"), channels=3) for name in ["dot", "picture"]]
DOT_F, PICTURE_F = tf.cast(DOT, tf.float32), tf.cast(PICTURE, tf.float32)
DOT_JPEG, JPEG, DOT_PNG, PNG = [tf.io.read_file(name) for name in ["dot.jpg", "picture.jpg", "dot.png", "picture.png"]]
FEW, MANY = tf.ones([4]), tf.reshape(PICTURE_F, [-1])
IDS = tf.range(20000) % 16
WORD, WORDS = tf.constant("Mill"), tf.strings.as_string(tf.range(5000) * 7919)
LINE, LINES = tf.constant("A b"), tf.fill([500], "The quick brown Fox jumps over the lazy dog, twice")
ROW, ROWS = tf.constant("1,2.5,a"), tf.fill([3000], "1234,0.5678,millrace")
RECORD, WIDE_RECORD = tf.io.read_file("record"), tf.io.read_file("wide_record")
RECORDS = tf.fill([1000], RECORD)
FEATURES = {"n": tf.io.FixedLenFeature([], tf.int64), "x": tf.io.FixedLenFeature([], tf.float32),
            "s": tf.io.FixedLenFeature([], tf.string)}
TABLE = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(WORDS, tf.range(5000)), -1)
"""

GATHERED = 200
GATHERING = {"batch", "padded_batch", "ragged_batch"}
SMALL, BIG = "D.from_tensors(FEW).repeat()", "D.from_tensors(MANY[:20000]).repeat()"
UNSIZED = "D.from_tensors(FEW).concatenate(D.from_tensors(FEW[:2]).take(0)).cache().repeat()"

# The ops that share a cost; a pipeline around {}; what goes there for tiny elements, and for large ones.
# The first row stands for all ops that no row names.
STAGES = [
    ("take", "{}.take(10**11)", "R"),
    ("shuffle", "{}.shuffle(1000)", "R"),
    ("interleave flat_map", "D.range(4).interleave(lambda _: {}, 4)", "R"),
    ("from_tensor_slices", "D.from_tensor_slices({}).repeat()", "IDS"),
    ("unbatch rebatch", "D.from_tensors({}).repeat().unbatch()", "IDS"),
    ("cache", "D.range({}).cache().repeat()", "100"),
    ("window", "D.zip((R, {}.window(4, 1))).map(lambda index, window: index)", "R"),
    ("batch", f"{{}}.batch({GATHERED}, name='timed')", SMALL, BIG),
    ("padded_batch", f"{{}}.padded_batch({GATHERED}, name='timed')", SMALL, BIG),
    ("ragged_batch sparse_batch", f"{{}}.ragged_batch({GATHERED}, name='timed')", UNSIZED),
    ("tfrecord", "tf.data.TFRecordDataset('{}.tfrecord', name='timed').repeat()", "tiny", "large"),
    ("compressed", "tf.data.TFRecordDataset('{}.gz', 'GZIP', name='timed').repeat()", "tiny", "large"),
    ("text_lines fixed_length_records", "tf.data.TextLineDataset('{}.txt', name='timed').repeat()", "tiny", "large"),
    ("csv", "tf.data.experimental.CsvDataset({}).repeat()", "'tiny.txt', ['']"),
]

# The functions that share a cost; an expression of x; a tiny x and a large one. The first row stands for all functions
# that no row names, and "broadcast" for those of them that take a constant with several values.
FUNCTIONS = [
    ("tf.multiply", "x * 0.5", "FEW", "MANY"),
    ("broadcast", "x - [1.0, 2.0, 3.0]", "DOT_F", "PICTURE_F"),
    ("tf.cast", "tf.cast(x, tf.float32)", "DOT", "PICTURE"),
    ("tf.exp tf.math.log tf.math.log1p tf.tanh tf.sigmoid tf.sin tf.cos tf.pow", "tf.math.log1p(x)", "FEW", "MANY"),
    ("tf.reduce_sum tf.reduce_mean tf.reduce_max tf.reduce_min", "tf.reduce_mean(x, 0)", "DOT_F", "PICTURE_F"),
    ("tf.stack tf.concat", "tf.stack([x, x, x, x], -1)", "FEW", "IDS"),
    ("Tensor.__getitem__ tf.slice tf.image.crop_to_bounding_box", "x[1:, 1:]", "DOT", "PICTURE"),
    ("tf.pad tf.image.pad_to_bounding_box", "tf.pad(x, [[2, 2], [2, 2], [0, 0]])", "DOT", "PICTURE"),
    ("tf.one_hot", "tf.one_hot(x, 16)", "1", "IDS"),
    ("tf.gather", "tf.gather(MANY[:16], x)", "1", "IDS"),
    ("tf.sort tf.argsort tf.math.top_k", "tf.sort(x)", "FEW", "MANY[:5000]"),
    ("tf.matmul tf.tensordot", "tf.matmul(x, x)", "DOT_F[:, :, 0]", "PICTURE_F[:128, :128, 0]"),
    ("tf.signal.stft tf.signal.rfft", "tf.signal.stft(x, 256, 128)", "MANY[:256]", "MANY[:16000]"),
    ("tf.random.uniform tf.random.normal", "tf.random.uniform(tf.shape(x))", "FEW", "MANY"),
    (
        "tf.io.parse_example tf.io.parse_single_example tf.io.parse_single_sequence_example",
        "tf.io.parse_example(x, FEATURES)['n']",
        "RECORD",
        "RECORDS",
    ),
    ("tf.io.decode_csv", "tf.io.decode_csv(x, [0, 0.0, ''])[0]", "ROW", "ROWS"),
    ("tf.io.read_file", "tf.io.read_file(x)", "'dot.png'", "'picture.png'"),
    ("tf.strings.lower tf.strings.upper tf.strings.strip tf.strings.substr", "tf.strings.lower(x)", "LINE", "LINES"),
    ("tf.strings.split tf.strings.bytes_split tf.strings.unicode_split", "tf.strings.split(x)", "LINE", "LINES"),
    (
        "tf.strings.regex_replace tf.strings.regex_full_match",
        "tf.strings.regex_replace(x, '[^a-z ]', '')",
        "LINE",
        "LINES",
    ),
    ("tf.strings.to_hash_bucket_fast", "tf.strings.to_hash_bucket_fast(x, 1000)", "WORD", "WORDS"),
    ("tf.strings.to_number tf.strings.as_string", "tf.strings.to_number(x)", "'1'", "WORDS"),
    ("tf.strings.join tf.strings.reduce_join tf.strings.ngrams", "tf.strings.join([x, x])", "WORD", "WORDS"),
    ("LookupTable.lookup", "TABLE.lookup(x)", "WORD", "WORDS"),
    (
        "RaggedTensor.to_tensor tf.sparse.to_dense",
        "x.to_tensor()",
        "tf.ragged.constant([[1], [2, 3]])",
        "tf.RaggedTensor.from_row_lengths(IDS, tf.tile([4, 16], [1000]))",
    ),
    (
        "tf.io.decode_jpeg tf.io.decode_and_crop_jpeg tf.io.decode_image tf.io.encode_jpeg",
        "tf.io.decode_jpeg(x, channels=3)",
        "DOT_JPEG",
        "JPEG",
    ),
    ("tf.io.decode_png", "tf.io.decode_png(x, channels=3)", "DOT_PNG", "PNG"),
    (
        "tf.image.resize tf.image.resize_with_pad tf.image.crop_and_resize",
        "tf.image.resize(x, [x.shape[0] * 2 // 3, x.shape[1] * 2 // 3])",
        "DOT",
        "PICTURE",
    ),
    ("tf.image.flip_left_right tf.image.flip_up_down tf.reverse", "tf.image.flip_left_right(x)", "DOT_F", "PICTURE_F"),
    (
        "tf.image.random_flip_left_right tf.image.random_flip_up_down tf.cond",
        "tf.image.random_flip_left_right(x)",
        "DOT_F",
        "PICTURE_F",
    ),
    (
        "tf.image.random_crop tf.image.central_crop tf.image.resize_with_crop_or_pad",
        "tf.image.random_crop(x, [x.shape[0] - 1, x.shape[1] - 1, 3])",
        "DOT_F",
        "PICTURE_F",
    ),
    ("tf.image.convert_image_dtype", "tf.image.convert_image_dtype(x, tf.float32)", "DOT", "PICTURE"),
    ("tf.image.random_brightness", "tf.image.random_brightness(x, 0.1)", "DOT_F", "PICTURE_F"),
    ("tf.image.random_contrast tf.image.adjust_contrast", "tf.image.random_contrast(x, 0.5, 2)", "DOT_F", "PICTURE_F"),
    (
        "tf.image.random_saturation tf.image.adjust_saturation tf.image.random_hue tf.image.adjust_hue",
        "tf.image.random_saturation(x, 0.5, 2)",
        "DOT_F",
        "PICTURE_F",
    ),
    ("tf.image.per_image_standardization", "tf.image.per_image_standardization(x)", "DOT_F", "PICTURE_F"),
]


def write_data(tf, photograph):
    """Writes the files that the sources above name into the working directory."""
    picture = tf.image.resize(tf.io.decode_png(photograph.read_bytes(), 3), [300, 400])
    picture = tf.saturate_cast(picture + tf.random.stateless_normal(picture.shape, [1, 2], stddev=6), tf.uint8)
    for name, image in [("dot", picture[:4, :4]), ("picture", picture)]:
        tf.io.write_file(f"{name}.png", tf.io.encode_png(image))
        tf.io.write_file(f"{name}.jpg", tf.io.encode_jpeg(image, quality=90))

    record, wide = tf.train.Example(), tf.train.Example()
    record.features.feature["n"].int64_list.value.append(1234)
    record.features.feature["x"].float_list.value.append(0.5)
    record.features.feature["s"].bytes_list.value.append(b"millrace")
    for k in range(33):
        wide.features.feature[f"f{k}"].int64_list.value.append(k)
    Path("record").write_bytes(record.SerializeToString())
    Path("wide_record").write_bytes(wide.SerializeToString())

    letters = random.Random(1)
    for name, length, count in [("tiny", 8, 20000), ("large", 8000, 400)]:
        rows = ["".join(letters.choices("abcdefghijklmnop", k=length)) for _ in range(count)]
        Path(f"{name}.txt").write_text("\n".join(rows))
        for suffix, compression in [("tfrecord", ""), ("gz", "GZIP")]:
            with tf.io.TFRecordWriter(f"{name}.{suffix}", compression) as writer:
                for row in rows:
                    writer.write(row)

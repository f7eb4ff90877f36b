"""Per-element functions that between them call every function with a rule for batches, and seeded inputs for them."""

import math
import random
import struct
from dataclasses import dataclass

ROWS = 11
WORDS = ["mill", "Race", "weir", "sluice", "día", "x", "Wheel"]


@dataclass
class Case:
    name: str
    # Expressions of one element; see `columns` for the names that they may use.
    results: list[str]
    statements: str = ""
    tail: str = ".batch(4)"
    # TensorFlow cannot be told the number of rows of a ragged or sparse result, so that stays before a full batch.
    is_dense: bool = True


def field(number, payload):
    size = bytearray()
    length = len(payload)
    while length >= 128:
        size.append(length & 127 | 128)
        length >>= 7
    return bytes([number << 3 | 2, *size, length]) + payload


def example(rng):
    def integers(count):
        return field(3, field(1, bytes(rng.randrange(100) for _ in range(count))))

    features = {
        "id": integers(1),
        "tags": integers(rng.randrange(4)),
        "pair": field(2, field(1, struct.pack("<2f", rng.random(), rng.random()))),
        "raw": field(1, field(1, rng.randbytes(12))),
    }
    return field(1, b"".join(field(1, field(1, key.encode()) + field(2, value)) for key, value in features.items()))


def columns(seed, gaps=False):
    """Each is Python for ROWS elements. With `gaps`, a few of the floats are NaN."""
    rng = random.Random(seed)

    def nested(shape, draw):
        return [nested(shape[1:], draw) for _ in range(shape[0])] if shape else draw()

    def floats(*shape):
        return nested(
            (ROWS, *shape), lambda: math.nan if gaps and rng.random() < 0.04 else round(rng.uniform(0.05, 0.95), 3)
        )

    def integers(*shape):
        return nested((ROWS, *shape), lambda: rng.randrange(1, 5))

    def words(least, most):
        return " ".join(rng.choices(WORDS, k=rng.randint(least, most)))

    return {
        "a": floats(),
        "v": floats(4),
        "m": floats(4, 3),
        "n": integers(),
        "k": integers(4),
        "wave": floats(32),
        "image": floats(6, 8, 3),
        "line": [words(2, 5) for _ in range(ROWS)],
        "gappy": [words(0, 4) for _ in range(ROWS)],
        "row": [f"{rng.randrange(99)},{rng.random():.3f},{rng.choice(WORDS)}" for _ in range(ROWS)],
        "record": [example(rng) for _ in range(ROWS)],
    }


DEFINITIONS = """from math import nan
import tensorflow as tf
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["mill", "weir", "x"], [1, 2, 3]), 0)
WEIGHTS = tf.constant([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
FIXED = {
    "id": tf.io.FixedLenFeature([], tf.int64),
    "pair": tf.io.FixedLenFeature([2], tf.float32),
    "raw": tf.io.FixedLenFeature([], tf.string),
}
"""


def script(case, seed, full_batches=False, gaps=False):
    text = " ".join([case.statements, *case.results])
    names = "".join(c if c.isalnum() or c == "_" else " " for c in text).split()
    used = {name: values for name, values in columns(seed, gaps).items() if name in names}
    body = "".join(f"    {line}\n" for line in case.statements.splitlines())
    body += "    return (\n" + "".join(f"        {result},\n" for result in case.results) + "    )\n"
    data = "".join(f"{values!r}, " for values in used.values())
    source = f"tf.data.Dataset.from_tensor_slices(({data}))"
    tail = (
        case.tail.replace("batch(4)", "batch(4, drop_remainder=True)") if full_batches and case.is_dense else case.tail
    )
    return f"{DEFINITIONS}def work({', '.join(used)}):\n{body}ds = {source}.map(work){tail}\n"


def each(pattern, names):
    return [pattern.format(name) for name in names.split()]


UNARY = """exp sqrt sin cos tan asin acos atan tanh sigmoid floor round abs negative square sign zeros_like ones_like
    math.expm1 math.log math.log1p math.rsqrt math.reciprocal math.erf math.softplus math.ceil math.rint math.is_nan
    math.is_inf math.is_finite nn.relu identity convert_to_tensor compat.v1.to_float
    compat.v1.to_double compat.v1.to_int32 compat.v1.to_int64"""
BINARY = """add subtract multiply divide minimum maximum equal not_equal less less_equal greater greater_equal atan2 pow
    math.divide_no_nan math.squared_difference math.floordiv math.floormod compat.v1.div"""
BITWISE = "bitwise_and bitwise_or bitwise_xor left_shift right_shift"
LOGICAL = "logical_and logical_or math.logical_xor"
REDUCTIONS = "reduce_sum reduce_mean reduce_prod reduce_min reduce_max math.reduce_variance math.reduce_std"
SIZES = "words = tf.strings.split(gappy)\ni = tf.strings.length(words)\nf = tf.cast(i, tf.float32) / 8\n"
PADDED = ".padded_batch(4)"

CASES = [
    Case("unary", each("tf.{}(v)", UNARY) + ["tf.saturate_cast(v * 900, tf.uint8)", "tf.bitwise.invert(k)"]),
    Case(
        "unary_ragged",
        each("tf.{}(f)", UNARY) + ["tf.saturate_cast(f * 900, tf.uint8)", "tf.bitwise.invert(i)", "~(i > 2)"],
        SIZES,
        PADDED,
    ),
    Case(
        "binary", each("tf.{}(m, a)", BINARY) + ["v[:3] * m", "m - [1.0, 2.0, 3.0]", "a * WEIGHTS", "v - [a, 1, a, 2]"]
    ),
    Case("binary_ragged", each("tf.{}(f, 0.5)", BINARY) + ["f * f", "a - f", "1 - f", "words + '!'"], SIZES, PADDED),
    Case(
        "bits",
        each("tf.bitwise.{}(k, n)", BITWISE) + each("tf.{}(k > 2, n > 2)", LOGICAL) + ["tf.logical_not(k > n)"],
    ),
    Case(
        "bits_ragged",
        each("tf.bitwise.{}(i, 2)", BITWISE) + each("tf.{}(i > 3, True)", LOGICAL) + ["tf.logical_not(i > 3)"],
        SIZES,
        PADDED,
    ),
    Case(
        "choices",
        [
            "tf.where(a > 0.5, m, 0.0)",
            "tf.clip_by_value(m, a / 2, 0.8)",
            "tf.add_n([v, v * v])",
            "1 if a > 0.5 else 0",
            "tf.cond(n > 2, lambda: v * 2, lambda: v - a)",
            "y",
            "7",
        ],
        "y = v\nif n > 1 and a < 0.7:\n    y = tf.abs(y - 1)",
    ),
    Case("choices_ragged", ["tf.where(i > 3, i, 0)", "tf.clip_by_value(f, 0.2, 0.5)"], SIZES, PADDED),
    Case(
        "reductions",
        each("tf.{}(m)", REDUCTIONS)
        + each("tf.{}(m, axis=0, keepdims=True)", REDUCTIONS)
        + each("tf.{}(m > 0.3, -1)", "reduce_all reduce_any math.count_nonzero")
        + ["tf.reduce_sum(a)", "tf.norm(v)", "tf.norm(m, axis=0)", "tf.nn.moments(m, [0])[1]"],
    ),
    Case(
        "reductions_ragged",
        each("tf.{}(i)", "reduce_sum reduce_prod reduce_min reduce_max size shape")
        + ["tf.reduce_any(i > 4)", "tf.reduce_all(i > 1)", "tf.reduce_mean(tf.concat([f, [1.0]], 0))"]
        + ["tf.strings.reduce_join(words, separator='-')"],
        SIZES,
    ),
    Case(
        "axes",
        each("tf.{}(m)", "argmax argmin cumsum math.cumprod nn.softmax sort argsort math.l2_normalize")
        + each("tf.{}(m, axis=1)", "argmax cumsum expand_dims")
        + ["tf.reverse(m, [0])", "tf.roll(m, 1, 0)", "tf.split(m, 2)[1]", "tf.unstack(m)[2]", "tf.math.top_k(v, 2)[0]"],
    ),
    Case(
        "shapes",
        [
            "tf.reshape(m, [2, -1])",
            "tf.squeeze(m[:1])",
            "tf.squeeze(m[:, :1], axis=1)",
            "tf.transpose(m)",
            "tf.transpose(image, [2, 0, 1])",
            "tf.ensure_shape(v, [4])",
            "tf.tile(m, [2, 1])",
            "tf.repeat(v, 2)",
            "tf.slice(m, [1, 0], [2, -1])",
            "tf.pad(m, [[1, 0], [0, 2]], constant_values=9.0)",
            "tf.concat([v, [1.0], [a]], 0)",
            "tf.stack([a, 2.0, a * a])",
            "tf.stack([v, v], axis=-1)",
            "m[1]",
            "m[::-1, 2]",
            "m[..., None]",
            "v[None]",
            "tf.reshape(m, [m.shape[1], len(m)])",
        ],
    ),
    Case(
        "more_shapes",
        [
            "tf.broadcast_to(v, [2, 4])",
            "tf.strided_slice(m, [1, 0], [4, 3], [2, 1])",
            "tf.compat.v1.placeholder_with_default(v, [None])",
            "tf.gather_nd(tf.constant([[1, 2], [3, 4]]), tf.reshape(k % 2, [2, 2]))",
            "tf.math.bincount(k, minlength=6, maxlength=6)",
            "tf.strings.unicode_encode(k + 96, 'UTF-8')",
        ],
    ),
    Case(
        "complex_and_linear",
        each("tf.math.real(tf.signal.{}(z))", "fft ifft fft2d ifft2d")
        + ["tf.math.angle(tf.math.conj(z))", "tf.signal.irfft(z)", "tf.signal.irfft2d(tf.signal.rfft2d(m))"]
        + ["tf.linalg.inv(square)", "tf.linalg.solve(square, m[1:])"],
        # TensorFlow refuses to invert some matrices that hold NaN.
        "z = tf.complex(m, a)\nsquare = tf.where(tf.math.is_nan(m[:3]), 0.0, m[:3]) + 99 * tf.eye(3)",
    ),
    Case(
        "grams",
        ["tf.strings.to_hash_bucket(grams, 99)", "tf.strings.to_hash_bucket_strong(grams, 99, [1, 2])"],
        "grams = tf.strings.ngrams(tf.strings.split(gappy), 2)",
        PADDED,
    ),
    Case(
        "lookups",
        [
            "tf.one_hot(k, 5)",
            "tf.one_hot(k, 5, axis=0)",
            "tf.gather(WEIGHTS, k % 3)",
            "tf.gather(m, [2, 0], axis=1)",
            "tf.gather(m, k - 1)",
            "tf.nn.embedding_lookup(WEIGHTS, n % 3)",
            "WEIGHTS[n - 3]",
            "tf.searchsorted([0.2, 0.5, 0.7], v)",
            "tf.sequence_mask(n, 5)",
            "tf.matmul(m, WEIGHTS)",
            "tf.tensordot(m, WEIGHTS, 1)",
            "tf.linalg.matrix_transpose(m)",
            "tf.bitcast(k, tf.uint8)",
        ],
    ),
    Case(
        "strings",
        each("tf.strings.{}(line)", "lower upper strip length")
        + [
            "tf.io.decode_base64(tf.io.encode_base64(line))",
            "tf.strings.substr(line, 1, 2)",
            "tf.strings.substr(row, n, 1)",
            "tf.strings.join([line, '_0_', row], ', ')",
            "tf.strings.regex_replace(line, '[aeiou]', '')",
            "tf.strings.regex_full_match(line, 'm.*')",
            "tf.strings.as_string(k)",
            "tf.strings.to_hash_bucket_fast(line, 100)",
            "tf.strings.to_number(tf.strings.split(row, ',')[1])",
            "tf.strings.split(line)[-1]",
            "tf.strings.split(line)[-2]",
            "tf.reshape(tf.strings.split(row, ','), [3])",
            "table.lookup(tf.strings.split(line)[0])",
            "tf.io.decode_csv(row, [0, 0.0, ''])[1]",
        ],
    ),
    Case(
        "strings_ragged",
        each("tf.strings.{}(words)", "lower upper strip")
        + [
            "tf.io.decode_base64(tf.io.encode_base64(words))",
            "tf.strings.substr(words, 0, 1)",
            "tf.strings.regex_replace(words, 'i', 'I')",
            "tf.strings.regex_full_match(words, 'm.*')",
            "tf.strings.to_number(tf.strings.as_string(i))",
            "tf.strings.to_hash_bucket_fast(words, 100)",
            "table[words]",
            "tf.strings.bytes_split(gappy)[:3]",
            "tf.strings.unicode_split(gappy, 'UTF-8')",
            "tf.strings.unicode_decode(gappy, 'UTF-8')",
            "tf.one_hot(i, 7)",
            "tf.gather(WEIGHTS, i % 3)",
            "tf.boolean_mask(words, i > 1)",
            "tf.concat([[8], i[1:], [n]], 0)",
            "tf.pad(i, [[1, 2]], constant_values=5)",
            "tf.fill([n], 3)",
            "tf.ones([n])",
            "n",
        ],
        SIZES,
        PADDED,
    ),
    Case(
        "padding_by_hand",
        ["tf.pad(i, [[0, 3 - tf.shape(i)[0]]])", "tf.concat([i, tf.zeros([3 - tf.size(i)], tf.int32)], 0)", "fixed"],
        SIZES + "i = i[:3]\nfixed = tf.concat([i, [0, 0, 0]], 0)[:3]\nfixed.set_shape([3])",
        ".batch(4, drop_remainder=True)",
    ),
    Case("padding_to_shapes", ["i", "words", "v"], SIZES, ".padded_batch(4, ([6], [None], [5]), (-1, '?', 2.0))"),
    Case("ragged_batch", ["i + 1", "a * 2"], SIZES, ".ragged_batch(4)", is_dense=False),
    Case(
        "examples",
        [
            "parsed['id']",
            "parsed['pair']",
            "tf.reshape(tf.io.decode_raw(parsed['raw'], tf.uint8), [3, 4])",
            "tf.io.parse_example(record, {'tags': tf.io.VarLenFeature(tf.int64)})['tags']",
        ],
        "parsed = tf.io.parse_single_example(record, FIXED)",
        ".shuffle(5, seed=3).repeat(2).batch(4)",
        is_dense=False,
    ),
    Case(
        "examples_ragged",
        [
            "tf.sparse.to_dense(sparse)",
            "sparse.values + 1",
            "tags(tf.io.RaggedFeature(tf.int64))",
            "tags(tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)) + 1",
        ],
        "tags = lambda feature: tf.io.parse_single_example(record, {'tags': feature})['tags']\n"
        "sparse = tags(tf.io.VarLenFeature(tf.int64))",
        PADDED,
    ),
    Case(
        "images",
        each(
            "tf.image.{}(image)",
            "flip_left_right flip_up_down rot90 transpose per_image_standardization rgb_to_grayscale rgb_to_yuv "
            "rgb_to_hsv hsv_to_rgb",
        )
        + each("tf.image.{}(image, 0.5)", "adjust_brightness adjust_contrast adjust_saturation adjust_hue adjust_gamma")
        + each("tf.image.{}(image, 4, 10)", "resize_with_pad resize_with_crop_or_pad")
        + [
            "tf.image.resize(image, [3, 5])",
            "([3, 2, 1] - tf.image.resize(image, [2, 16])) / tf.constant([0.5, 2.0, 4.0])",
            "tf.compat.v1.image.resize(image, [3, 5])",
            "tf.image.central_crop(image, 0.5)",
            "tf.image.crop_to_bounding_box(image, 1, 2, 3, 4)",
            "tf.image.pad_to_bounding_box(image, 1, 0, 8, 8)",
            "tf.image.convert_image_dtype(image, tf.uint8)",
            "tf.image.grayscale_to_rgb(image[..., :1])",
        ],
    ),
    Case(
        "signals",
        [
            "tf.signal.frame(wave, 8, 4)",
            "tf.math.real(tf.signal.rfft(wave))",
            "tf.math.imag(tf.signal.rfft(wave))",
            "tf.abs(tf.signal.stft(wave, 16, 8))",
            "tf.signal.mfccs_from_log_mel_spectrograms(m)",
        ],
    ),
    Case(
        "checks",
        ["tf.debugging.check_numerics(v, 'v')"],
        "tf.debugging.assert_equal(n, n)\ntf.debugging.assert_less(v, 2.0)\ntf.debugging.assert_less_equal(v, a + 1)\n"
        "tf.debugging.assert_greater(n, 0)\ntf.debugging.assert_greater_equal(n, 1)\n"
        "tf.debugging.assert_positive(v)\ntf.debugging.assert_non_negative(v)\ntf.Assert(n > 0, [n])",
    ),
]

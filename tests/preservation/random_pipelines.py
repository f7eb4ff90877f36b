"""Seeded random cases for the judge: pipelines with draws, branches, zips, windows and splits.

Each example carries the numbers of the rows that it came from, and an image and a mask that must stay alike whatever
is drawn.
"""

import random

COMMANDS = [
    "tune --all",
    "tune --all",
    "tune --all --allow order --ram-budget 3000",
    "tune --all --allow values",
    "fix",
]
NUMBERS = "tf.strings.to_number(line, tf.int64)"
SOURCES = [
    "D.range(240)",
    "D.from_tensor_slices(tf.range(1500, dtype=tf.int64))",
    "D.from_tensor_slices(tf.range(240, dtype=tf.int64)).batch(8).flat_map(D.from_tensor_slices)",
    f"tf.data.TextLineDataset(FILES).map(lambda line: {NUMBERS})",
    f"D.from_tensor_slices(FILES).interleave(tf.data.TextLineDataset).map(lambda line: {NUMBERS})",
    f"D.from_tensor_slices(FILES).flat_map(tf.data.TextLineDataset).map(lambda line: {NUMBERS})",
]
STEPS = [
    ".shuffle(12, seed=3)",
    ".shuffle(400, seed=5)",
    ".shuffle(400, seed=7, reshuffle_each_iteration=False)",
    ".repeat(2)",
    ".cache()",
    ".prefetch(2)",
    ".shard(2, 1)",
    ".skip(9)",
    ".take(150)",
    ".filter(lambda i: i % 7 != 2)",
    ".map(lambda i: i * 3 + 1)",
    ".map(guarded)",
]
SEQUENCES = [
    ".window(3, drop_remainder=True).flat_map(lambda w: w.batch(3, drop_remainder=True))",
    ".batch(4, drop_remainder=True).map(lambda s: s[1:] - s[:-1])",
    ".enumerate().map(lambda n, i: tf.stack([n, i]))",
]
# The statements of a function of `image` and `mask`, and whether a seed decides its draws.
DRAWS = [
    ("pass", True),
    ("noise = tf.random.uniform([])\nimage, mask = image + noise, mask + noise", False),
    ("noise = tf.random.normal([], mean=[[[0.0]], [[1.0]]])\nimage, mask = image + noise, mask + noise", False),
    ("if tf.random.uniform([]) < 0.5:\n    image, mask = image[::-1], mask[::-1]", False),
    (
        "if tf.random.uniform([]) < 0.7:\n    k = tf.random.uniform([]) + 1\n    image, mask = image * k, mask * k",
        False,
    ),
    (
        "x = tf.image.random_flip_left_right(tf.concat([image, mask], -1))\nimage, mask = x[..., :1], x[..., 1:]",
        False,
    ),
    ("image = tf.image.random_flip_up_down(image, seed=2)\nmask = tf.image.random_flip_up_down(mask, seed=2)", True),
]
CASE = """# Random case {seed}.
# millrace: {command}
import numpy as np
import tensorflow as tf

D = tf.data.Dataset
FILES = ["data/part-0.txt", "data/part-1.txt", "data/part-2.txt", "data/part-3.txt"]


def picture(rows):
    return tf.reshape(tf.range(4.0), [2, 2, 1]) + tf.cast(tf.reduce_sum(rows) % 9, tf.float32)


def guarded(i):
    return i + (1000 // (i % 5) if i % 5 > 0 else i)


def augment(rows, image, mask):
{draws}
    return rows, image / 2, mask / 2


{pipeline}


def probe(epochs):
    flat = [[example for batch in epoch for example in {examples}] for epoch in epochs]
    examples = [[(rows.tolist(), {image}) for rows, image, _ in epoch] for epoch in flat]
    apart = sum(not np.allclose(image, mask) for epoch in flat for _, image, mask in epoch)
    return apart, [hash(str({order}(epoch))) for epoch in examples]
"""


def random_case(seed):
    rng = random.Random(seed)
    command = COMMANDS[seed % len(COMMANDS)]
    is_exact = command == "tune --all"
    rows = rng.choice(SOURCES) + "".join(rng.sample(STEPS, rng.randint(1, 4)))
    lines = []
    if rng.random() < 0.3:
        frozen = ".shuffle(500, seed=1, reshuffle_each_iteration=False)"
        lines += [f"everything = {rng.choice(SOURCES)}{frozen}", "validation = everything.take(40)"]
        rows = "everything.skip(40)" + "".join(rng.sample(STEPS, 2))
    if rng.random() < 0.3:
        rows += rng.choice(SEQUENCES)
    if rng.random() < 0.4:
        tail = rng.choice(["", ".repeat(2)"])
        lines.append(f"images = {rows}.map(lambda rows: (rows, picture(rows))){tail}")
        lines.append(f"masks = {rows}.map(picture){tail}")
        lines.append("ds = D.zip((images, masks)).map(lambda first, mask: (*first, mask))")
    else:
        lines.append(f"ds = {rows}.map(lambda rows: (rows, picture(rows), picture(rows)))")
    draws, is_seeded = rng.choice(DRAWS)
    batch = rng.choice(["", ".batch(8)", ".batch(8)", ".batch(5, drop_remainder=True)" if is_exact else ".batch(5)"])
    later = rng.choice(["", "", ".cache()", ".shuffle(6, seed=9)", ".repeat(2)", ".take(11)"])
    lines.append(f"ds = ds.map(augment){batch}{later}")
    return CASE.format(
        seed=seed,
        command=command,
        draws="\n".join("    " + line for line in draws.splitlines()),
        pipeline="\n".join(lines),
        examples="zip(*batch)" if batch else "[batch]",
        image="image.round(3).tolist()" if is_seeded and is_exact else "0",
        order="list" if is_exact else "sorted",
    )

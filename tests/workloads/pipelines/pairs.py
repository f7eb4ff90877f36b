import tensorflow as tf

START, END, LONGEST = 1, 2, 16


def encode(lines):
    """Returns the padded ids of the words and how many each line has."""
    lines = tf.strings.regex_replace(tf.strings.lower(lines), "[^a-z0-9]+", " ")
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(lines), 16000) + 3
    return ids.to_tensor()[:, :LONGEST], tf.minimum(ids.row_lengths(), LONGEST)


def add_start(ids):
    return tf.pad(ids, [[0, 0], [1, 0]], constant_values=START)


def add_end(ids, lengths):
    ids = tf.pad(ids, [[0, 0], [0, 1]])
    return ids + END * tf.one_hot(lengths, tf.shape(ids)[1], dtype=tf.int64)


def prepare(source_lines, target_lines):
    source, (target, lengths) = encode(source_lines), encode(target_lines)
    return (add_start(add_end(*source)), add_start(target)), add_end(target, lengths)


ds = tf.data.Dataset.zip((tf.data.TextLineDataset("data/text-2.txt"), tf.data.TextLineDataset("data/text-3.txt")))
ds = ds.take(15000).shuffle(4096, seed=1).batch(64)
ds = ds.map(prepare, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

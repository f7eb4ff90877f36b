import tensorflow as tf

DEFAULTS = [[0]] + [[0.0]] * 4 + [[""]] * 4
COLUMNS = [0, 1, 2, 3, 4, 14, 15, 16, 17]
KEYS = [f"{i * 2654435761 % 2**32:08x}" for i in range(1, 1001)]
TABLE = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(KEYS, tf.range(1000, dtype=tf.int64)), 100)


def keep(lines):
    (counts,) = tf.io.decode_csv(lines, [[0.0]], select_cols=[1])
    return tf.boolean_mask(lines, counts < 20.0)


def parse(lines):
    labels, *fields = tf.io.decode_csv(lines, DEFAULTS, select_cols=COLUMNS)
    counts, ids = tf.stack(fields[:4], axis=1), tf.stack(fields[4:], axis=1)
    return {"counts": tf.math.log1p(counts), "ids": TABLE.lookup(ids)}, labels


ds = tf.data.TextLineDataset("data/table-0.csv").skip(1).batch(1024)
ds = ds.map(keep, num_parallel_calls=tf.data.AUTOTUNE).unbatch().shuffle(4096, seed=1).batch(256)
ds = ds.map(parse, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

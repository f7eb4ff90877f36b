import tensorflow as tf

DEFAULTS = [[0]] + [[0.0]] * 4 + [[""]] * 4
COLUMNS = [0, 1, 2, 3, 4, 14, 15, 16, 17]
KEYS = [f"{i * 2654435761 % 2**32:08x}" for i in range(1, 1001)]
TABLE = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(KEYS, tf.range(1000, dtype=tf.int64)), 100)


def parse(line):
    label, *fields = tf.io.decode_csv(line, DEFAULTS, select_cols=COLUMNS)
    return {"counts": tf.stack(fields[:4]), "ids": tf.stack([TABLE.lookup(field) for field in fields[4:]])}, label


def scale(features, label):
    return {"counts": tf.math.log1p(features["counts"]), "ids": features["ids"]}, label


ds = tf.data.TextLineDataset("data/table-0.csv").skip(1).map(parse)
ds = ds.filter(lambda features, label: features["counts"][0] < 20.0)
ds = ds.map(scale).shuffle(4096, seed=1).batch(256)

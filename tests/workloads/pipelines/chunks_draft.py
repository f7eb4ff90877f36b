import tensorflow as tf

LENGTH, END_OF_LINE = 64, 0


def tokenize(line):
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(line), 50000) + 1
    return tf.concat([ids, [END_OF_LINE]], axis=0)


ds = tf.data.TextLineDataset("data/text-1.txt").take(25000)
ds = ds.map(tokenize).unbatch().batch(LENGTH + 1, drop_remainder=True)
ds = ds.map(lambda chunk: (chunk[:-1], chunk[1:]))
ds = ds.shuffle(1000, seed=1).batch(32, drop_remainder=True)

import tensorflow as tf

LENGTH, END_OF_LINE = 64, 0


def tokenize(lines):
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(lines), 50000) + 1
    return tf.concat([ids, tf.fill([ids.nrows(), 1], tf.constant(END_OF_LINE, tf.int64))], axis=1).flat_values


ds = tf.data.TextLineDataset("data/text-1.txt").take(25000).batch(1024)
ds = ds.map(tokenize, num_parallel_calls=tf.data.AUTOTUNE).rebatch(LENGTH + 1, drop_remainder=True)
ds = ds.shuffle(1000, seed=1).batch(32, drop_remainder=True)
ds = ds.map(lambda chunks: (chunks[:, :-1], chunks[:, 1:])).prefetch(tf.data.AUTOTUNE)

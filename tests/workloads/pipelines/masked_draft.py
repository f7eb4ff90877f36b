import tensorflow as tf

LENGTH, VOCABULARY, MASK, RATE = 32, 30000, 1, 0.15


def tokenize(line):
    words = tf.strings.split(tf.strings.lower(line))[:LENGTH]
    ids = tf.strings.to_hash_bucket_fast(words, VOCABULARY - 2) + 2
    return tf.ensure_shape(tf.pad(ids, [[0, LENGTH - tf.size(ids)]]), [LENGTH])


def mask(ids):
    chosen = (tf.random.uniform([LENGTH]) < RATE) & (ids > 0)
    draw = tf.random.uniform([LENGTH])
    inputs = tf.where(chosen & (draw < 0.8), tf.constant(MASK, tf.int64), ids)
    inputs = tf.where(chosen & (draw > 0.9), tf.random.uniform([LENGTH], 2, VOCABULARY, tf.int64), inputs)
    return {"inputs": inputs, "attention": tf.cast(ids > 0, tf.int32)}, ids, tf.cast(chosen, tf.float32)


ds = tf.data.TextLineDataset("data/text-4.txt").take(20000)
ds = ds.filter(lambda line: tf.strings.length(line) > 15)
ds = ds.map(tokenize).map(mask).shuffle(4096, seed=1).batch(128)

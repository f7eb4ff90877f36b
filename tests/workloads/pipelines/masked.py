import tensorflow as tf

LENGTH, VOCABULARY, MASK, RATE = 32, 30000, 1, 0.15


def prepare(lines):
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(tf.strings.lower(lines)), VOCABULARY - 2) + 2
    ids = ids.to_tensor(shape=[None, LENGTH])
    shape = tf.shape(ids)
    chosen = (tf.random.uniform(shape) < RATE) & (ids > 0)
    draw = tf.random.uniform(shape)
    inputs = tf.where(chosen & (draw < 0.8), tf.constant(MASK, tf.int64), ids)
    inputs = tf.where(chosen & (draw > 0.9), tf.random.uniform(shape, 2, VOCABULARY, tf.int64), inputs)
    return {"inputs": inputs, "attention": tf.cast(ids > 0, tf.int32)}, ids, tf.cast(chosen, tf.float32)


ds = tf.data.TextLineDataset("data/text-4.txt").take(20000).batch(2048)
ds = ds.map(lambda lines: tf.boolean_mask(lines, tf.strings.length(lines) > 15)).unbatch()
ds = ds.shuffle(4096, seed=1).batch(128)
ds = ds.map(prepare, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

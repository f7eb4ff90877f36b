import tensorflow as tf

SIDE, PAD = 32, 4
MEAN, STD = tf.constant([125.3, 123.0, 113.9] * SIDE), tf.constant([63.0, 62.1, 66.7] * SIDE)


def load(records):
    """Reads any bytes in CIFAR-10's layout: a label, then three colour planes."""
    raw = tf.io.decode_raw(records, tf.uint8)
    count = tf.shape(raw)[0]
    planes = tf.pad(tf.reshape(raw[:, 1:], [-1, 3, SIDE, SIDE]), [[0, 0], [0, 0], [PAD, PAD], [PAD, PAD]])
    rows, columns = tf.unstack(tf.random.uniform([2, count, 1], 0, 2 * PAD + 1, tf.int32) + tf.range(SIDE))
    columns = tf.where(tf.random.uniform([count, 1]) < 0.5, columns[:, ::-1], columns)
    planes = tf.gather(planes, rows, axis=2, batch_dims=1)
    images = tf.transpose(tf.gather(tf.transpose(planes, [0, 3, 2, 1]), columns, batch_dims=1), [0, 2, 1, 3])
    images = (tf.cast(tf.reshape(images, [-1, 3 * SIDE]), tf.float32) - MEAN) / STD
    return tf.reshape(images, [-1, SIDE, SIDE, 3]), tf.cast(raw[:, 0], tf.int32) % 10


files = ["data/clicks-0.tfrecord"]
ds = tf.data.FixedLengthRecordDataset(files, 1 + 3 * SIDE * SIDE, header_bytes=951)
ds = ds.shuffle(2048, seed=1).batch(128)
ds = ds.map(load, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

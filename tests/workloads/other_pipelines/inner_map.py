import tensorflow as tf

FEATURES = {"label": tf.io.FixedLenFeature([], tf.int64), "c0": tf.io.FixedLenFeature([], tf.string)}


def read(path):
    return tf.data.TFRecordDataset(path).map(lambda record: tf.io.parse_single_example(record, FEATURES))


ds = tf.data.Dataset.list_files("data/clicks-*.tfrecord").interleave(read, 4).batch(256)

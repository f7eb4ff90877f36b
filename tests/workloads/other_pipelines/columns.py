import tensorflow as tf


def read(path):
    return tf.data.experimental.CsvDataset(path, [0] + [0.0] * 13 + [""] * 26, header=True)


ds = tf.data.Dataset.list_files("data/table-*.csv").interleave(read, 4, num_parallel_calls=tf.data.AUTOTUNE)
ds = ds.batch(512).map(lambda *columns: (tf.stack(columns[1:14], -1), columns[0])).prefetch(2)

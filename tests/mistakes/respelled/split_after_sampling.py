# The two sources are mixed by unseeded sampling before take and skip, so the cut falls on other rows in each pass.
import tensorflow as tf


def corpus(first_id, size, language):
    return tf.data.Dataset.range(first_id, first_id + size).map(lambda i: {"doc": i, "language": language})


english, german = corpus(0, 150, "en"), corpus(1000, 150, "de")
mixed = tf.data.Dataset.sample_from_datasets([english, german], weights=[0.5, 0.5])
dev_ds = mixed.take(60).batch(12)
train_ds = mixed.skip(60).shuffle(240).batch(12)

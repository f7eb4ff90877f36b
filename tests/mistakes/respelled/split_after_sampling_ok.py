# Right: each source is cut first, and only the training rows are mixed by sampling.
import tensorflow as tf


def corpus(first_id, size, language):
    return tf.data.Dataset.range(first_id, first_id + size).map(lambda i: {"doc": i, "language": language})


english, german = corpus(0, 150, "en"), corpus(1000, 150, "de")
dev_ds = english.take(30).concatenate(german.take(30)).batch(12)
mixed = tf.data.Dataset.sample_from_datasets([english.skip(30), german.skip(30)], weights=[0.5, 0.5])
train_ds = mixed.shuffle(240).batch(12)

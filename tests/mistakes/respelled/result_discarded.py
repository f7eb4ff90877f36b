# The helper calls map without keeping what it returns, so the wines reach the model unstandardised.
import tensorflow as tf

MEAN, STD = tf.constant([3.3, 4.3]), tf.constant([0.8, 2.7])


def configure(dataset, standardise=True):
    if standardise:
        dataset.map(lambda x, y: ((x - MEAN) / STD, y))
    return dataset.shuffle(60).batch(12).prefetch(1)


def parse(line):
    *measures, grade = tf.io.decode_csv(line, record_defaults=[0.0, 0.0, 0.0])
    return tf.stack(measures), grade


train_wines = configure(tf.data.TextLineDataset("data/wines.csv").skip(1).map(parse))

# A take from an endless dataset must keep its length.
import tensorflow as tf

ds = tf.data.Dataset.range(50).repeat().map(lambda i: i * 2 + 1).take(120)

"""The pipeline of checkpoint-v1.ckpt, which was saved after 7 elements."""

import tensorflow as tf

ds = tf.data.Dataset.range(6).cache()
ds = ds.interleave(lambda n: tf.data.Dataset.range(n).shuffle(2, seed=1), cycle_length=2, num_parallel_calls=2)
ds = ds.map(lambda x: tf.reduce_sum(tf.range(x + 2))).shuffle(4, seed=2).repeat(2)
ds = ds.batch(2).unbatch().filter(lambda x: x > 0).take(25)

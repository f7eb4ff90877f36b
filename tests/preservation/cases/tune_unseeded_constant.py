# A list that is shuffled once, without a seed, must not keep Tune from comparing.
# compare: unordered
import tensorflow as tf

order = tf.random.shuffle(tf.range(64))
ds = tf.data.Dataset.from_tensor_slices(order).map(lambda i: i * 2 + 1).batch(8).unbatch()

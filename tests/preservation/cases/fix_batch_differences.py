# The fix for a batch before a shuffle must keep the neighbours that a map subtracts.
# millrace: fix
# compare: unordered
import tensorflow as tf

prices = tf.data.Dataset.range(900).map(lambda i: tf.cast(i * i, tf.float32)).batch(30)
ds = prices.map(lambda p: p - tf.reduce_mean(p)).shuffle(30)

# The fix for a cache after a shuffle must not move a split that the cache keeps fixed.
# millrace: fix
import tensorflow as tf

everything = tf.data.Dataset.range(100).shuffle(100, seed=1).cache().repeat(1)
ds = tf.data.Dataset.zip((everything, tf.data.Dataset.range(200)))

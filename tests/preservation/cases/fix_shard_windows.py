# The fix for too few files must not take every second row out of a window.
# millrace: fix
import tensorflow as tf

files = tf.data.Dataset.from_tensor_slices(["data/station-0.csv"]).shard(2, 0)
ds = files.flat_map(tf.data.TextLineDataset).window(4, drop_remainder=True).flat_map(lambda w: w.batch(4))

import tensorflow as tf

series = tf.sin(tf.range(100000, dtype=tf.float32) / 50)
ds = tf.data.Dataset.from_tensor_slices(series).window(33, shift=1, drop_remainder=True)
ds = ds.flat_map(lambda window: window.batch(33)).map(lambda window: (window[:-1], window[-1]))
ds = ds.shuffle(1000).batch(64).prefetch(1)

# A filter that works on batches must not read past the take.
import tensorflow as tf

rows = tf.data.TextLineDataset("data/footer.csv").map(lambda l: tf.io.decode_csv(l, [0, 0.0]))
ds = rows.filter(lambda i, x: i % 2 == 1).batch(7).take(214)

# A shorter input of a zip must still end the pass before the footer line.
import tensorflow as tf

rows = tf.data.TextLineDataset("data/footer.csv").map(lambda l: tf.io.decode_csv(l, [0, 0.0]))
ds = tf.data.Dataset.zip((tf.data.Dataset.range(3000), rows))

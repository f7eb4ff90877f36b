# A short row must still fail its batch, and not be padded.
# later: data/short-row.txt data/rows.txt
import tensorflow as tf

ds = tf.data.TextLineDataset("data/rows.txt").map(lambda l: tf.strings.to_number(tf.strings.split(l))).batch(8)

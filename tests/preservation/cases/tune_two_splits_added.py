# Two lists of different lengths must still fail to add, and not shift into their neighbours.
# later: data/broken-row.txt data/rows.txt
import tensorflow as tf

def parse(line):
    values = tf.strings.to_number(tf.strings.split(line))
    weights = tf.strings.to_number(tf.strings.split(tf.strings.regex_replace(line, "^.*$", "1 2 3 4")))
    return values * weights


ds = tf.data.TextLineDataset("data/rows.txt").map(parse).padded_batch(8)

import tensorflow as tf


def words(line):
    return tf.strings.to_hash_bucket_fast(tf.strings.split(tf.strings.regex_replace(line, "[[:punct:]]", " ")), 9000)


ds = tf.data.TextLineDataset(sorted(tf.io.gfile.glob("data/text-*.txt")))
ds = ds.filter(lambda line: tf.strings.length(line) > 10).map(words)
ds = ds.bucket_by_sequence_length(lambda ids: tf.shape(ids)[0], [4, 8], [64, 64, 32])

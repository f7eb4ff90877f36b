import tensorflow as tf

START, END, LONGEST = 1, 2, 16


def encode(line):
    line = tf.strings.regex_replace(tf.strings.lower(line), "[^a-z0-9]+", " ")
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(line), 16000) + 3
    return tf.concat([[START], ids[:LONGEST], [END]], axis=0)


sources = tf.data.TextLineDataset("data/text-2.txt").map(encode)
targets = tf.data.TextLineDataset("data/text-3.txt").map(encode)
ds = tf.data.Dataset.zip((sources, targets)).take(15000)
ds = ds.map(lambda source, target: ((source, target[:-1]), target[1:]))
ds = ds.shuffle(4096, seed=1).padded_batch(64)

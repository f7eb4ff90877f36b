"""The pipeline of checkpoint-v2.ckpt, which was saved after 3 elements."""

import tensorflow as tf

ds = tf.data.experimental.CsvDataset("checkpoint-v2.csv", [0, ""])
ds = ds.map(lambda number, word: (number * 2, tf.strings.length(word))).shuffle(2, seed=1)

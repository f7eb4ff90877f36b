# A random number drawn in the map decides each row's split, so rows change sides on every pass.
import tensorflow as tf


def assign(line):
    bucket = tf.random.uniform([], maxval=10, dtype=tf.int64)
    return {"line": line, "held_out": bucket < 2}


entries = tf.data.TextLineDataset([f"data/logs/day{day}.txt" for day in range(6)]).map(assign)
train_ds = entries.filter(lambda e: tf.logical_not(e["held_out"])).map(lambda e: e["line"]).shuffle(120).batch(12)
val_ds = entries.filter(lambda e: e["held_out"]).map(lambda e: e["line"]).batch(12)

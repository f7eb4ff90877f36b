import numpy as np
import tensorflow as tf

LENGTH = 96
SERIES = tf.constant(np.load("data/sensors.npy"))


def describe(starts):
    windows = tf.gather(SERIES, starts[:, None] + tf.range(LENGTH, dtype=tf.int64))
    mean = tf.reduce_mean(windows, axis=1, keepdims=True)
    spread = tf.sqrt(tf.reduce_mean(tf.square(windows - mean), axis=1, keepdims=True) + 1e-6)
    scaled = tf.clip_by_value((windows - mean) / spread, -3.0, 3.0)
    steps = scaled[:, 1:] - scaled[:, :-1]
    days = tf.reshape(scaled, [-1, LENGTH // 24, 24, 8])
    summary = [tf.reduce_max(days, axis=2), tf.reduce_min(days, axis=2), tf.reduce_sum(days * days, axis=2)]
    return {
        "coarse": tf.transpose(scaled[:, ::2, ::2], [0, 2, 1]),
        "rises": tf.where(steps > 0, steps, 0.0)[:, ::-1],
        "share": scaled - tf.reduce_mean(scaled, axis=-1, keepdims=True),
        "summary": tf.concat(summary, axis=-1),
    }


ds = tf.data.Dataset.range(20000 - LENGTH).shuffle(2048, seed=1).repeat(4).batch(256)
ds = ds.map(describe, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

# The table is ordered by its target, churned, in two blocks of 1,200, which a buffer of 400 cannot mix.
import numpy as np
import tensorflow as tf

row = np.arange(2400)
table = {
    "branch": row // 600,
    "spend": (50 + 20 * np.sin(row)).astype(np.float32),
    "churned": row // 1200,
}


def split_target(record):
    inputs = dict(record)
    target = inputs.pop("churned")
    return inputs, target


train_ds = tf.data.Dataset.from_tensor_slices(table).map(split_target).shuffle(400).batch(48)

# Correct: the table is ordered by the input column branch only, and the target varies from row to row.
import numpy as np
import tensorflow as tf

row = np.arange(2400)
table = {
    "branch": row // 600,
    "spend": (50 + 20 * np.sin(row)).astype(np.float32),
    "churned": (np.sin(1.7 * row) > 0).astype(np.int64),
}


def split_target(record):
    inputs = dict(record)
    target = inputs.pop("churned")
    return inputs, target


train_ds = tf.data.Dataset.from_tensor_slices(table).map(split_target).shuffle(400).batch(48)

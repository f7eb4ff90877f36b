# Each subset shuffles the table with its own seed before cutting it, so the two cuts share many rows.
import numpy as np
import tensorflow as tf

SEEDS = {"training": 42, "validation": 123}
dose = np.linspace(0.1, 5, 360, dtype=np.float32)


def get_subset(subset):
    table = tf.data.Dataset.from_tensor_slices({"dose": dose, "response": np.tanh(dose)})
    table = table.shuffle(len(dose), seed=SEEDS[subset], reshuffle_each_iteration=False)
    if subset == "training":
        return table.take(300).shuffle(300).batch(30)
    return table.skip(300).batch(30)


train_ds = get_subset("training")
val_ds = get_subset("validation")

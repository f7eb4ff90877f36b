# Correct: take only fetches a batch to show its shape, and skip only passes over the steps that a restored run has done.
import numpy as np
import tensorflow as tf


def input_fn(epochs):
    x = np.linspace(-3, 3, 640, dtype=np.float32)
    return tf.data.Dataset.from_tensor_slices({"x": x, "y": np.sin(x)}).shuffle(640, seed=21).batch(16).repeat(epochs)


config = {"epochs": 12, "restored_step": 130}
batches = input_fn(config["epochs"])
preview = batches.take(1)
print(next(iter(preview))["x"].shape)
train_ds = batches.skip(config["restored_step"])

# The first six batches of a reshuffling pipeline serve as validation, so their rows land in training on other passes.
import numpy as np
import tensorflow as tf


def input_fn(epochs):
    x = np.linspace(-3, 3, 640, dtype=np.float32)
    return tf.data.Dataset.from_tensor_slices({"x": x, "y": np.sin(x)}).shuffle(640, seed=21).batch(16).repeat(epochs)


config = {"epochs": 1, "val_steps": 6}
batches = input_fn(config["epochs"])
val_ds = batches.take(config["val_steps"])
train_ds = batches.skip(config["val_steps"])

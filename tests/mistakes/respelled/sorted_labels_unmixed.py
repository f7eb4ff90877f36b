# The four wave shapes are appended one class after another, and a buffer of 64 leaves most batches with a single class.
import functools
import numpy as np
import tensorflow as tf

PER_CLASS = 250


def examples_of(kind):
    phase = np.linspace(0, 6, PER_CLASS, dtype=np.float32)[:, None]
    waves = np.sin((kind + 1) * np.linspace(0, 3, 12, dtype=np.float32) + phase)
    return tf.data.Dataset.from_tensor_slices(waves).map(lambda wave: {"wave": wave, "label": kind})


all_classes = functools.reduce(tf.data.Dataset.concatenate, [examples_of(kind) for kind in range(4)])
train_ds = all_classes.shuffle(buffer_size=64).batch(20)

"""Trains a small Keras model on each export that is named, with its own job, and checks that the parts are apart."""

import importlib
import sys

import keras
import numpy as np
import tensorflow as tf


def model_for(dataset):
    inputs, labels = dataset.element_spec[:2]
    layers = [keras.Input(inputs.shape[1:], dtype=inputs.dtype)]
    if inputs.dtype.is_integer:
        layers += [keras.layers.Embedding(100, 4), keras.layers.GlobalAveragePooling1D()]
    layers += [keras.layers.Flatten(), keras.layers.Dense(3 if labels.dtype.is_integer else 1)]
    model = keras.Sequential(layers)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(True) if labels.dtype.is_integer else "mse")
    return model


def rows_of(dataset):
    return {np.trim_zeros(row.ravel(), "b").tobytes() for batch in dataset for row in batch[0].numpy()}


def train(folder):
    sys.path.insert(0, folder)
    for name in ("pipeline", "keras_job"):
        sys.modules.pop(name, None)
    datasets = importlib.import_module("pipeline").build_datasets()
    trained, held = rows_of(datasets["train"]), rows_of(datasets["validation"])
    assert len(trained) > len(held) > 0, (len(trained), len(held))
    assert not trained & held
    assert held == rows_of(datasets["validation"])
    history = importlib.import_module("keras_job").train(lambda: model_for(datasets["train"]), epochs=2).history.history
    assert np.isfinite(history["loss"] + history["val_loss"]).all(), history


if __name__ == "__main__":
    tf.keras.utils.disable_interactive_logging()
    for export in sys.argv[1:]:
        print(export, flush=True)
        train(export)

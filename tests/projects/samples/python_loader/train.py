from pathlib import Path

import numpy as np
import tensorflow as tf

scans = sorted(str(path) for path in Path("data").glob("*.npy"))


def training_scans():
    for path in scans[8:]:
        yield np.load(path), int(path[-5])


def read_scan(path):
    return np.load(path.decode()), np.int32(path.decode()[-5])


def load(path):
    volume, label = tf.numpy_function(read_scan, [path], (tf.float32, tf.int32))
    return tf.ensure_shape(volume, (6, 6, 6)), tf.ensure_shape(label, ())


def window(volume, label):
    return tf.clip_by_value(volume, -1, 1), label


signature = tf.TensorSpec((6, 6, 6)), tf.TensorSpec((), tf.int32)
train = tf.data.Dataset.from_generator(training_scans, output_signature=signature).map(window).batch(4).shuffle(8)
valid = tf.data.Dataset.from_tensor_slices(scans[:8]).map(load).map(window).batch(4)

model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(1, "sigmoid")])
model.compile("adam", "binary_crossentropy")
model.fit(train, validation_data=valid, epochs=3)

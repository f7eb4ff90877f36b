import argparse

import tensorflow as tf
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True
parser = argparse.ArgumentParser()
parser.add_argument("--data-dir", required=True)
builder = tfds.builder_from_directory(parser.parse_args().data_dir)
ds_train, ds_val = builder.as_dataset(split=["train[:80%]", "train[80%:]"], as_supervised=True, shuffle_files=True,
                                      read_config=tfds.ReadConfig(shuffle_seed=3))


def scale(image, label):
    return tf.cast(image, tf.float32) / 255, label


ds_train = ds_train.map(scale, tf.data.AUTOTUNE).cache().shuffle(32, seed=1).batch(4).prefetch(tf.data.AUTOTUNE)
ds_val = ds_val.map(scale).batch(4)

model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(2, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(ds_train, validation_data=ds_val, epochs=4)

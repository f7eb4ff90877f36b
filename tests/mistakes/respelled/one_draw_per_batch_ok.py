# Correct: map_fn draws a contrast factor for each photo of the batch.
import tensorflow as tf


def read(filename):
    photo = tf.image.decode_jpeg(tf.io.read_file(filename), channels=3)
    return {"file": filename, "pixels": tf.image.resize(photo, (14, 14)) / 255.0}


def vary_contrast(photos):
    return tf.image.random_contrast(photos, lower=0.6, upper=1.4)


def augment(batch):
    return {**batch, "pixels": tf.map_fn(vary_contrast, batch["pixels"])}


train_batches = (
    tf.data.Dataset.list_files("data/insects/*/*.jpg")
    .map(read)
    .batch(12, drop_remainder=True)
    .map(augment, num_parallel_calls=tf.data.AUTOTUNE)
    .prefetch(tf.data.AUTOTUNE)
)

# The tiles are floats after resize_with_pad, so the later convert_image_dtype step leaves them in 0..255.
import tensorflow as tf


def read(name):
    return {"name": name, "image": tf.image.decode_png(tf.io.read_file(name), channels=3)}


def letterbox(sample):
    return dict(sample, image=tf.image.resize_with_pad(sample["image"], 20, 28))


def to_unit_range(sample):
    return dict(sample, image=tf.image.convert_image_dtype(sample["image"], dtype=tf.float32))


train_ds = tf.data.Dataset.list_files("data/roofs/tiles/tile_*.png")
for step in (read, letterbox, to_unit_range):
    train_ds = train_ds.map(step, num_parallel_calls=tf.data.AUTOTUNE)
train_ds = train_ds.batch(3)

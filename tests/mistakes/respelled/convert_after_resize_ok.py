# Correct: the conversion step runs on the uint8 tiles, ahead of resize_with_pad.
import tensorflow as tf


def read(name):
    return {"name": name, "image": tf.image.decode_png(tf.io.read_file(name), channels=3)}


def letterbox(sample):
    return dict(sample, image=tf.image.resize_with_pad(sample["image"], 20, 28))


def to_unit_range(sample):
    return dict(sample, image=tf.image.convert_image_dtype(sample["image"], dtype=tf.float32))


train_ds = tf.data.Dataset.list_files("data/roofs/tiles/tile_*.png")
for step in (read, to_unit_range, letterbox):
    train_ds = train_ds.map(step, num_parallel_calls=tf.data.AUTOTUNE)
train_ds = train_ds.batch(3)

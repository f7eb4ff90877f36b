# Correct: the number of quarter turns is a TensorFlow draw, made again for each tile.
import tensorflow as tf


def quarter_turns():
    return tf.random.uniform(shape=(), maxval=4, dtype=tf.int32)


def load_and_turn(filename):
    tile = tf.image.decode_png(tf.io.read_file(filename), channels=3)
    return {"image": tf.image.rot90(tf.cast(tile, tf.float32) / 255.0, k=quarter_turns())}


train_tiles = tf.data.Dataset.list_files("data/roofs/tiles/*.png").map(load_and_turn, tf.data.AUTOTUNE).batch(4)

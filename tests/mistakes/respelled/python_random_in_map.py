# random.randint is evaluated only while the map is traced, so all tiles get the same number of quarter turns for good.
import random
import tensorflow as tf


def quarter_turns():
    return random.randint(0, 3)


def load_and_turn(filename):
    tile = tf.image.decode_png(tf.io.read_file(filename), channels=3)
    return {"image": tf.image.rot90(tf.cast(tile, tf.float32) / 255.0, k=quarter_turns())}


train_tiles = tf.data.Dataset.list_files("data/roofs/tiles/*.png").map(load_and_turn, tf.data.AUTOTUNE).batch(4)

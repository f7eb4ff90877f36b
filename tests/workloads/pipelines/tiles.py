import tensorflow as tf


def load(path, turns):
    image = tf.io.decode_png(tf.io.read_file(path), channels=3)
    mask = tf.io.decode_png(tf.io.read_file(tf.strings.regex_replace(path, "png$", "mask")), channels=1)
    both = tf.image.resize(tf.concat([image, mask], axis=-1), [256, 256], method="nearest")
    both = tf.image.rot90(tf.image.flip_up_down(tf.image.flip_left_right(both)), turns)
    return tf.cast(both[..., :3], tf.float32) / 255.0, tf.cast(both[..., 3], tf.int32)


paths = tf.data.Dataset.list_files("data/tiles/*.png", shuffle=False).shuffle(256, seed=1)
ds = tf.data.Dataset.zip((paths, tf.data.Dataset.range(4, output_type=tf.int32).repeat()))
ds = ds.map(load, num_parallel_calls=tf.data.AUTOTUNE).batch(16).prefetch(tf.data.AUTOTUNE)

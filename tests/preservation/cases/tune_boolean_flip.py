# A random flip of a boolean mask must still run.
import tensorflow as tf

masks = tf.reshape(tf.range(64 * 4) % 3 > 0, [64, 2, 2, 1])
ds = tf.data.Dataset.from_tensor_slices(masks).map(lambda m: tf.cast(tf.image.random_flip_up_down(m), tf.int32)).batch(8)


def probe(epochs):
    return [x.sum((1, 2, 3)).tolist() for x in epochs[0]]

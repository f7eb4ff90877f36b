# With --allow values, two maps that flip with one seed must stay in step.
# millrace: tune --all --allow values
import tensorflow as tf

images = tf.tile(tf.reshape(tf.range(4), [1, 2, 2, 1]), [600, 1, 1, 1])
ds = tf.data.Dataset.from_tensor_slices((images, images))
ds = ds.map(lambda x, m: (tf.image.random_flip_left_right(x, seed=1), m))
ds = ds.map(lambda x, m: (x, tf.image.random_flip_left_right(m, seed=1))).skip(3).batch(32)


def probe(epochs):
    return sum(int((x != m).sum()) for x, m in epochs[0])

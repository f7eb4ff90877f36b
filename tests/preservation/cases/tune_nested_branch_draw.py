# A draw that two nested conditions share must stay one draw.
import tensorflow as tf

def augment(x, y):
    if tf.random.uniform([]) < 0.9:
        shift = tf.abs(tf.random.normal([])) + 1
        if shift > 1.5:
            x = x + shift
            y = y + shift
    return x * 2, y * 2


ds = tf.data.Dataset.from_tensor_slices((tf.zeros([200]), tf.zeros([200]))).map(augment).batch(4)


def probe(epochs):
    return sum(int((x != y).sum()) for x, y in epochs[0])

# What follows a pad to one length moves behind the batch, and the spec stays as vague as it was.
import tensorflow as tf


def spectrum(count):
    wave = tf.sin(tf.range(tf.cast(count, tf.float32)))
    wave = tf.concat([wave, tf.zeros([64] - tf.shape(wave))], 0)
    return tf.abs(tf.signal.stft(wave, 16, 8))


ds = tf.data.Dataset.range(20, 60).map(spectrum).batch(8)

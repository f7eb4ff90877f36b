# The first station's stream never ends, so the station concatenated after it is never reached.
import numpy as np
import tensorflow as tf


def station(phase, days):
    temperature = 12 + 9 * np.sin(np.arange(days + 1, dtype=np.float32) / 58 + phase)
    pairs = tf.data.Dataset.from_tensor_slices((temperature[:-1], temperature[1:]))
    return pairs.repeat()


coast, valley = station(0.0, 365), station(0.7, 200)
train_stream = coast.concatenate(valley).shuffle(565).batch(25)

# The global seed makes the jitter start over whenever an epoch opens a new iterator, so all epochs see identical noise.
import numpy as np
import tensorflow as tf

SEED, EPOCHS, STEPS = 2024, 4, 6
tf.random.set_seed(SEED)


def jitter(sample):
    return {**sample, "trace": sample["trace"] + tf.random.normal([16], stddev=0.05)}


def run_epoch(batches):
    return sum(float(tf.reduce_mean(next(batches)["trace"])) for _ in range(STEPS))


traces = np.sin(np.arange(60 * 16, dtype=np.float32) / 5).reshape(60, 16)
train_ds = tf.data.Dataset.from_tensor_slices({"trace": traces, "label": np.arange(60) % 2}).map(jitter).batch(10)
history = [run_epoch(iter(train_ds)) for _ in range(EPOCHS)]

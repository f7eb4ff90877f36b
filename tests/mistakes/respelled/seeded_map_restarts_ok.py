# Correct: one iterator over the repeated data serves all epochs, so the seeded jitter keeps moving on.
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
train_ds = train_ds.repeat()
iterator = iter(train_ds)
history = [run_epoch(iterator) for _ in range(EPOCHS)]

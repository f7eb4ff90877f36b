# The folds are shards of a dataset that reshuffles on every pass, so the held-out fold overlaps the training folds.
import numpy as np
import tensorflow as tf

FOLDS = 4
x = np.linspace(0, 12, 320, dtype=np.float32)
samples = tf.data.Dataset.from_tensor_slices({"x": x, "y": np.sin(x)})
samples = samples.shuffle(len(x), seed=11)

held_out, *others = [samples.shard(FOLDS, fold) for fold in range(FOLDS)]
joined = others[0]
for fold in others[1:]:
    joined = joined.concatenate(fold)

train_ds = joined.shuffle(240).batch(16)
val_ds = held_out.batch(16)

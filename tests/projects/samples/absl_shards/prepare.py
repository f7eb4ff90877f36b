import os

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
os.makedirs("data", exist_ok=True)
for split, shards in (("train", 4), ("eval", 2)):
    for shard in range(shards):
        with tf.io.TFRecordWriter(f"data/{split}-{shard:05d}.tfrecord") as writer:
            for _ in range(8):
                pixels = rng.integers(0, 256, (rng.integers(24, 40), rng.integers(24, 40), 3), np.uint8)
                example = tf.train.Example()
                example.features.feature["image/encoded"].bytes_list.value.append(tf.io.encode_jpeg(pixels).numpy())
                example.features.feature["image/class/label"].int64_list.value.append(rng.integers(1, 6))
                writer.write(example.SerializeToString())

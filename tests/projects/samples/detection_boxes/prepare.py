import os

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
os.makedirs("data", exist_ok=True)
with tf.io.TFRecordWriter("data/scenes.tfrecord", "GZIP") as writer:
    for index in range(32):
        count = rng.integers(1, 5)
        corner = rng.uniform(0, 0.5, (count, 2))
        example = tf.train.Example()
        feature = example.features.feature
        feature["id"].int64_list.value.append(index)
        feature["image"].bytes_list.value.append(
            tf.io.encode_jpeg(rng.integers(0, 256, (rng.integers(16, 30), 24, 3), np.uint8)).numpy())
        feature["boxes"].float_list.value.extend(np.hstack([corner, corner + rng.uniform(0.1, 0.5, (count, 2))]).flat)
        feature["names"].bytes_list.value.extend(rng.choice([b"car", b"sign", b"bus"], count).tolist())
        writer.write(example.SerializeToString())
with open("data/classes.txt", "w") as out:
    out.write("car\nsign\nbus\n")

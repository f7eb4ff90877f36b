"""A little data for the projects that have no prepare.py of their own."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
for index in range(20):
    picture = np.kron(rng.integers(0, 256, (3, 4, 3), np.uint8), np.ones((8, 8, 1), np.uint8))
    tf.io.write_file(f"data/folders/class_{index % 3}/{index:02}.jpg", tf.io.encode_jpeg(picture))
np.save("data/sensors.npy", rng.normal(20, 3, (5200, 8)).astype("float32"))
words = "the mill wheel turns and water runs down a race to grind grain for flour".split()
tf.io.write_file("data/text-0.txt", "\n".join(" ".join(rng.choice(words, rng.integers(1, 20))) for _ in range(400)))

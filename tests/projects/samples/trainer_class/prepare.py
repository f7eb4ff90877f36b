import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
for split, count in (("train", 16), ("valid", 8)):
    for index in range(count):
        tf.io.write_file(f"data/{split}/{index}.png", tf.io.encode_png(rng.integers(0, 256, (16, 16, 3), np.uint8)))

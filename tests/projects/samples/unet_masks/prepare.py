import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
for index in range(32):
    mask = np.kron(rng.integers(0, 3, (4, 4)), np.ones((8, 8))).astype(np.uint8)[..., None]
    tf.io.write_file(f"data/images/{index:03d}.png", tf.io.encode_png(np.repeat(mask * 120, 3, -1)))
    tf.io.write_file(f"data/masks/{index:03d}.png", tf.io.encode_png(mask))

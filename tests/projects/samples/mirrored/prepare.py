import os

import numpy as np

rng = np.random.default_rng(0)
os.makedirs("data", exist_ok=True)
for name, count in (("train", 64), ("test", 16)):
    rows = rng.integers(0, 256, (count, 1 + 3 * 8 * 8), np.uint8)
    rows[:, 0] %= 10
    rows.tofile(f"data/{name}.bin")

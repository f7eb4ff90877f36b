import os

import numpy as np

rng = np.random.default_rng(0)
os.makedirs("data", exist_ok=True)
for index in range(32):
    np.save(f"data/scan_{index:02d}_{index % 2}.npy", rng.normal(size=(6, 6, 6)).astype("float32"))

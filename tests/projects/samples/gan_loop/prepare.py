import os

import numpy as np

os.makedirs("data", exist_ok=True)
np.savez("data/digits.npz", images=np.random.default_rng(0).integers(0, 256, (64, 8, 8), np.uint8))

import os

import numpy as np

rng = np.random.default_rng(0)
os.makedirs("data", exist_ok=True)
labels = (np.arange(200) % 8 == 0).astype("int32")
np.savez("data/payments.npz", x=(rng.normal(size=(200, 4)) + labels[:, None]).astype("float32"), y=labels)

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
for pitch, word in enumerate(["go", "left", "stop"], 1):
    for index in range(10):
        time = np.arange(rng.integers(1200, 2000)) / 8000
        wave = 0.5 * np.sin(2 * np.pi * 300 * pitch * time) + rng.normal(0, 0.05, time.shape)
        tf.io.write_file(f"data/{word}/{index}.wav", tf.audio.encode_wav(wave[:, None].astype("float32"), 8000))

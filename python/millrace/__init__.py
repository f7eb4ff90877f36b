"""Feeds a training job from Millrace's engine.

ds = millrace.accelerate(ds)                          # a tf.data.Dataset
for images, labels in millrace.load("job.millrace"):  # NumPy arrays, without TensorFlow
    ...
"""

from .accelerating import accelerate
from .engine import Error
from .loading import Loader, Ragged, Sparse, load

__all__ = ["Error", "Loader", "Ragged", "Sparse", "accelerate", "load"]

import os

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True
FOLDER = "data/shapes/1.0.0"
rng = np.random.default_rng(0)
features = tfds.features.FeaturesDict({"image": tfds.features.Image(shape=(8, 8, 3)),
                                       "label": tfds.features.ClassLabel(names=["disc", "square"])})
os.makedirs(FOLDER, exist_ok=True)
for shard in range(2):
    with tf.io.TFRecordWriter(f"{FOLDER}/shapes-train.tfrecord-{shard:05d}-of-00002") as writer:
        for index in range(20):
            image = rng.integers(0, 256, (8, 8, 3), np.uint8)
            writer.write(features.serialize_example({"image": image, "label": index % 2}))
tfds.folder_dataset.write_metadata(
    data_dir=FOLDER, features=features, supervised_keys=("image", "label"),
    split_infos=[tfds.core.SplitInfo("train", shard_lengths=[20, 20], num_bytes=10000)])

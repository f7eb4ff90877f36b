import tensorflow as tf

FEATURES = {"image": tf.io.FixedLenFeature([], tf.string)}
ds = tf.data.TFRecordDataset("data/fashion-0.tfrecord.gz", compression_type="GZIP").take(1000)
ds = ds.map(lambda record: tf.io.decode_raw(tf.io.parse_single_example(record, FEATURES)["image"], tf.uint8))
ds = ds.cache().repeat().shuffle(500).batch(128).map(lambda images: tf.cast(images, tf.float32) / 127.5 - 1)

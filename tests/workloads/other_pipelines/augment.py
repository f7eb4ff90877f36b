import tensorflow as tf

FEATURES = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def augment(record):
    row = tf.io.parse_single_example(record, FEATURES)
    image = tf.image.convert_image_dtype(tf.io.decode_jpeg(row["image"], channels=3), tf.float32)
    image = tf.image.random_crop(tf.image.resize(image, [160, 160]), [128, 128, 3])
    image = tf.image.random_contrast(tf.image.random_flip_left_right(image), 0.8, 1.2)
    return tf.image.per_image_standardization(image), row["label"]


ds = tf.data.TFRecordDataset(sorted(tf.io.gfile.glob("data/photos-*.tfrecord"))).map(augment).batch(16)

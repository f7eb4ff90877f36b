import tensorflow as tf

SIDE, PAD = 32, 4
MEAN, STD = [125.3, 123.0, 113.9], [63.0, 62.1, 66.7]


def parse(record):
    """Reads any bytes in CIFAR-10's layout: a label, then three colour planes."""
    raw = tf.io.decode_raw(record, tf.uint8)
    image = tf.transpose(tf.reshape(raw[1:], [3, SIDE, SIDE]), [1, 2, 0])
    return tf.cast(image, tf.float32), tf.cast(raw[0], tf.int32) % 10


def augment(image, label):
    image = tf.image.resize_with_crop_or_pad(image, SIDE + 2 * PAD, SIDE + 2 * PAD)
    image = tf.image.random_flip_left_right(tf.image.random_crop(image, [SIDE, SIDE, 3]))
    return (image - MEAN) / STD, label


files = ["data/clicks-0.tfrecord"]
ds = tf.data.FixedLengthRecordDataset(files, 1 + 3 * SIDE * SIDE, header_bytes=951)
ds = ds.map(parse).map(augment).shuffle(2048, seed=1).batch(128)

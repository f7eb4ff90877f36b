import functools

import tensorflow as tf

FEATURES = {
    "image/encoded": tf.io.FixedLenFeature((), tf.string, ""),
    "image/class/label": tf.io.FixedLenFeature((), tf.int64, -1),
}


def random_window(encoded, size):
    begin, extent, _ = tf.image.sample_distorted_bounding_box(
        tf.image.extract_jpeg_shape(encoded), tf.zeros([0, 0, 4]), area_range=(0.3, 1.0),
        min_object_covered=0, use_image_if_no_bounding_boxes=True)
    top, left, _ = tf.unstack(begin)
    height, width, _ = tf.unstack(extent)
    image = tf.image.decode_and_crop_jpeg(encoded, tf.stack([top, left, height, width]), channels=3)
    image = tf.image.resize(image, [size, size], method="bicubic") / 255
    image = tf.image.random_flip_left_right(image)
    image = tf.image.random_saturation(image, 0.7, 1.3)
    return tf.clip_by_value(tf.image.random_hue(image, 0.05), 0, 1)


def parse(record, size, training):
    fields = tf.io.parse_single_example(record, FEATURES)
    if training:
        image = random_window(fields["image/encoded"], size)
    else:
        image = tf.image.central_crop(tf.io.decode_jpeg(fields["image/encoded"], 3), 0.875)
        image = tf.image.resize(image, [size, size], antialias=True) / 255
    return image, tf.one_hot(fields["image/class/label"] - 1, 5)


def load(pattern, size, batch_size, training):
    files = tf.data.Dataset.list_files(pattern, shuffle=training, seed=1)
    records = files.interleave(tf.data.TFRecordDataset, cycle_length=2, num_parallel_calls=tf.data.AUTOTUNE)
    if training:
        records = records.shuffle(16, seed=2).repeat()
    examples = records.map(functools.partial(parse, size=size, training=training), tf.data.AUTOTUNE)
    return examples.batch(batch_size, drop_remainder=training).prefetch(tf.data.AUTOTUNE)

import tensorflow as tf

import boxes

names = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer("data/classes.txt", tf.string, -2, tf.int64, -1), -1)


def parse(record):
    fields = tf.io.parse_single_example(record, {"image": tf.io.FixedLenFeature([], tf.string),
                                                 "boxes": tf.io.VarLenFeature(tf.float32),
                                                 "names": tf.io.VarLenFeature(tf.string)})
    image = tf.image.resize_with_pad(tf.io.decode_jpeg(fields["image"], 3), 16, 16) / 255
    classes = tf.cast(names.lookup(tf.sparse.to_dense(fields["names"])), tf.int32)
    return image, tf.reshape(tf.sparse.to_dense(fields["boxes"]), (-1, 4)), classes


def targets(images, corners, classes):
    return images, tf.map_fn(lambda pair: boxes.match(*pair), (corners, classes),
                             fn_output_signature=tf.TensorSpec([16], tf.int32))


scenes = tf.data.TFRecordDataset("data/scenes.tfrecord", "GZIP").map(parse, tf.data.AUTOTUNE)
train = (scenes.skip(8).shuffle(24, seed=1).map(boxes.mirror).padded_batch(4, padding_values=(0.0, 0.0, -1))
         .map(targets).apply(tf.data.experimental.ignore_errors()))
valid = (scenes.take(8).apply(tf.data.experimental.dense_to_ragged_batch(4))
         .map(lambda images, corners, classes: targets(images, corners.to_tensor(), classes.to_tensor(-1))))

model = tf.keras.Sequential([tf.keras.layers.Conv2D(4, 4, 4, activation="softmax"), tf.keras.layers.Reshape((16, 4))])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(train, validation_data=valid, epochs=2)

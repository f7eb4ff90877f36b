from glob import glob

import tensorflow as tf
from tensorflow.keras import layers


class PairedAugment(layers.Layer):
    """Equal seeds make the image and its mask move together."""

    def __init__(self, seed=11):
        super().__init__()
        self.flip_image = layers.RandomFlip("horizontal", seed=seed)
        self.flip_mask = layers.RandomFlip("horizontal", seed=seed)
        self.turn_image = layers.RandomRotation(0.2, interpolation="nearest", seed=seed)
        self.turn_mask = layers.RandomRotation(0.2, interpolation="nearest", seed=seed)

    def call(self, image, mask):
        return self.turn_image(self.flip_image(image)), self.turn_mask(self.flip_mask(mask))


def read_pair(path):
    image = tf.io.decode_png(tf.io.read_file(path), channels=3)
    mask = tf.io.decode_png(tf.io.read_file(tf.strings.regex_replace(path, "images", "masks")), channels=1)
    image = tf.image.convert_image_dtype(tf.image.resize(image, (16, 16), "nearest"), tf.float32)
    return image, tf.cast(tf.image.resize(mask, (16, 16), "nearest"), tf.float32)


def add_weights(image, mask):
    return image, mask, tf.gather(tf.constant([0.2, 0.4, 0.4]), tf.cast(mask[..., 0], tf.int32))


pairs = tf.data.Dataset.from_tensor_slices(sorted(glob("data/images/*.png"))).map(read_pair, tf.data.AUTOTUNE)
train_batches = pairs.skip(8).cache().shuffle(24, seed=3).batch(4).map(PairedAugment()).map(add_weights).prefetch(2)
test_batches = pairs.take(8).batch(4)

inputs = layers.Input((16, 16, 3))
skip = layers.Conv2D(4, 3, padding="same")(inputs)
joined = layers.Concatenate()([skip, layers.UpSampling2D()(layers.MaxPool2D()(skip))])
model = tf.keras.Model(inputs, layers.Conv2D(3, 1, activation="softmax")(joined))
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(train_batches, validation_data=test_batches, epochs=5)

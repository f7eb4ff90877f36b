import tensorflow as tf


class Trainer:
    """Trains a network that doubles the size of an image."""

    def __init__(self, folder, patch, batch_size, steps):
        self.patch, self.steps = patch, steps
        self.train_set = (self._images(f"{folder}/train").cache().repeat().map(self._augment).map(self._pair)
                          .batch(batch_size).prefetch(1))
        self.valid_set = self._images(f"{folder}/valid").map(self._pair).batch(1)
        self.model = tf.keras.Sequential([tf.keras.Input((None, None, 3)), tf.keras.layers.Conv2DTranspose(3, 2, 2)])
        self.optimizer = tf.keras.optimizers.Adam()

    @staticmethod
    def _images(folder):
        paths = tf.data.Dataset.list_files(folder + "/*.png", shuffle=False)
        return paths.map(tf.io.read_file).map(lambda data: tf.io.decode_image(data, 3, expand_animations=False))

    def _augment(self, image):
        image = tf.image.random_crop(image, (self.patch, self.patch, 3))
        return tf.image.rot90(image, tf.random.uniform((), 0, 4, tf.int32))

    def _pair(self, image):
        large = tf.cast(image, tf.float32) / 255
        return {"small": tf.image.resize(large, tf.shape(large)[:2] // 2, "area"), "large": large}

    def evaluate(self):
        scores = [tf.image.psnr(self.model(pair["small"]), pair["large"], 1.0) for pair in self.valid_set]
        return float(tf.reduce_mean(scores))

    @tf.function
    def train_step(self, iterator):
        pair = next(iterator)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.abs(self.model(pair["small"]) - pair["large"]))
        weights = self.model.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

    def train(self):
        print("before:", self.evaluate())
        iterator = iter(self.train_set)
        for _ in range(self.steps):
            self.train_step(iterator)
        print("after:", self.evaluate())

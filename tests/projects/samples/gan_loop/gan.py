import argparse

import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=1)
args = parser.parse_args()
tf.random.set_seed(5)

images = np.load("data/digits.npz")["images"].reshape(-1, 64).astype("float32")
real_images = tf.data.Dataset.from_tensor_slices(images / 127.5 - 1).shuffle(64).batch(8, drop_remainder=True)
print("one batch:", next(iter(real_images.take(1))).shape)

generator = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(64, "tanh")])
critic = tf.keras.Sequential([tf.keras.Input((64,)), tf.keras.layers.Dense(1)])
optimizers = tf.keras.optimizers.Adam(1e-3), tf.keras.optimizers.Adam(1e-3)


@tf.function
def step(real):
    with tf.GradientTape(persistent=True) as tape:
        fake_score = critic(generator(tf.random.normal((8, 4))))
        losses = (tf.reduce_mean(tf.nn.softplus(-fake_score)),
                  tf.reduce_mean(tf.nn.softplus(fake_score) + tf.nn.softplus(-critic(real))))
    for network, optimizer, loss in zip((generator, critic), optimizers, losses):
        optimizer.apply_gradients(zip(tape.gradient(loss, network.trainable_variables), network.trainable_variables))
    return losses


def train(dataset, epochs):
    for epoch in range(epochs):
        for batch in dataset:
            losses = step(batch)
        print(epoch, [float(loss) for loss in losses])


train(real_images, args.epochs)

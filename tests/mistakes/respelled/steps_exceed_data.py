# The data is repeated twice but fit is asked for five epochs of full steps, so the batches run out after the second.
import numpy as np
import tensorflow as tf

EPOCHS, BATCH_SIZE = 5, 16
x = np.linspace(-1, 1, 96, dtype=np.float32).reshape(-1, 1)


def make_input(passes):
    return tf.data.Dataset.from_tensor_slices((x, 3 * x + 1)).shuffle(len(x)).repeat(passes).batch(BATCH_SIZE)


def train(dataset):
    inputs = tf.keras.Input(shape=(1,))
    regressor = tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs))
    regressor.compile(optimizer="sgd", loss="mae")
    return regressor.fit(x=dataset, steps_per_epoch=len(x) // BATCH_SIZE, epochs=EPOCHS, verbose=0)


train_ds = make_input(passes=2)
history = train(train_ds)

import tensorflow as tf
from absl import app, flags

from . import inputs

FLAGS = flags.FLAGS
flags.DEFINE_string("train_pattern", None, "Training shards.")
flags.DEFINE_string("eval_pattern", None, "Evaluation shards.")
flags.DEFINE_integer("epochs", 1, "Epochs.")


def main(_):
    train = inputs.load(FLAGS.train_pattern, 16, 4, training=True)
    held_out = inputs.load(FLAGS.eval_pattern, 16, 4, training=False)
    model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(5, "softmax")])
    model.compile("sgd", "categorical_crossentropy")
    model.fit(train, epochs=FLAGS.epochs, steps_per_epoch=8, validation_data=held_out)


if __name__ == "__main__":
    app.run(main)

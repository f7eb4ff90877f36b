import tensorflow as tf
from tensorflow.keras import layers


def read(path, shuffle):
    return tf.data.experimental.make_csv_dataset(path, 8, label_name="left", num_epochs=1, shuffle=shuffle,
                                                 shuffle_seed=7)


raw_train, raw_test = read("data/train.csv", True), read("data/test.csv", False)
income = layers.Normalization(axis=None)
income.adapt(raw_train.map(lambda row, _: row["income"]))
region = layers.StringLookup(output_mode="one_hot")
region.adapt(raw_train.map(lambda row, _: row["region"]))
age = layers.Discretization([25.0, 40.0, 60.0])
age_code = layers.CategoryEncoding(4, output_mode="one_hot")
cross = layers.HashedCrossing(12, output_mode="one_hot")


def encode(row, label):
    parts = [tf.reshape(income(row["income"]), (-1, 1)), region(row["region"]),
             age_code(age(tf.cast(row["age"], tf.float32))), cross((row["region"], row["plan"]))]
    return tf.concat([tf.cast(part, tf.float32) for part in parts], -1), label


model = tf.keras.Sequential([layers.Dense(1, "sigmoid")])
model.compile("adam", "binary_crossentropy")
model.fit(raw_train.map(encode).prefetch(2), epochs=6)
model.evaluate(raw_test.map(encode))

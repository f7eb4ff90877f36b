import tensorflow as tf
from tensorflow.keras import layers


def standardize(text):
    text = tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), "([?¿.,])", r" \1 ")
    return tf.strings.join(["[start]", tf.strings.strip(text), "[end]"], " ")


def columns(line):
    parts = tf.strings.split(line, "\t")
    return parts[0], parts[1]


pairs = tf.data.TextLineDataset("data/pairs.tsv").map(columns)
source_ids = layers.TextVectorization(max_tokens=50)
target_ids = layers.TextVectorization(max_tokens=50, standardize=standardize)
source_ids.adapt(pairs.map(lambda source, target: source).batch(16))
target_ids.adapt(pairs.map(lambda source, target: target).batch(16))


def batches(dataset):
    return (dataset.map(lambda source, target: (source_ids(source), target_ids(target)))
            .filter(lambda source, target: tf.size(source) <= 11)
            .bucket_by_sequence_length(lambda source, target: tf.shape(source)[0], [5, 9], [8, 4, 2])
            .map(lambda source, target: ({"source": source, "prefix": target[:, :-1]}, target[:, 1:]))
            .prefetch(tf.data.AUTOTUNE))


train_ds = batches(pairs.skip(16).shuffle(64, seed=4))
val_ds = batches(pairs.take(16))

source, prefix = (layers.Input((None,), dtype="int64", name=name) for name in ("source", "prefix"))
state = layers.GRU(8)(layers.Embedding(50, 8)(source))
decoded = layers.GRU(8, return_sequences=True)(layers.Embedding(50, 8)(prefix), initial_state=[state])
model = tf.keras.Model({"source": source, "prefix": prefix}, layers.Dense(50, "softmax")(decoded))
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(train_ds, epochs=2, validation_data=val_ds)

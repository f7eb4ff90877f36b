import os

import numpy as np
import tensorflow as tf
from tensorflow import keras

layers = keras.layers
Dataset = tf.data.Dataset
rng = np.random.default_rng(3)
pictures = Dataset.from_tensor_slices(rng.uniform(0, 255, (6, 9, 12, 3)).astype("float32")).batch(3)
notes = ["The mill, the RACE!", "wheel", "grain and flour and grain", "", "Čaj für zwei", "the wheel turns"]
texts = Dataset.from_tensor_slices(notes).batch(4)
words = Dataset.from_tensor_slices([["oak"], ["ash"], ["elm"], ["a rather longer name than most"], [""]]).batch(3)
numbers = Dataset.from_tensor_slices(np.int64([[1, 2], [7, 2], [0, 3], [5, 5], [-0, 6]])).batch(3)
reals = rng.normal(size=(7, 3)).astype("float32")


def through(dataset, *steps):
    return dataset.map(lambda x: tuple(step(x) for step in steps))


def adapted(layer, data):
    layer.adapt(data)
    return layer


def folder_of(suffix, content):
    root = "classes" + suffix
    for index in range(9):
        os.makedirs(f"{root}/kind{index % 3}", exist_ok=True)
        tf.io.write_file(f"{root}/kind{index % 3}/{index}{suffix}", content(index))
    return root


def picture(index):
    return tf.io.encode_png(rng.integers(0, 256, (7 + index, 11, 3), dtype=np.uint8))


#: rescaling_resizing_cropping
ds = through(pictures, layers.Rescaling(1 / 127.5, -1), layers.Resizing(5, 7), layers.CenterCrop(4, 6), layers.CenterCrop(12, 12))

#: resizing_methods
methods = "nearest bicubic area lanczos3 lanczos5".split()
ds = through(pictures, *(layers.Resizing(6, 5, interpolation=method) for method in methods))

#: resizing_to_aspect
ds = through(pictures, layers.Resizing(6, 4, crop_to_aspect_ratio=True), layers.Resizing(8, 8, pad_to_aspect_ratio=True))

#: normalization
given = layers.Normalization(mean=[1, 2, 3], variance=[4, 5, 6], invert=True)
ds = through(Dataset.from_tensor_slices(reals).batch(4), adapted(layers.Normalization(), reals), given)

#: discretization
modes = ("int", "one_hot", "multi_hot", "count")
ds = through(Dataset.from_tensor_slices(reals).batch(4), *(layers.Discretization([-0.5, 0.0, 0.7], output_mode=mode) for mode in modes))

#: string_lookup
modes = ("int", "one_hot", "multi_hot", "count")
ds = through(words, *(layers.StringLookup(vocabulary=["oak", "elm"], num_oov_indices=3, output_mode=mode) for mode in modes))

#: inverted_and_masked_lookup
forward = layers.StringLookup(vocabulary=["oak", "elm"], mask_token="")
back = layers.StringLookup(vocabulary=["oak", "elm"], mask_token="", invert=True)
ds = words.map(lambda x: back(forward(x)))

#: integer_lookup
ds = through(numbers, adapted(layers.IntegerLookup(max_tokens=4, num_oov_indices=2), [2, 2, 5]), layers.IntegerLookup(vocabulary=list(range(8)), num_oov_indices=0))

#: hashing
ds = through(words, layers.Hashing(97), layers.Hashing(97, salt=[3, 8]), layers.Hashing(5, mask_value="", output_mode="one_hot"))

#: hashing_of_integers
ds = through(numbers, layers.Hashing(11), layers.Hashing(11, salt=4))

#: hashed_crossing
cross = layers.HashedCrossing(1000)
ds = Dataset.zip((words, numbers)).map(lambda word, number: cross((word, number[:, :1])))

#: category_encoding
ds = through(numbers, *(layers.CategoryEncoding(8, output_mode=mode) for mode in ("one_hot", "multi_hot", "count")))

#: text_ids
ds = through(texts, adapted(layers.TextVectorization(), notes), adapted(layers.TextVectorization(6, output_sequence_length=3), notes))

#: text_of_single_lines
ds = Dataset.from_tensor_slices(notes).map(adapted(layers.TextVectorization(ngrams=2), notes))

#: text_bags
modes = ("multi_hot", "count", "tf_idf")
ds = through(texts, *(adapted(layers.TextVectorization(14, ngrams=(1, 3), output_mode=mode), notes) for mode in modes))

#: text_ragged_characters
ds = texts.map(adapted(layers.TextVectorization(split="character", ragged=True, standardize=None), notes))

#: text_sparse
ds = texts.map(adapted(layers.TextVectorization(output_mode="count", sparse=True), notes))

#: text_with_own_standardization
def clean(text):
    return tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), "[aeiou]", "")

ds = texts.map(adapted(layers.TextVectorization(standardize=clean), notes))

#: fixed_colour_layers
ds = through(pictures, layers.AutoContrast(), layers.Equalization())

#: mel_spectrogram {"tolerance": 0.02}
ds = Dataset.from_tensors(rng.normal(size=(2, 300)).astype("float32")).map(layers.MelSpectrogram(64, 32, num_mel_bins=8))

#: layers_whose_range_is_one_value
# Nothing is left to chance, so the values can be compared.
steps = [
    layers.RandomRotation((0.07, 0.07)),
    layers.RandomRotation((0.3, 0.3), fill_mode="wrap", interpolation="nearest"),
    layers.RandomZoom((0.4, 0.4), fill_mode="constant", fill_value=9),
    layers.RandomTranslation((0.3, 0.3), (-0.6, -0.6), fill_mode="nearest"),
    layers.RandomTranslation((-1.0, -1.0), (0.9, 0.9)),
    layers.RandomBrightness((0.2, 0.2)),
    layers.RandomSaturation((0.7, 0.7)),
    layers.RandomSharpness((0.8, 0.8)),
    layers.RandomGrayscale(1.0),
]
ds = pictures.map(lambda x: tuple(step(x, training=True) for step in steps))

#: random_geometry {"random": true}
steps = [layers.RandomFlip(), layers.RandomCrop(5, 6), layers.RandomShear(0.2, 0.2), layers.RandomPerspective(), layers.RandomErasing()]
ds = pictures.map(lambda x: tuple(step(x, training=True) for step in steps))

#: random_colour {"random": true}
steps = [layers.RandomContrast(0.3), layers.RandomHue(0.3), layers.RandomGaussianBlur(), layers.RandomPosterization(4), layers.RandomInvert(), layers.Solarization(), layers.GaussianNoise(1.0), layers.Dropout(0.2)]
ds = pictures.map(lambda x: tuple(step(x, training=True) for step in steps))

#: random_policies {"random": true}
steps = [layers.RandAugment(), layers.MixUp(), layers.CutMix(), layers.RandomElasticTransform()]
ds = pictures.map(lambda x: tuple(step(x, training=True) for step in steps))

#: image_folders
ds = keras.utils.image_dataset_from_directory(folder_of(".png", picture), image_size=(5, 6), batch_size=4, seed=1, color_mode="grayscale", crop_to_aspect_ratio=True)

#: image_folders_unbatched
ds = keras.utils.image_dataset_from_directory(folder_of(".png", picture), image_size=(5, 6), batch_size=None, seed=2, label_mode="categorical", interpolation="nearest")

#: text_folders
ds = keras.utils.text_dataset_from_directory(folder_of(".txt", lambda index: notes[index % 6]), batch_size=4, seed=3, max_length=7, validation_split=0.25, subset="training")

#: audio_folders
def sound(index):
    return tf.audio.encode_wav(rng.uniform(-1, 1, (20 + index, 1)).astype("float32"), 8000)

ds = keras.utils.audio_dataset_from_directory(folder_of(".wav", sound), batch_size=4, seed=4)

#: ragged_audio_folders
def sound(index):
    return tf.audio.encode_wav(rng.uniform(-1, 1, (5 + index, 1)).astype("float32"), 8000)

ds = keras.utils.audio_dataset_from_directory(folder_of(".wav", sound), batch_size=4, seed=4, ragged=True)

#: time_series
series = rng.normal(size=(40, 2))
ds = keras.utils.timeseries_dataset_from_array(series[:-6], series[6:, 0], 3, sequence_stride=2, sampling_rate=2, batch_size=4, shuffle=True, seed=5)

#: split_dataset
ds = keras.utils.split_dataset(Dataset.range(12).map(lambda x: (x, x * x)), left_size=0.5, shuffle=True, seed=6)[0].batch(4)

#: feature_space
table = {"age": reals[:5, 0], "tree": np.array(["oak", "ash", "oak", "elm", "fir"]), "count": np.int64([1, 2, 1, 4, 2])}
rows = Dataset.from_tensor_slices(table)
kinds = {"age": "float_normalized", "tree": "string_categorical", "count": "integer_categorical"}
space = adapted(keras.utils.FeatureSpace(kinds, crosses=[("tree", "count")], crossing_dim=4), rows)
ds = rows.batch(3).map(space)

#: small_model_in_a_map
keras.utils.set_random_seed(1)
model = keras.Sequential([layers.Conv2D(2, 3, strides=2, padding="same", activation="relu"), layers.GlobalAveragePooling2D(), layers.Dense(2)])
model(tf.zeros((1, 9, 12, 3)))
ds = pictures.map(model)

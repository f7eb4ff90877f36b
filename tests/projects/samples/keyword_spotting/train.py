import tensorflow as tf

train_audio, val_audio = tf.keras.utils.audio_dataset_from_directory(
    "data", batch_size=4, validation_split=0.2, subset="both", seed=9, output_sequence_length=1600)


def mfcc(audio, label):
    spectrum = tf.abs(tf.signal.stft(tf.squeeze(audio, -1), frame_length=200, frame_step=100))
    mel = tf.tensordot(spectrum, tf.signal.linear_to_mel_weight_matrix(20, 129, 8000, 60.0, 3800.0), 1)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-6))[..., :10], label


def shift_and_noise(audio, label):
    audio = tf.roll(audio, tf.random.uniform((), -100, 100, tf.int32), axis=1)
    return audio + tf.random.normal(tf.shape(audio), stddev=0.01), label


train_features = train_audio.map(shift_and_noise).map(mfcc, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
val_features = val_audio.map(mfcc, tf.data.AUTOTUNE).cache()
for features, _ in train_features.take(1):
    shape = features.shape[1:]

model = tf.keras.Sequential([tf.keras.Input(shape), tf.keras.layers.Flatten(), tf.keras.layers.Dense(3, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(train_features, validation_data=val_features, epochs=10, callbacks=[tf.keras.callbacks.EarlyStopping()])

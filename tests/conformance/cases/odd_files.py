import tensorflow as tf


def survivors(kind, decode, tried=lambda record: True):
    """The name, shape and a checksum of each file of a family that decodes. See make_odd_files.py."""

    def summary(record):
        decoded = decode(tf.strings.substr(record, 48, 1000000))
        values = tf.cast(tf.reshape(decoded, [-1]), tf.int64)
        checksum = tf.reduce_sum(values * tf.range(1, tf.size(values, tf.int64) + 1))
        numbers = tf.concat([tf.shape(decoded, tf.int64), [checksum]], 0)
        text = tf.strings.reduce_join(tf.strings.as_string(numbers), separator=" ")
        return tf.strings.strip(tf.strings.substr(record, 0, 48)) + ": " + text

    files = tf.data.TFRecordDataset(f"data/odd/{kind}.tfrecord.gz", "GZIP")
    return files.filter(tried).map(summary).ignore_errors().batch(1000)


#: odd_wav
ds = survivors("wav", lambda file: tf.audio.decode_wav(file).audio * 32768)
#: odd_bmp_to_0
ds = survivors("bmp", lambda file: tf.io.decode_image(file, 0))
#: odd_bmp_to_1
ds = survivors("bmp", lambda file: tf.io.decode_image(file, 1))
#: odd_bmp_to_3
ds = survivors("bmp", lambda file: tf.io.decode_image(file, 3))
#: odd_bmp_to_4
ds = survivors("bmp", lambda file: tf.io.decode_image(file, 4))
#: odd_bmp_by_its_own_decoder
ds = survivors("bmp", lambda file: tf.io.decode_bmp(file))
#: odd_png_to_0
ds = survivors("png", lambda file: tf.io.decode_png(file, 0))
#: odd_png_to_1
ds = survivors("png", lambda file: tf.io.decode_png(file, 1))
#: odd_png_to_3
ds = survivors("png", lambda file: tf.io.decode_png(file, 3))
#: odd_png_to_4
ds = survivors("png", lambda file: tf.io.decode_png(file, 4))
#: odd_png_to_1_of_16_bits
ds = survivors("png", lambda file: tf.io.decode_png(file, 1, tf.uint16))
#: odd_png_to_4_of_16_bits
ds = survivors("png", lambda file: tf.io.decode_png(file, 4, tf.uint16))
#: odd_jpeg_to_0
ds = survivors("jpeg", lambda file: tf.io.decode_jpeg(file, 0))
#: odd_jpeg_to_1
ds = survivors("jpeg", lambda file: tf.io.decode_jpeg(file, 1))
#: odd_jpeg_to_3
ds = survivors("jpeg", lambda file: tf.io.decode_jpeg(file, 3))
#: odd_jpeg_recovered
# TensorFlow can loop for ever on a file that ends in half a marker.
ds = survivors(
    "jpeg",
    lambda file: tf.io.decode_jpeg(file, try_recover_truncated=True),
    lambda record: tf.strings.substr(record, -1, 1) != b"\xff",
)
#: odd_jpeg_beyond_recovery {"error": ["never returns"]}
files = tf.data.Dataset.from_tensors("data/odd/no_end_marker.jpg").map(tf.io.read_file)
ds = files.map(lambda file: tf.io.decode_jpeg(file + b"\0" * 40 + b"\xff", try_recover_truncated=True))
#: odd_jpeg_in_part
ds = survivors("jpeg", lambda file: tf.io.decode_jpeg(file, acceptable_fraction=0.3))
#: odd_jpeg_corner
ds = survivors("jpeg", lambda file: tf.io.decode_and_crop_jpeg(file, [0, 0, 4, 4]))
#: odd_jpeg_shape
ds = survivors("jpeg", lambda file: tf.io.extract_jpeg_shape(file))
#: odd_gif
ds = survivors("gif", lambda file: tf.io.decode_gif(file))

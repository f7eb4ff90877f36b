import tensorflow as tf

Dataset = tf.data.Dataset
picture = tf.io.decode_png(tf.io.read_file("data/basic/chelsea.png"), channels=3)
unit = tf.image.convert_image_dtype(picture[:4, :4], tf.float32)
seeds = Dataset.range(12).batch(2, drop_remainder=True)
once = Dataset.range(1)

#: distorted_box_around_objects
BOXES = [[[0.1, 0.2, 0.5, 0.9], [0.6, 0.0, 1.0, 0.3]]]
ds = Dataset.range(80).batch(2, drop_remainder=True).map(lambda seed: tuple(tf.image.stateless_sample_distorted_bounding_box(
    [375, 500, 3], BOXES, seed, min_object_covered=0.6, aspect_ratio_range=[0.5, 2.0], max_attempts=10)))
#: imagenet_crop_has_the_right_shape
def crop(data):
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        tf.image.extract_jpeg_shape(data), tf.zeros([1, 0, 4]), use_image_if_no_bounding_boxes=True)
    image = tf.io.decode_and_crop_jpeg(data, tf.concat([begin[:2], size[:2]], 0), channels=3)
    return tf.reduce_all(tf.shape(image)[:2] == size[:2])
ds = Dataset.from_tensors("data/basic/coffee.jpg").map(tf.io.read_file).repeat(20).map(crop).batch(20)
#: stateless_gamma
ds = seeds.map(lambda seed: tf.random.stateless_gamma([2, 3], seed, [0.2, 1.0, 7.5], beta=2.0))
#: stateless_truncated_normal
ds = seeds.map(lambda seed: (tf.random.stateless_truncated_normal([11], seed), tf.random.stateless_normal([3], seed, dtype=tf.float64)))
#: stateless_categorical
ds = seeds.map(lambda seed: tf.random.stateless_categorical([[0.0, 1.0, -1.0], [2.0, 0.0, 2.0]], 5, seed))
#: split_and_fold_in
ds = seeds.map(lambda seed: (tf.random.split(seed, 3), tf.random.split(tf.cast(seed, tf.int32)), tf.random.fold_in(seed, seed[0])))
#: stateless_colour
ds = seeds.map(lambda seed: (tf.image.stateless_random_hue(unit, 0.4, seed), tf.image.stateless_random_saturation(unit, 0.2, 3.0, seed),
                             tf.image.stateless_random_contrast(unit, 0.5, 2.0, seed)))
#: stateless_jpeg_quality
ds = seeds.take(2).map(lambda seed: tf.image.stateless_random_jpeg_quality(picture, 30, 90, seed))
#: stateless_flip_of_a_batch
ds = seeds.map(lambda seed: tf.image.stateless_random_flip_up_down(tf.stack([picture[:2, :1]] * 3), seed))
#: seeded_draws_outside_functions
tf.random.set_seed(3)
ds = Dataset.from_tensors((tf.random.uniform([3]), tf.random.normal([3]), tf.random.shuffle(tf.range(6)), tf.random.gamma([2], 0.4)))
#: shuffles_draw_from_the_global_seed
tf.random.set_seed(1234)
unused = Dataset.range(3).shuffle(3)
ds = Dataset.zip(Dataset.range(9).shuffle(9), Dataset.list_files("data/basic/items-*").repeat()).batch(9)
#: global_seed_changes_between_stages
first = Dataset.range(8).shuffle(8, seed=1)
tf.random.set_seed(7)
ds = first.shuffle(4, seed=2).batch(8)
#: one_seed_flips_image_and_mask_alike
def flip(_):
    return tf.reduce_all(tf.image.random_flip_left_right(picture, seed=5) == tf.image.random_flip_left_right(picture + 0, seed=5))
ds = Dataset.range(30).map(flip).batch(30)
#: colour_spaces
ds = once.map(lambda _: (tf.image.rgb_to_hsv(unit), tf.image.hsv_to_rgb(unit), tf.image.rgb_to_yuv(unit), tf.image.adjust_gamma(unit, 0.7, 1.1)))
#: colour_of_integers
ds = once.map(lambda _: (tf.image.adjust_brightness(picture[:2], 0.4), tf.image.adjust_contrast(picture[:2], 2.5), tf.image.rgb_to_grayscale(picture[:2]),
                         tf.image.convert_image_dtype(picture[:1], tf.uint16)))
#: other_filters {"tolerance": 0.01}
METHODS = ["bicubic", "lanczos5", "gaussian", "mitchellcubic"]
ds = once.map(lambda _: tuple(tf.image.resize(picture, [3, 12], method, antialias=True) for method in METHODS))
#: version_one_resize
old = tf.compat.v1.image
ds = once.map(lambda _: (old.resize_images(picture, [3, 4]), old.resize_bilinear([picture], [4, 3], align_corners=True),
                         old.resize_nearest_neighbor([picture], [4, 5])))
#: crop_and_resize
ds = once.map(lambda _: tf.image.crop_and_resize([unit], [[0.1, 0.0, 0.8, 1.3], [0.9, 0.9, 0.2, 0.1]], [0, 0], [2, 3]))
#: gif_frames
ds = Dataset.from_tensors("data/formats/blink.gif").map(tf.io.read_file).map(
    lambda data: (tf.io.decode_gif(data), tf.io.decode_image(data), tf.io.decode_image(data, 3, tf.float32, expand_animations=False)))
#: bmp
ds = Dataset.from_tensors("data/formats/tile.bmp").map(tf.io.read_file).map(
    lambda data: (tf.io.decode_bmp(data), tf.io.decode_image(data, channels=4)))
#: bmp_is_not_read_as_jpeg {"error": ["tile.bmp", "decode_image"]}
ds = Dataset.from_tensors("data/formats/tile.bmp").map(tf.io.read_file).map(tf.io.decode_jpeg)
#: png_of_16_bits
ds = Dataset.from_tensors("data/formats/depth.png").map(tf.io.read_file).map(
    lambda data: (tf.io.decode_png(data, dtype=tf.uint16), tf.io.decode_png(data, 3), tf.io.decode_image(data, dtype=tf.float32)))
#: mfcc {"tolerance": 0.01}
def features(path):
    sound = tf.audio.decode_wav(tf.io.read_file(path), 1).audio[:, 0]
    energy = tf.abs(tf.signal.stft(sound, 50, 200, window_fn=tf.signal.hamming_window, pad_end=True))
    mel = tf.tensordot(energy, tf.signal.linear_to_mel_weight_matrix(6, 33, 8000), 1)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-2))
ds = Dataset.from_tensors("data/words/halt_1.wav").map(features)
#: patches
ds = Dataset.from_tensors([picture[:5, :4, :2]]).map(lambda images: (
    tf.image.extract_patches(images, [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"),
    tf.image.extract_patches(images, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 2, 1], "SAME")))

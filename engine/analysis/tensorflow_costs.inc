// Written by tests/workloads/calibrate.py from TensorFlow 2.19.1 on 2 cores.
constexpr double sequentialCallMicroseconds = 54.9;
constexpr double parallelCallMicroseconds = 73.9;
constexpr double fusedCallMicroseconds = 42.4;
constexpr double outputMicroseconds = 1.28;
constexpr double componentMicroseconds = 0.209;
constexpr double openingMicroseconds = 31.1;
constexpr double handOverMicroseconds = 6;
constexpr double wakingHandOverMicroseconds = 13.3;
constexpr double interleavedHandOverMicroseconds = 11.1;
constexpr double consumerMicroseconds = 53;
constexpr std::array<CostRow, 14> stageCosts = {{
    {"take", 0.468, 1},
    {"shuffle", 0.659, 1},
    {"interleave flat_map", 1.57, 1},
    {"from_tensor_slices", 2.11, 1},
    {"unbatch rebatch", 1.22, 1},
    {"cache", 1.14, 1},
    {"window", 4.73, 1},
    {"batch", 0.621, 2.82},
    {"padded_batch", 0.812, 0.588},
    {"ragged_batch sparse_batch", 89.8, 1},
    {"tfrecord", 2.23, 12.1},
    {"compressed", 2.89, 3.72},
    {"text_lines fixed_length_records", 2.29, 29.5},
    {"csv", 2.73, 1},
}};
constexpr std::array<CostRow, 36> functionCosts = {{
    {"tf.multiply", 0.5, 1.31},
    {"broadcast", 0.815, 7.39},
    {"tf.cast", 0.5, 3.36},
    {"tf.exp tf.math.log tf.math.log1p tf.tanh tf.sigmoid tf.sin tf.cos tf.pow", 1.93, 0.25},
    {"tf.reduce_sum tf.reduce_mean tf.reduce_max tf.reduce_min", 2.73, 0.57},
    {"tf.stack tf.concat", 0.708, 9.51},
    {"Tensor.__getitem__ tf.slice tf.image.crop_to_bounding_box", 2.59, 3.52},
    {"tf.pad tf.image.pad_to_bounding_box", 1.27, 3.79},
    {"tf.one_hot", 0.5, 0.505},
    {"tf.gather", 0.535, 1.93},
    {"tf.sort tf.argsort tf.math.top_k", 5.52, 0.767},
    {"tf.matmul tf.tensordot", 4.99, 0.25},
    {"tf.signal.stft tf.signal.rfft", 18.3, 0.447},
    {"tf.random.uniform tf.random.normal", 0.924, 1.35},
    {"tf.io.parse_example tf.io.parse_single_example tf.io.parse_single_sequence_example", 4.8, 6.64},
    {"tf.io.decode_csv", 2.39, 4.45},
    {"tf.io.read_file", 4.42, 2.11},
    {"tf.strings.lower tf.strings.upper tf.strings.strip tf.strings.substr", 0.5, 10.6},
    {"tf.strings.split tf.strings.bytes_split tf.strings.unicode_split", 59.8, 6.32},
    {"tf.strings.regex_replace tf.strings.regex_full_match", 2.03, 2.02},
    {"tf.strings.to_hash_bucket_fast", 1.78, 2.59},
    {"tf.strings.to_number tf.strings.as_string", 0.99, 2.41},
    {"tf.strings.join tf.strings.reduce_join tf.strings.ngrams", 0.5, 2.34},
    {"LookupTable.lookup", 2.16, 1.2},
    {"RaggedTensor.to_tensor tf.sparse.to_dense", 6, 5.24},
    {"tf.io.decode_jpeg tf.io.decode_and_crop_jpeg tf.io.decode_image tf.io.encode_jpeg", 10.2, 1.3},
    {"tf.io.decode_png", 3.99, 1.33},
    {"tf.image.resize tf.image.resize_with_pad tf.image.crop_and_resize", 2.26, 2.43},
    {"tf.image.flip_left_right tf.image.flip_up_down tf.reverse", 0.5, 3.36},
    {"tf.image.random_flip_left_right tf.image.random_flip_up_down tf.cond", 10.8, 3.69},
    {"tf.image.random_crop tf.image.central_crop tf.image.resize_with_crop_or_pad", 8.37, 3.21},
    {"tf.image.convert_image_dtype", 2.72, 4.07},
    {"tf.image.random_brightness", 5.66, 2.76},
    {"tf.image.random_contrast tf.image.adjust_contrast", 7.54, 0.431},
    {"tf.image.random_saturation tf.image.adjust_saturation tf.image.random_hue tf.image.adjust_hue", 5.05, 1.11},
    {"tf.image.per_image_standardization", 12.4, 0.25},
}};

// Written by tests/workloads/calibrate.py from TensorFlow 2.19.1 on 2 cores.
constexpr double sequentialCallMicroseconds = 33.4;
constexpr double parallelCallMicroseconds = 56.9;
constexpr double fusedCallMicroseconds = 28.7;
constexpr double outputMicroseconds = 0.5;
constexpr double builtinOutputMicroseconds = 0.0824;
constexpr double componentMicroseconds = 0.121;
constexpr double openingMicroseconds = 10.6;
constexpr double handOverMicroseconds = 6;
constexpr double wakingHandOverMicroseconds = 9.34;
constexpr double interleavedHandOverMicroseconds = 8.12;
constexpr double consumerMicroseconds = 64.2;
constexpr std::array<CostRow, 14> stageCosts = {{
    {"take", 0.103, 0, 1},
    {"shuffle", 0.5, 0, 1},
    {"interleave flat_map", 1.02, 0, 1},
    {"from_tensor_slices", 1.23, 0, 1},
    {"unbatch rebatch", 0.932, 0, 1},
    {"cache", 1.22, 0, 1},
    {"window", 4.28, 0, 1},
    {"batch", 0.306, 0.025, 0.741},
    {"padded_batch", 0.699, 0.0363, 0.847},
    {"ragged_batch sparse_batch", 70, 0, 1},
    {"tfrecord", 2.33, 0.0559, 8.95},
    {"compressed", 2.02, 0.122, 3.56},
    {"text_lines fixed_length_records", 1.37, 0.0453, 21.7},
    {"csv", 1.85, 0, 1},
}};
constexpr std::array<CostRow, 36> functionCosts = {{
    {"tf.multiply", 1.95, 0.0678, 0.926},
    {"broadcast", 2.22, 0.406, 4.18},
    {"tf.cast", 0.937, 0.153, 2.96},
    {"tf.exp tf.math.log tf.math.log1p tf.tanh tf.sigmoid tf.sin tf.cos tf.pow", 1.47, 0.0513, 0.25},
    {"tf.reduce_sum tf.reduce_mean tf.reduce_max tf.reduce_min", 1.25, 0.338, 0.334},
    {"tf.stack tf.concat", 1.08, 0.688, 7.01},
    {"Tensor.__getitem__ tf.slice tf.image.crop_to_bounding_box", 2.08, 0.232, 2.93},
    {"tf.pad tf.image.pad_to_bounding_box", 5.43, 0.23, 3.53},
    {"tf.one_hot", 2.16, 0.14, 0.58},
    {"tf.gather", 0.786, 0.12, 1.66},
    {"tf.sort tf.argsort tf.math.top_k", 3.8, 0.292, 0.879},
    {"tf.matmul tf.tensordot", 4.91, 0.208, 0.25},
    {"tf.signal.stft tf.signal.rfft", 16.1, 3.13, 0.458},
    {"tf.random.uniform tf.random.normal", 2.19, 0.206, 1.15},
    {"tf.io.parse_example tf.io.parse_single_example tf.io.parse_single_sequence_example", 5.44, 0.428, 4.95},
    {"tf.io.decode_csv", 1.5, 0.222, 4.26},
    {"tf.io.read_file", 9.59, 8.18, 1.62},
    {"tf.strings.lower tf.strings.upper tf.strings.strip tf.strings.substr", 1.04, 0.275, 8.72},
    {"tf.strings.split tf.strings.bytes_split tf.strings.unicode_split", 20.8, 0.177, 4.4},
    {"tf.strings.regex_replace tf.strings.regex_full_match", 1.22, 0.624, 1.05},
    {"tf.strings.to_hash_bucket_fast", 1.87, 0.0386, 1.81},
    {"tf.strings.to_number tf.strings.as_string", 0.5, 0.0504, 1.62},
    {"tf.strings.join tf.strings.reduce_join tf.strings.ngrams", 0.565, 0.172, 1.59},
    {"LookupTable.lookup", 0.949, 0.0625, 0.603},
    {"RaggedTensor.to_tensor tf.sparse.to_dense", 2.62, 0.221, 2.89},
    {"tf.io.decode_jpeg tf.io.decode_and_crop_jpeg tf.io.decode_image tf.io.encode_jpeg", 12.9, 5.21, 1.04},
    {"tf.io.decode_png", 3.2, 1.64, 1.02},
    {"tf.image.resize tf.image.resize_with_pad tf.image.crop_and_resize", 2.16, 0.675, 1.75},
    {"tf.image.flip_left_right tf.image.flip_up_down tf.reverse", 0.579, 0.257, 1.73},
    {"tf.image.random_flip_left_right tf.image.random_flip_up_down tf.cond", 4.58, 0.236, 1.32},
    {"tf.image.random_crop tf.image.central_crop tf.image.resize_with_crop_or_pad", 2.73, 0.3, 0.94},
    {"tf.image.convert_image_dtype", 2.47, 0.158, 2.06},
    {"tf.image.random_brightness", 2.16, 0.287, 1.33},
    {"tf.image.random_contrast tf.image.adjust_contrast", 3.41, 0.948, 0.323},
    {"tf.image.random_saturation tf.image.adjust_saturation tf.image.random_hue tf.image.adjust_hue", 2.62, 0.422, 0.524},
    {"tf.image.per_image_standardization", 5.84, 1.85, 0.25},
}};

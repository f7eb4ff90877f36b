// Written by tests/workloads/calibrate.py from TensorFlow 2.19.1 on 2 cores.
constexpr double sequentialCallMicroseconds = 26.3;
constexpr double parallelCallMicroseconds = 41.8;
constexpr double fusedCallMicroseconds = 24.6;
constexpr double outputMicroseconds = 0.429;
constexpr double builtinOutputMicroseconds = 0.0966;
constexpr double componentMicroseconds = 0.0909;
constexpr double openingMicroseconds = 7.56;
constexpr double handOverMicroseconds = 2.45;
constexpr double wakingHandOverMicroseconds = 7.37;
constexpr double interleavedHandOverMicroseconds = 4;
constexpr double consumerMicroseconds = 36.2;
constexpr std::array<CostRow, 14> stageCosts = {{
    {"take", 0.125, 0, 1},
    {"shuffle", 0.403, 0, 1},
    {"interleave flat_map", 0.477, 0, 1},
    {"from_tensor_slices", 0.796, 0, 1},
    {"unbatch rebatch", 0.385, 0, 1},
    {"cache", 0.537, 0, 1},
    {"window", 2.47, 0, 1},
    {"batch", 0.332, 0.0245, 13.2},
    {"padded_batch", 0.283, 0.0412, 5.22},
    {"ragged_batch sparse_batch", 31.8, 0, 1},
    {"tfrecord", 1.05, 0.107, 7.02},
    {"compressed", 0.956, 0.173, 1.51},
    {"text_lines fixed_length_records", 0.688, 0.118, 18.3},
    {"csv", 0.954, 0, 1},
}};
constexpr std::array<CostRow, 36> functionCosts = {{
    {"tf.multiply", 1.28, 0.0798, 1.02},
    {"broadcast", 3.05, 0.522, 13.6},
    {"tf.cast", 1.63, 0.177, 6.15},
    {"tf.exp tf.math.log tf.math.log1p tf.tanh tf.sigmoid tf.sin tf.cos tf.pow", 1.54, 0.0847, 0.25},
    {"tf.reduce_sum tf.reduce_mean tf.reduce_max tf.reduce_min", 2.39, 0.292, 0.606},
    {"tf.stack tf.concat", 2.05, 0.521, 12.1},
    {"Tensor.__getitem__ tf.slice tf.image.crop_to_bounding_box", 2.45, 0.175, 3.26},
    {"tf.pad tf.image.pad_to_bounding_box", 4.78, 0.282, 2.37},
    {"tf.one_hot", 1.43, 0.181, 0.426},
    {"tf.gather", 1.3, 0.193, 1.24},
    {"tf.sort tf.argsort tf.math.top_k", 4.05, 0.328, 0.806},
    {"tf.matmul tf.tensordot", 3.79, 0.346, 0.25},
    {"tf.signal.stft tf.signal.rfft", 14.4, 3.09, 0.298},
    {"tf.random.uniform tf.random.normal", 0.832, 0.233, 1.34},
    {"tf.io.parse_example tf.io.parse_single_example tf.io.parse_single_sequence_example", 4.89, 0.316, 5.06},
    {"tf.io.decode_csv", 2.67, 0.217, 3.96},
    {"tf.io.read_file", 9.37, 9.63, 1.76},
    {"tf.strings.lower tf.strings.upper tf.strings.strip tf.strings.substr", 1.22, 0.274, 11.3},
    {"tf.strings.split tf.strings.bytes_split tf.strings.unicode_split", 33.9, 0.179, 12.6},
    {"tf.strings.regex_replace tf.strings.regex_full_match", 1.73, 1.23, 1.44},
    {"tf.strings.to_hash_bucket_fast", 1.07, 0.0405, 1.1},
    {"tf.strings.to_number tf.strings.as_string", 1.21, 0.0784, 1.58},
    {"tf.strings.join tf.strings.reduce_join tf.strings.ngrams", 1.44, 0.964, 1.06},
    {"LookupTable.lookup", 2.45, 0.0905, 0.455},
    {"RaggedTensor.to_tensor tf.sparse.to_dense", 4.14, 0.205, 2.43},
    {"tf.io.decode_jpeg tf.io.decode_and_crop_jpeg tf.io.decode_image tf.io.encode_jpeg", 13, 16.3, 1.49},
    {"tf.io.decode_png", 4.06, 2.56, 1.03},
    {"tf.image.resize tf.image.resize_with_pad tf.image.crop_and_resize", 3.34, 0.615, 3.32},
    {"tf.image.flip_left_right tf.image.flip_up_down tf.reverse", 1.68, 0.274, 1.77},
    {"tf.image.random_flip_left_right tf.image.random_flip_up_down tf.cond", 7.94, 0.321, 1.51},
    {"tf.image.random_crop tf.image.central_crop tf.image.resize_with_crop_or_pad", 6.14, 0.533, 1.13},
    {"tf.image.convert_image_dtype", 2.27, 0.255, 2.77},
    {"tf.image.random_brightness", 4.93, 0.285, 1.49},
    {"tf.image.random_contrast tf.image.adjust_contrast", 6.05, 1.43, 0.333},
    {"tf.image.random_saturation tf.image.adjust_saturation tf.image.random_hue tf.image.adjust_hue", 5.03, 0.791, 0.741},
    {"tf.image.per_image_standardization", 8.43, 1.8, 0.25},
}};

import numpy as np
import tensorflow as tf

D = tf.data.Dataset
X = tf.data.experimental
v1 = tf.compat.v1
#: part_changed_after_it_is_assigned
first, second, part = tf.data.Options(), tf.data.Options(), X.ThreadingOptions()
old = first.threading
first.threading = part
second.experimental_threading = part
part.private_threadpool_size = 3
old.private_threadpool_size = 5
second.threading.max_intra_op_parallelism = 2
sizes = [first.threading.private_threadpool_size, second.threading.private_threadpool_size, part.max_intra_op_parallelism]
ds = D.from_tensors(sizes + [int(first.threading is part), old.private_threadpool_size]).with_options(first)
#: every_part_object
options = tf.data.Options()
options.autotune.cpu_budget = 7
tune, rewrite, spread, service = X.AutotuneOptions(), X.OptimizationOptions(), X.DistributeOptions(), X.ServiceOptions()
tune.enabled, rewrite.map_fusion, service.pinned = False, True, False
spread.auto_shard_policy = X.AutoShardPolicy.DATA
options.autotune, options.experimental_optimization = tune, rewrite
options.experimental_distribute, options.experimental_service = spread, service
merged = options.merge(tf.data.Options())
rewrite.map_fusion = False
flags = [merged.autotune.cpu_budget is None, merged.autotune.enabled, merged.experimental_optimization.map_fusion]
ds = D.from_tensors(flags + [options.experimental_optimization.map_fusion]).with_options(merged)
#: assigned_part_decides_the_shards {"worker": [1, 2]}
options, spread = tf.data.Options(), X.DistributeOptions()
options.experimental_distribute = spread
spread.auto_shard_policy = X.AutoShardPolicy.OFF
ds = D.range(6).with_options(options)
#: part_of_another_kind {"error": ["threadingoptions"]}
options = tf.data.Options()
options.threading = X.AutotuneOptions()
ds = D.range(3).with_options(options)
#: part_in_place_of_options {"error": ["tf.data.options"]}
ds = D.range(3).with_options(tf.data.Options().threading)
#: descriptions_of_nested_elements
rows = v1.data.Dataset.range(2).map(lambda x: {"a": (x, tf.fill([2], "s")), "b": tf.sparse.from_dense([1.0, 0.0])})
types, shapes, classes = v1.data.get_output_types(rows), rows.output_shapes, rows.output_classes
facts = [types["a"][1] == tf.string, rows.output_types["b"] == tf.float32, shapes["a"][1].as_list() == [2]]
facts += [classes["b"] is tf.SparseTensor, classes["b"] is tf.Tensor, classes["a"] == (tf.Tensor, v1.Tensor)]
facts += [classes["a"][0] is not tf.sparse.SparseTensor, X.get_structure(rows)["a"][0].dtype == tf.int64]
ds = D.from_tensors(facts)
#: descriptions_of_ragged_elements
rows = D.from_tensors(tf.ragged.constant([[1], []]))
ds = D.from_tensors([v1.data.get_output_classes(rows) is tf.RaggedTensor, v1.data.get_output_types(rows) == tf.int32])
#: every_record_option_set_later
options = tf.io.TFRecordOptions("GZIP", mem_level=4)
options.compression_type = v1.io.TFRecordCompressionType.ZLIB
options.flush_mode, options.input_buffer_size, options.output_buffer_size, options.window_bits = 2, 10, 20, 12
options.compression_level, options.compression_method, options.compression_strategy = 1, 8, 3
options.mem_level += 1
ds = D.range(1).map(
    lambda _: (
        options.get_compression_type_string(options) + options.compression_type_map[2],
        tf.constant([options.flush_mode, options.input_buffer_size, options.output_buffer_size, options.window_bits]),
        tf.constant([options.compression_level, options.compression_method, options.mem_level, options.compression_strategy]),
    )
)
#: csv_types_by_name
ds = X.make_csv_dataset("data/odd/big_ids.csv", 2, column_defaults=["string", "double"], num_epochs=1, shuffle=False)
#: csv_names_that_are_defaults
ds = X.CsvDataset("data/odd/big_ids.csv", [["int64"], "bool"], header=True)
#: csv_numbers_that_are_types {"warning": ["required column"]}
ds = X.CsvDataset("data/odd/big_ids.csv", [9, 1], header=True)
#: csv_array_and_class_as_types
ds = X.CsvDataset("data/odd/big_ids.csv", [np.array([5]), float], header=True)
#: csv_inference_of_odd_numbers
ds = X.make_csv_dataset("data/odd/numbers.csv", 2, num_epochs=1, shuffle=False)
#: ngrams_padded
words = D.from_tensors(["a b c", "", "d"]).map(tf.strings.split)
ds = words.map(lambda w: (tf.strings.ngrams(w, [1, 3], "|", ("<", ">")), tf.strings.ngrams(w, 4, pad_values="_", padding_width=1)))
#: ngrams_keep_short
words = D.from_tensors(["a b c", "", "d"]).map(tf.strings.split)
ds = words.map(lambda w: (tf.strings.ngrams(w, 3, preserve_short_sequences=True), tf.strings.ngrams(w, 5, " ", "_", 1, True)))
#: ngrams_of_deeper_data
ds = D.from_tensors([["a b", "c d e"], ["f", "g h"]]).map(lambda s: (tf.strings.ngrams(s, 2), tf.strings.ngrams(tf.strings.split(s), 2)))
#: row_masks
deep = tf.ragged.constant([[[1], [2, 3]], [], [[4]]])
masks = D.from_tensor_slices([[True, False, True], [False, True, False], [False, False, False]])
ds = masks.map(lambda m: (tf.ragged.boolean_mask(deep, m), tf.ragged.boolean_mask([[1, 2], [3, 4], [5, 6]], m)))
#: row_mask_by_length
ds = D.from_tensors(["a b", "", "c"]).map(tf.strings.split).map(lambda w: tf.ragged.boolean_mask(w, w.row_lengths() > 0))
#: row_mask_of_another_length {"error": ["mask"]}
ds = D.from_tensors([True]).map(lambda m: tf.ragged.boolean_mask(tf.ragged.constant([[1], [2]]), m))
#: two_channels {"error": ["0, 1, 3 or 4"]}
ds = D.from_tensors("data/odd/one_bit.png").map(lambda p: tf.io.decode_png(tf.io.read_file(p), 2))
#: cmyk_to_grey {"error": ["press.jpg", "rgb_to_grayscale"]}
ds = D.from_tensors("data/img/press.jpg").map(lambda p: tf.io.decode_jpeg(tf.io.read_file(p), 1))
#: joined_zlib_streams {"error": ["joined.zlib", "only gzip"], "after": 1}
ds = tf.data.TextLineDataset("data/odd/joined.zlib", "ZLIB")

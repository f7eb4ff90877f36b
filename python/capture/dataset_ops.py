"""The datasets that a function builds. A graph knows no structure, so their elements are printed as flat tuples."""

from __future__ import annotations

from .literals import sequence_text
from .op_view import OpView, rule

PARALLEL = "num_parallel_calls={num_parallel_calls:c}, deterministic={order}"
# In the notation of the op templates. {function} is the op's function, and {order} its `deterministic`.
DATASET_TEMPLATES = {
    "RangeDataset": "tf.data.Dataset.range({start:c}, {stop:c}, {step:c}, output_type={type})",
    "TensorDataset": "tf.data.Dataset.from_tensors({element})",
    "TensorSliceDataset": "tf.data.Dataset.from_tensor_slices({element})",
    "TFRecordDataset": "tf.data.TFRecordDataset({filenames}, {compression_type:c})",
    "TextLineDataset": "tf.data.TextLineDataset({filenames}, {compression_type:c})",
    "FixedLengthRecordDatasetV2": "tf.data.FixedLengthRecordDataset({filenames}, {record_bytes:c}, {header_bytes:c}, "
    "{footer_bytes:c}, compression_type={compression_type:c})",
    **dict.fromkeys(
        ("CSVDataset", "CSVDatasetV2"),
        "tf.data.experimental.CsvDataset({filenames}, {record_defaults:t}, {compression_type:c}, None, {header:c}, "
        "{field_delim:c}, {use_quote_delim:c}, {na_value:c}{columns})",
    ),
    "MapDataset": "{input_dataset}.map({function})",
    "ParallelMapDatasetV2": "{input_dataset}.map({function}, " + PARALLEL + ")",
    "FilterDataset": "{input_dataset}.filter({function})",
    "TakeWhileDataset": "{input_dataset}.take_while({function})",
    "FlatMapDataset": "{input_dataset}.flat_map({function})",
    "InterleaveDataset": "{input_dataset}.interleave({function}, {cycle_length:c}, {block_length:c})",
    "ParallelInterleaveDatasetV4": "{input_dataset}.interleave({function}, {cycle_length:c}, {block_length:c}, "
    + PARALLEL
    + ")",
    "BatchDatasetV2": "{input_dataset}.batch({batch_size:c}, {drop_remainder:c})",
    "ParallelBatchDataset": "{input_dataset}.batch({batch_size:c}, {drop_remainder:c}, " + PARALLEL + ")",
    "PaddedBatchDatasetV2": "{input_dataset}.padded_batch({batch_size:c}, {shapes}, {paddings}, {drop_remainder:c})",
    "WindowDataset": "{input_dataset}.window({size:c}, {shift:c}, {stride:c}, {drop_remainder:c})",
    "UnbatchDataset": "{input_dataset}.unbatch()",
    "TakeDataset": "{input_dataset}.take({count:c})",
    "SkipDataset": "{input_dataset}.skip({count:c})",
    "RepeatDataset": "{input_dataset}.repeat({count:c})",
    "ShardDataset": "{input_dataset}.shard({num_shards:c}, {index:c})",
    "PrefetchDataset": "{input_dataset}.prefetch({buffer_size:c})",
    "ConcatenateDataset": "{input_dataset}.concatenate({another_dataset})",
    "DatasetCardinality": "{input_dataset}.cardinality()",
    "IgnoreErrorsDataset": "{input_dataset}.apply(tf.data.experimental.ignore_errors())",
    "AssertCardinalityDataset": "{input_dataset}.apply(tf.data.experimental.assert_cardinality({cardinality:c}))",
    **dict.fromkeys(("CacheDataset", "CacheDatasetV2"), "{input_dataset}.cache({filename:c})"),
    **dict.fromkeys(
        ("ShuffleDataset", "ShuffleDatasetV3"),
        "{input_dataset}.shuffle({buffer_size:c}, {own_seed}, {reshuffle_each_iteration})",
    ),
}
FLATTENING = ".map(lambda *parts: tuple(tf.nest.flatten(parts)))"


def flat_element(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else sequence_text(parts, True)


def print_dataset(view: OpView, function: str) -> str:
    def element(name: str, style: str) -> str:
        return flat_element([part.spelt(style) for part in view.inputs[name]])

    def columns() -> str:
        names = [name for name in ("select_cols", "exclude_cols") if name in view.inputs and view.constant(name).size]
        return "".join(f", {name}={view.constant(name).tolist()}" for name in names)

    def seed() -> str:
        known = [view.inputs[name].known() for name in ("seed", "seed2")]
        return "None" if all(part is not None and part == 0 for part in known) else view.fill("{seed2:c}")

    fields = {
        "function": lambda: function,
        "order": lambda: {b"true": "True", b"false": "False"}.get(view.attribute("deterministic"), "None"),
        "type": lambda: view.fill("{output_types}")[1:-1],
        "element": lambda: element("components", "t"),
        "shapes": lambda: element("padded_shapes", "c"),
        "paddings": lambda: element("padding_values", "t"),
        "columns": columns,
        "own_seed": seed,
    }
    template = DATASET_TEMPLATES[view.op.type]
    for name, text in fields.items():
        if f"{{{name}}}" in template:
            template = template.replace(f"{{{name}}}", text().replace("{", "{{").replace("}", "}}"))
    return view.fill(template)


@rule("ZipDataset")
def print_zip(view: OpView) -> str:
    zipped = f"tf.data.Dataset.zip({flat_element([dataset.text for dataset in view.flat_inputs])})"
    return zipped if len(view.attribute("output_types")) == len(view.flat_inputs) else zipped + FLATTENING

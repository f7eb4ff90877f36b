"""Reads from a dataset that exists already the call that made it, and makes that call again on other inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from millrace_capture import FUNCTIONS, Graph, LazyModule, StageCall, eager_context, element_structure, tf

data_nest: Any = LazyModule("tensorflow.python.data.util.nest")

# By TensorFlow's class, without "_" and "Dataset": the op, and the arguments that it keeps as attributes.
PLAIN_CALLS = {
    "AssertCardinality": "assert_cardinality expected_cardinality",
    "Batch": "batch batch_size drop_remainder",
    "ParallelBatch": "batch batch_size drop_remainder num_parallel_calls deterministic",
    "Cache": "cache filename",
    "Concatenate": "concatenate dataset=dataset_to_concatenate",
    "Csv": "csv filenames record_defaults compression_type header field_delim use_quote_delim na_value select_cols "
    "exclude_cols",
    "DirectedInterleave": "directed_interleave selector_input data_inputs stop_on_empty_dataset",
    "Filter": "filter predicate",
    "FixedLengthRecord": "fixed_length_records filenames record_bytes header_bytes footer_bytes compression_type",
    "FlatMap": "flat_map map_func",
    "GroupByWindow": "group_by_window key_func reduce_func window_size_func",
    "IgnoreErrors": "ignore_errors",
    "Interleave": "interleave map_func cycle_length block_length",
    "ParallelInterleave": "interleave map_func cycle_length block_length num_parallel_calls",
    "Map": "map map_func",
    "ParallelMap": "map map_func num_parallel_calls deterministic",
    "Options": "with_options",
    "PaddedBatch": "padded_batch batch_size padding_values drop_remainder",
    "Prefetch": "prefetch buffer_size",
    "Random": "random rerandomize_each_iteration=rerandomize",
    "Range": "range output_type",
    "Repeat": "repeat count",
    "Scan": "scan initial_state scan_func",
    "Shard": "shard num_shards index",
    "Shuffle": "shuffle buffer_size reshuffle_each_iteration",
    "ShuffleAndRepeat": "shuffle_and_repeat input_dataset buffer_size count",
    "Skip": "skip count",
    "Take": "take count",
    "TakeWhile": "take_while predicate",
    "Tensor": "from_tensors tensors",
    "TensorSlice": "from_tensor_slices tensors",
    "TextLine": "text_lines filenames compression_type",
    "TFRecord": "tfrecord filenames compression_type",
    "Unbatch": "unbatch",
    "Unique": "unique",
    "Variant": "range",
    "Window": "window size shift stride drop_remainder",
    "Zip": "zip datasets",
}


def traced_function(dataset: Any, name: str) -> Any:
    return getattr(dataset, "_" + name)


def call_behind(dataset: Any) -> StageCall | None:
    """None for a class that is not TensorFlow's own, or that Millrace has no stage for."""
    kind = type(dataset).__name__.strip("_").removesuffix("V2").removesuffix("Dataset")
    if kind not in PLAIN_CALLS or not type(dataset).__module__.startswith("tensorflow."):
        return None
    op, *names = PLAIN_CALLS[kind].split()
    given: dict[str, Any] = {name.split("=")[0]: getattr(dataset, "_" + name.split("=")[-1], None) for name in names}
    call, given["name"] = StageCall(op, number=1), getattr(dataset, "_name", None)
    if hasattr(dataset, "_input_dataset") and "input_dataset" not in given:
        given["self"] = dataset._input_dataset
    if op == "batch" and type(given["self"]).__name__ == "_DenseToRaggedDataset":
        call.op, given["self"] = "ragged_batch", given["self"]._input_dataset
    for name in given.keys() & set(FUNCTIONS):
        call.global_seed, given[name] = given[name].function.graph.seed, given[name]._func
    if hasattr(dataset, "_seed2") and (int(dataset._seed) or int(dataset._seed2)):
        call.global_seed, given["seed"] = int(dataset._seed), int(dataset._seed2)
    for name, value in given.items():
        if isinstance(value, tf.Tensor) and not value.shape.rank and name not in ("padding_values", "initial_state"):
            given[name] = value.numpy() if value.dtype == tf.string else value.numpy().item()
    if "deterministic" in given:
        given["deterministic"] = {"true": True, "false": False}.get(given["deterministic"])
    if not settle_special_arguments(kind, dataset, given):
        return None
    call.arguments = {name: value for name, value in given.items() if value is not None}
    return call


def settle_special_arguments(kind: str, dataset: Any, given: dict[str, Any]) -> bool:
    """False if what TensorFlow has kept does not tell the call."""
    if kind == "Range":
        given["args"] = (dataset._start, dataset._stop, dataset._step)
    elif kind == "Variant":
        # `enumerate` keeps only the graph of its range.
        graph = Graph.of(dataset)
        (op,) = graph.sources(graph.result)
        bounds = graph.scalars(op) if op.op == "RangeDataset" else {}
        given["args"] = tuple(bounds.get(name) for name in ("start", "stop", "step"))
        return bool(bounds) and dataset.element_spec == tf.TensorSpec([], tf.int64)
    elif kind == "Options":
        given["options"] = dataset.options()._to_proto()
    elif kind == "Cache" and not given["filename"]:
        given["filename"] = None
    elif kind == "Csv":
        given.update({name: given[name].numpy().tolist() or None for name in ("select_cols", "exclude_cols")})
    elif kind == "PaddedBatch":
        sizes = [each.numpy().flat for each in data_nest.flatten(dataset._padded_shapes)]
        shapes = [tf.TensorShape([None if dim < 0 else dim for dim in each]) for each in sizes]
        given["padded_shapes"] = data_nest.pack_sequence_as(dataset.element_spec, shapes)
    elif kind == "ParallelInterleave":
        # Whether it may reorder is not kept, and an order is always allowed. The older class has no width of its own.
        given.update(deterministic=True, num_parallel_calls=given["num_parallel_calls"] or given["cycle_length"])
    elif kind == "Unbatch":
        # It reads through a map that only re-encodes sparse and ragged leaves.
        given["self"] = dataset._input_dataset._input_dataset._input_dataset
    elif kind in ("Tensor", "TensorSlice"):
        return all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(dataset.element_spec))
    if kind in ("TextLine", "FixedLengthRecord", "TFRecord"):
        given["num_parallel_reads"] = getattr(getattr(dataset, "_impl", None), "_cycle_length", None)
        return hasattr(dataset, "_impl")
    return True


def replaying(traced: Any) -> Any:
    """A function with the same graph. Tracing the user's again could meet other values in its variables."""

    def replay(*parts: Any) -> Any:
        element = parts if type(traced._input_structure) is tuple else parts[0]
        flat = element_structure.to_tensor_list(traced._input_structure, element)
        results = traced.function._call_flat(flat, traced.function.captured_inputs)
        return element_structure.from_compatible_tensor_list(traced.output_structure, tf.nest.flatten(results))

    return tf.autograph.experimental.do_not_convert(replay)


@contextlib.contextmanager
def global_seed(seed: int | None) -> Iterator[None]:
    """Unlike `tf.random.set_seed`, it leaves the program's later draws as they would have been."""
    context = eager_context.context()
    before, context._seed = context._seed, seed
    try:
        yield
    finally:
        context._seed = before


def can_repeat(call: StageCall) -> bool:
    return call.op == "zip" or ("self" in call.arguments and hasattr(tf.data.Dataset, call.op))


def repeated(dataset: Any, call: StageCall, replaced: Any) -> Any:
    """The same stage, reading `replaced(input)` for each of its inputs."""
    given = dict(call.arguments)
    if call.op == "zip":
        return tf.data.Dataset.zip(data_nest.map_structure(replaced, given["datasets"]))
    source = replaced(given.pop("self"))
    if call.op == "with_options":
        return source.with_options(dataset.options())
    if call.op == "concatenate":
        return source.concatenate(replaced(given["dataset"]))
    given.update({name: replaying(traced_function(dataset, name)) for name in given.keys() & set(FUNCTIONS)})
    with global_seed(call.global_seed if "seed" in given else None):
        return getattr(source, call.op)(**given)

"""Ragged and sparse values are whole tensors between functions, and their components inside one."""

from __future__ import annotations

from typing import Any

from .lazy import tf
from .literals import Unprintable, dtype_text
from .op_view import OpView, Printed, rule


def sparse_parts(value: str) -> list[str]:
    return [f"{value}.indices", f"{value}.values", f"{value}.dense_shape"]


def ragged_text(splits: list[Printed], values: Printed) -> str:
    text = values.text
    for level in reversed(splits):
        text = f"tf.RaggedTensor.from_row_splits({text}, {level.text})"
    return text


@rule("RaggedTensorFromVariant")
def print_ragged_parts(view: OpView) -> list[str]:
    value, levels = view.flat_inputs[0].text, len(view.op.outputs) - 1
    splits = [view.splits(f"{value}{'.values' * level}.row_splits", level) for level in range(levels)]
    return [*splits, f"{value}.flat_values" if levels else value]


@rule("RaggedTensorToVariant")
def print_ragged(view: OpView) -> str:
    return ragged_text(view.inputs["rt_nested_splits"], view.inputs["rt_dense_values"])


@rule("DeserializeSparse DeserializeManySparse")
def print_sparse_parts(view: OpView) -> list[str]:
    return sparse_parts(view.flat_inputs[0].text)


@rule("SerializeSparse SerializeManySparse")
def print_sparse(view: OpView) -> str:
    if view.op.outputs[0].dtype != tf.variant:
        raise Unprintable("a sparse tensor that is serialized to strings")
    return view.fill("tf.SparseTensor({sparse_indices:t}, {sparse_values:t}, {sparse_shape:t})")


@rule("RaggedTensorToSparse")
def print_ragged_to_sparse(view: OpView) -> list[str]:
    return sparse_parts(view.emit(print_ragged(view) + ".to_sparse()", "sparse", 1)[0])


@rule("RaggedTensorToTensor")
def print_padding(view: OpView) -> str:
    text, counts, levels = view.inputs["values"].text, "None", []
    for kind, part in zip(view.attribute("row_partition_types"), view.inputs["row_partition_tensors"]):
        if kind == b"ROW_SPLITS":
            levels.append(f"from_row_splits(@, {part.text})")
        elif kind == b"VALUE_ROWIDS":
            levels.append(f"from_value_rowids(@, {part.text}, {counts})")
        counts = {b"ROW_SPLITS": f"{part.text}[-1]", b"VALUE_ROWIDS": f"tf.size({part.text}, tf.int64)"}.get(
            kind, part.text
        )
    for level in reversed(levels):
        text = view.emit("tf.RaggedTensor." + level.replace("@", text, 1), "rows", 1)[0]
    known = view.inputs["shape"].known()
    dims = view.inputs["shape"].text if known is None else "None"
    if known is not None and known.ndim:
        dims = str([None if dim < 0 else dim for dim in known.tolist()])
    return f"{text}.to_tensor({view.fill('{default_value:t}')}, shape={dims})"


def runs_of(view: OpView, starts: str, lengths: str, steps: str, dtype: Any) -> tuple[str, str]:
    """The splits and the values of a row of numbers for each start."""
    splits = view.emit(f"tf.pad(tf.cumsum({lengths}), [[1, 0]])", "splits", 1)[0]
    places = view.emit(f"tf.range({splits}[-1]) - tf.repeat({splits}[:-1], {lengths})", "places", 1)[0]
    scale = "" if steps == "1" else f" * tf.repeat({steps}, {lengths})"
    return splits, view.emit(
        f"tf.repeat({starts}, {lengths}) + tf.cast({places}, {dtype_text(dtype)}){scale}", "values", 1
    )[0]


@rule("RaggedRange")
def print_ragged_range(view: OpView) -> list[str]:
    zeros = view.variable("tf.reshape(tf.zeros_like({starts:t} + {limits:t} + {deltas:t}), [-1])", "zeros")
    starts, limits, steps = (view.variable(f"{zeros} + {{{name}:t}}", name) for name in ("starts", "limits", "deltas"))
    lengths = view.emit(
        f"tf.cast(tf.maximum(tf.math.ceil(({limits} - {starts}) / {steps}), 0), tf.int64)", "lengths", 1
    )[0]
    splits, values = runs_of(view, starts, lengths, steps, view.op.outputs[1].dtype)
    return [view.splits(splits, 0), values]


@rule("RaggedGather")
def print_ragged_gather(view: OpView) -> list[str]:
    if view.op.inputs[-1].shape.rank != 1:
        raise Unprintable("the op RaggedGather with indices that are no vector")
    rows, outputs = view.inputs["indices"].text, []
    for level in view.inputs["params_nested_splits"]:
        starts = view.emit(f"tf.cast(tf.gather({level.text}, {rows}), tf.int64)", "starts", 1)[0]
        lengths = view.emit(f"tf.cast(tf.gather({level.text}, {rows} + 1), tf.int64) - {starts}", "lengths", 1)[0]
        splits, rows = runs_of(view, starts, lengths, "1", tf.int64)
        outputs.append(view.splits(splits, 0))
    return [*outputs, f"tf.gather({view.inputs['params_dense_values'].text}, {rows})"]


@rule("SparseToDense")
def print_sparse_to_dense(view: OpView) -> str:
    indices = "{sparse_indices:t}" if view.op.inputs[0].shape.rank == 2 else "tf.reshape({sparse_indices:t}, [-1, 1])"
    values = "{sparse_values:t}"
    if view.op.inputs[2].shape.rank == 0:
        values = "tf.fill(tf.shape(" + indices + ")[:1], {sparse_values:t})"
    return view.fill(
        "tf.tensor_scatter_nd_update(tf.fill({output_shape}, {default_value:t}), " + f"{indices}, {values})"
    )


@rule("SparseReorder")
def print_sparse_order(view: OpView) -> list[str]:
    ordered = view.variable(
        "tf.sparse.reorder(tf.SparseTensor({input_indices:t}, {input_values:t}, {input_shape:t}))", "sparse"
    )
    return sparse_parts(ordered)[:2]


@rule("SparseReshape")
def print_sparse_reshaping(view: OpView) -> list[str]:
    missing = "tf.reduce_prod({input_shape:t}) // tf.abs(tf.reduce_prod({new_shape:t}))"
    shape = view.variable("tf.where({new_shape:t} < 0, " + missing + ", {new_shape:t})", "shape")
    steps = "tf.math.cumprod({input_shape:t}, exclusive=True, reverse=True)"
    places = view.variable("tf.reduce_sum({input_indices:t} * " + steps + ", 1, keepdims=True)", "places")
    return [f"{places} // tf.math.cumprod({shape}, exclusive=True, reverse=True) % {shape}", shape]


@rule("SparseCross")
def print_cross(view: OpView) -> list[str]:
    if view.inputs["indices"] or not view.attribute("hashed_output"):
        raise Unprintable("the op SparseCross on sparse inputs, or without hashing")
    return sparse_parts(view.variable("tf.sparse.cross_hashed({dense_inputs:t}, {num_buckets}, {hash_key})", "crossed"))


@rule("Bincount DenseBincount RaggedBincount SparseBincount RaggedCountSparseOutput DenseCountSparseOutput")
def print_counts(view: OpView) -> Any:
    kind, weights = view.op.type, view.inputs["weights"]
    is_by_row = kind.startswith("Ragged") or view.op.inputs[0].shape.rank == 2
    rows = "@"
    if kind.startswith("Ragged"):
        rows = "tf.RaggedTensor.from_row_splits(@, {splits:t})"
    elif kind.startswith("Sparse"):
        is_by_row = view.op.inputs[0].shape[1] == 2
        rows = "tf.RaggedTensor.from_value_rowids(@, {indices:t}[:, 0], {dense_shape:t}[0])" if is_by_row else "@"
    name = next(name for name in ("arr", "input", "values") if name in view.inputs)
    counted = rows.replace("@", "{" + name + ":t}")
    if weights.constant is None or weights.constant.shape.num_elements():
        counted += ", " + rows.replace("@", "{weights:t}")
    flags = (", axis=-1" if is_by_row and kind != "Bincount" else "") + (
        ", binary_output={binary_output}" if kind != "Bincount" else ""
    )
    if "size" in view.inputs:
        return view.fill(
            "tf.math.bincount(" + counted + ", minlength={size}, maxlength={size}, dtype={dtype0}" + flags + ")"
        )
    bounds = "".join(f", {bound}={{{bound}}}" for bound in ("minlength", "maxlength") if view.attribute(bound) >= 0)
    dense = view.variable("tf.math.bincount(" + counted + bounds + ", dtype={output_type}" + flags + ")", "counts")
    return sparse_parts(view.emit(f"tf.sparse.from_dense({dense})", "counts", 1)[0])


@rule("StringSplitV2 StringSplit")
def print_splitting(view: OpView) -> list[str]:
    if view.op.type == "StringSplit":
        return sparse_parts(view.variable("tf.compat.v1.string_split({input:t}, {delimiter:c}, {skip_empty})", "words"))
    separator = "{sep:c}" if view.constant("sep") else "None"
    return sparse_parts(
        view.variable("tf.strings.split({input:t}, " + separator + ", {maxsplit}).to_sparse()", "words")
    )


@rule("StringNGrams")
def print_ngrams(view: OpView) -> list[str]:
    width = view.attribute("pad_width")
    padding = (", ({left_pad}, {right_pad})" if width else "") + (", {pad_width}" if width > 0 else "")
    words = view.variable("tf.RaggedTensor.from_row_splits({data:t}, {data_splits:t})", "words")
    call = "tf.strings.ngrams(" + words + ", {ngram_widths}, {separator}" + padding
    grams = view.variable(call + ", preserve_short_sequences={preserve_short_sequences})", "ngrams")
    return [f"{grams}.values", view.splits(f"{grams}.row_splits", 1)]


@rule("UnicodeDecode")
def print_code_points(view: OpView) -> list[str]:
    codes = view.variable('tf.strings.unicode_decode(tf.reshape({input:t}, [-1]), "UTF-8")', "codes")
    return [view.splits(f"{codes}.row_splits", 0), f"{codes}.values"]


@rule("UnicodeEncode")
def print_characters(view: OpView) -> str:
    return view.fill(
        'tf.strings.unicode_encode(tf.RaggedTensor.from_row_splits({input_values:t}, {input_splits:t}), "UTF-8")'
    )

"""The ops that parse Examples."""

from __future__ import annotations

from typing import Any

from .lazy import tf
from .literals import Unprintable, dtype_text, plain_text, quoted
from .op_view import OpView, Printed, attribute_text, rule


def dense_feature(dtype: Any, shape: Any, default: Printed) -> str:
    dims = tf.TensorShape(shape).as_list()
    has_default = default.constant is None or default.constant.shape.num_elements()
    fallback = f", default_value={default.text}" if has_default else ""
    if dims[:1] == [None]:
        return f"tf.io.FixedLenSequenceFeature({dims[1:]}, {dtype_text(dtype)}, allow_missing=True{fallback})"
    return f"tf.io.FixedLenFeature({dims}, {dtype_text(dtype)}{fallback})"


def requested_features(view: OpView, prefix: str, attributes: str) -> tuple[str, list[list[str]]]:
    """A dict of features, and its sparse, dense and ragged keys. `attributes` name their types and the dense shapes."""
    sparse, dense, ragged = (
        [plain_text(key) for key in view.constant(f"{prefix}{kind}_keys")] for kind in ("sparse", "dense", "ragged")
    )
    sparse_types, dense_types, ragged_types, shapes = map(view.attribute, attributes.split())
    if set(sparse) & set(dense):
        raise Unprintable("a feature that is parsed in two ways")
    features = {key: f"tf.io.VarLenFeature({dtype_text(dtype)})" for key, dtype in zip(sparse, sparse_types)}
    for index, (key, dtype, shape) in enumerate(zip(dense, dense_types, shapes)):
        if prefix == "feature_list_":
            may_lack = view.constant("feature_list_dense_missing_assumed_empty")[index]
            features[key] = f"tf.io.FixedLenSequenceFeature({attribute_text(shape)}, {dtype_text(dtype)}, {may_lack})"
        else:
            features[key] = dense_feature(dtype, shape, view.inputs[f"{prefix}dense_defaults"][index])
    rows = [quoted(f"ragged {index}") for index in range(len(ragged))]
    for name, key, dtype in zip(rows, ragged, ragged_types):
        features[name] = f"tf.io.RaggedFeature({dtype_text(dtype)}, {key}, row_splits_dtype=tf.int64)"
    listed = "".join(f"    {key}: {feature},\n" for key, feature in features.items())
    return f"{{\n{listed}}}", [sparse, dense, rows]


def parsed_parts(parsed: str, keys: list[list[str]]) -> list[str]:
    """Of the sparse and the dense features."""
    sparse = [f"{parsed}[{key}].{part}" for part in ("indices", "values", "dense_shape") for key in keys[0]]
    return sparse + [f"{parsed}[{key}]" for key in keys[1]]


@rule("ParseExampleV2")
def print_parsing(view: OpView) -> list[str]:
    features, keys = requested_features(view, "", "sparse_types Tdense ragged_value_types dense_shapes")
    is_single = view.op.inputs[0].shape.rank == 0
    call = f"tf.io.parse_{'single_' if is_single else ''}example({view.inputs['serialized'].text}, {features})"
    parsed = view.emit(call, "features", 1)[0]
    rows = [f"{parsed}[{key}]" for key in keys[2]]
    splits = [f"tf.stack([0, tf.size({each}, tf.int64)])" if is_single else f"{each}.row_splits" for each in rows]
    values = [each if is_single else f"{each}.values" for each in rows]
    return parsed_parts(parsed, keys) + values + [view.splits(each, -1) for each in splits]


@rule("ParseSequenceExampleV2")
def print_sequence_parsing(view: OpView) -> list[str]:
    context, context_keys = requested_features(
        view, "context_", "context_sparse_types Tcontext_dense context_ragged_value_types context_dense_shapes"
    )
    names = " ".join(
        f"feature_list_{name}" for name in ("sparse_types", "dense_types", "ragged_value_types", "dense_shapes")
    )
    lists, list_keys = requested_features(view, "feature_list_", names)
    if context_keys[2] or list_keys[2]:
        raise Unprintable("a ragged feature of a SequenceExample")
    is_single = view.op.inputs[0].shape.rank == 0
    function = f"tf.io.parse_{'single_' if is_single else ''}sequence_example"
    call = f"{function}({view.inputs['serialized'].text}, {context}, {lists})"
    parsed = view.emit(call, "features", 1)[0]
    lengths = [
        f"tf.shape({parsed}[1][{key}], tf.int64)[0]" if is_single else f"{parsed}[2][{key}]" for key in list_keys[1]
    ]
    return parsed_parts(f"{parsed}[0]", context_keys) + parsed_parts(f"{parsed}[1]", list_keys) + lengths

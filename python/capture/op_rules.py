"""A tensor while its function is printed, and the ops that take more than a template."""

from __future__ import annotations

import functools
import inspect
import re
import string
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from .lazy import Json, np, tf
from .literals import Definitions, Unprintable, dtype_text, is_small, plain_text, quoted, sequence_text, shape_text


@dataclass(frozen=True, eq=False)
class Printed:
    # Gives Python for it. Constants are written only if something reads them.
    write: Callable[[], str]
    # An eager tensor, if the value is known. For a table or a variable, its handle.
    constant: Any = None
    # The op that made it, with its inputs.
    maker: OpView | None = None
    # For the key of a random op, Python for the seed that it came from.
    seed: str = ""
    # It follows from a variable that the function steps, and so is good only as a seed.
    is_stepped: bool = False

    @staticmethod
    def of(text: str) -> Printed:
        return Printed(lambda: text)

    @property
    def text(self) -> str:
        return self.write()

    def known(self) -> Any:
        """As a NumPy array; None unless it is a small constant."""
        if self.constant is None or self.constant.dtype in (tf.resource, tf.variant) or self.constant.dtype.is_complex:
            return None
        array = np.asarray(self.constant.numpy(), object if self.constant.dtype == tf.string else None)
        return array if is_small(array) else None

    def spelt(self, style: str = "") -> str:
        """The styles are those of the templates."""
        if style == "k":
            if not self.seed:
                raise Unprintable("a random op whose key is not made from a seed")
            return self.seed
        array = self.known()
        if array is None or style == "t":
            return self.text
        is_default_type = self.constant.dtype in (tf.int32, tf.float32, tf.bool, tf.string) and array.size > 0
        return plain_text(array) if style == "c" or (array.ndim == 0 if style == "o" else is_default_type) else self.text


def attribute_text(value: Any) -> str:
    if isinstance(value, list):
        return sequence_text([attribute_text(item) for item in value])
    if isinstance(value, tf.DType):
        return dtype_text(value)
    if isinstance(value, bytes):
        return quoted(value.decode(errors="surrogateescape"))
    if type(value).__name__ == "TensorShapeProto":
        return shape_text(tf.TensorShape(value))
    if not isinstance(value, (bool, int, float)):
        raise Unprintable(f"an attribute of type {type(value).__name__}")
    return plain_text(np.float32(value) if isinstance(value, float) else value)


@functools.cache
def raw_parameters(op_type: str) -> list[str]:
    return list(inspect.signature(getattr(tf.raw_ops, op_type)).parameters)


@dataclass(eq=False)
class OpView(string.Formatter):
    """One op with its inputs, by their names in the op."""

    op: Any
    flat_inputs: list[Printed]
    definitions: Definitions
    # Adds a statement, and gives the variable of each of its results: (expression, a hint for their name, count).
    emit: Callable[[str, str, int], list[str]]
    inputs: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        rest = list(self.flat_inputs)
        for argument in self.op.op_def.input_arg:
            if listed := argument.number_attr or argument.type_list_attr:
                count = self.attribute(listed) if argument.number_attr else len(self.attribute(listed))
                self.inputs[argument.name], rest = rest[:count], rest[count:]
            else:
                self.inputs[argument.name] = rest.pop(0)

    def attribute(self, name: str) -> Any:
        return self.op.get_attr(name)

    def constant(self, name: str) -> Any:
        value = self.inputs[name].constant
        if value is None:
            raise Unprintable(f"the op {self.op.type} with a {name} that varies")
        return np.asarray(value.numpy())

    def fill(self, template: str) -> str:
        return self.format(template)

    def get_value(self, key: Any, args: Any, kwargs: Any) -> Any:
        if key == "dtype0":
            return self.op.outputs[0].dtype
        if key == "seeded":
            # The first of the two is the global seed, which the stage has too.
            return Printed.of(f", seed={self.attribute('seed2')}" if self.attribute("seed") or self.attribute("seed2") else "")
        return self.inputs[key] if key in self.inputs else self.attribute(key)

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Printed):
            # Two plain numbers would make a Python operation of it.
            is_all_known = format_spec == "o" and all(each.constant is not None for each in self.flat_inputs)
            return value.spelt("t" if is_all_known else format_spec)
        if isinstance(value, list) and value and isinstance(value[0], Printed):
            return sequence_text([item.spelt(format_spec) for item in value])
        return "None" if format_spec == "n" and not value else attribute_text(value)

    def variable(self, template: str, hint: str) -> str:
        return self.emit(self.fill(template), hint, 1)[0]

    def raw_arguments(self, convert: Callable[[Printed], Any]) -> Json:
        """By the names that tf.raw_ops takes."""
        names = raw_parameters(self.op.type)
        # Python has other names for some inputs, but the same order.
        given = {
            name: [convert(item) for item in value] if isinstance(value, list) else convert(value)
            for name, value in zip(names, self.inputs.values())
        }
        for attribute in self.op.op_def.attr:
            if (name := {"squeeze_dims": "axis"}.get(attribute.name, attribute.name)) in names:
                given.setdefault(name, self.attribute(attribute.name))
        if set(names) - {*given, "name"}:
            raise Unprintable(f"the op {self.op.type}")
        return given

    def splits(self, text: str, output: int) -> str:
        """Row splits of the type that the op gives."""
        return text if self.op.outputs[output].dtype == tf.int64 else f"tf.cast({text}, tf.int32)"


# Gives one expression for all outputs, or one for each.
OpRule = Callable[[OpView], Any]
OP_RULES: dict[str, OpRule] = {}


def rule(names: str) -> Callable[[OpRule], OpRule]:
    def register(function: OpRule) -> OpRule:
        OP_RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def item_text(vector: Printed, index: int) -> str:
    if (known := vector.known()) is not None:
        return plain_text(known[index])
    if vector.maker and vector.maker.op.type == "Pack":
        return vector.maker.flat_inputs[index].spelt("c")
    return f"{vector.text}[{index}]"


@rule("StridedSlice")
def print_indexing(view: OpView) -> str:
    def has(mask: str, index: int) -> bool:
        return bool(view.attribute(f"{mask}_mask") >> index & 1)

    items = []
    for index in range(view.op.inputs[1].shape[0]):
        start, stop, step = (item_text(view.inputs[name], index) for name in ("begin", "end", "strides"))
        bounds = f"{'' if has('begin', index) else start}:{'' if has('end', index) else stop}"
        special = {"ellipsis": "...", "new_axis": "tf.newaxis", "shrink_axis": start}
        usual = bounds if step == "1" else f"{bounds}:{step}"
        items.append(next((text for mask, text in special.items() if has(mask, index)), usual))
    return f"{view.inputs['input'].text}[{', '.join(items) or '...'}]"


@rule("Select")
def print_row_choice(view: OpView) -> str:
    """A vector of conditions chooses whole rows."""
    ranks = [view.op.inputs[index].shape.rank for index in (0, 1)]
    if ranks[0] is None or (ranks[0] == 1 and ranks[1] is None):
        raise Unprintable("the op Select on tensors of unknown rank")
    rows = "[:" + ", tf.newaxis" * (ranks[1] - 1) + "]" if ranks[0] == 1 and ranks[1] > 1 else ""
    return view.fill("tf.where({condition:t}" + rows + ", {t}, {e})")


@rule("ShapeN")
def print_shapes(view: OpView) -> list[str]:
    return [f"tf.shape({value.text}, {view.fill('{dtype0}')})" for value in view.flat_inputs]


@rule("Assert")
def print_assertion(view: OpView) -> str:
    known = [value.known() for value in view.inputs["data"]]
    words = [plain_text(text) for text in known if text is not None and text.dtype == object and text.ndim == 0]
    return f"tf.Assert({view.fill('{condition}')}, {sequence_text(words[:1] or [quoted(view.op.name.split('/')[-2:][0])])})"


@rule("MatrixSolve MatrixInverse Conv2D DepthwiseConv2dNative")
def print_plain_only(view: OpView) -> str:
    if view.op.type.startswith("Matrix"):
        return view.fill("tf.linalg.solve({matrix}, {rhs})" if "rhs" in view.inputs else "tf.linalg.inv({input})")
    if set(view.attribute("dilations")) != {1}:
        raise Unprintable("a dilated convolution")
    name = "conv2d" if view.op.type == "Conv2D" else "depthwise_conv2d"
    return view.fill("tf.nn." + name + "({input}, {filter:t}, {strides}, {padding})")


@rule("ResizeBilinear ResizeNearestNeighbor ResizeBicubic")
def print_resizing(view: OpView) -> str:
    method = quoted(view.op.type.removeprefix("Resize").removesuffix("Neighbor").lower())
    version = "tf" if view.attribute("half_pixel_centers") else "tf.compat.v1"
    if view.attribute("half_pixel_centers") and view.attribute("align_corners"):
        raise Unprintable("a resize with both half_pixel_centers and align_corners")
    corners = ", align_corners=True" if view.attribute("align_corners") else ""
    return view.fill(version + ".image.resize({images}, {size}, " + method + corners + ")")


@rule("ScaleAndTranslate")
def print_kernel_resizing(view: OpView) -> str:
    if not any(frame.name == "resize_with_scale_and_translate" for frame in view.op.traceback):
        raise Unprintable("the op ScaleAndTranslate outside tf.image.resize")
    kernel = view.attribute("kernel_type").decode()
    method = {"triangle": "bilinear", "keyscubic": "bicubic"}.get(kernel, kernel)
    return view.fill("tf.image.resize({images}, {size}, " + quoted(method) + ", antialias={antialias})")


@rule("DecodeJpeg")
def print_jpeg_decoding(view: OpView) -> str:
    encoder = view.inputs["contents"].maker
    if encoder and encoder.op.type == "EncodeJpegVariableQuality":
        method = ", dct_method={dct_method}" if view.attribute("dct_method") else ""
        return encoder.fill("tf.image.adjust_jpeg_quality({images}, {quality}") + view.fill(method + ")")
    unusual = {"ratio": 1, "fancy_upscaling": True, "try_recover_truncated": False, "acceptable_fraction": 1, "dct_method": b""}
    settings = "".join(f", {name}={{{name}}}" for name, usual in unusual.items() if view.attribute(name) != usual)
    return view.fill("tf.io.decode_jpeg({contents}, {channels}" + settings + ")")


@rule("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")
def print_key(view: OpView) -> list[Printed]:
    def refuse() -> str:
        raise Unprintable("the key of a random op, used as a number")

    return [Printed(refuse, seed=view.fill("{seed:t}"))] * len(view.op.outputs)


@rule("StatelessShuffle")
def print_stateless_shuffle(view: OpView) -> str:
    if not view.inputs["key"].is_stepped:
        raise Unprintable("the op StatelessShuffle")
    return view.fill("tf.gather({value}, tf.argsort(tf.random.stateless_uniform(tf.shape({value})[:1], {key:k})))")


@rule("LookupTableFindV2")
def print_lookup(view: OpView) -> str:
    handle, default = view.inputs["table_handle"].constant, view.inputs["default_value"].constant
    if handle is None or default is None:
        raise Unprintable("a table that is made inside a function")
    return f"{view.definitions.table(handle, view.attribute('Tin'), default)}.lookup({view.fill('{keys:t}')})"


@rule("LookupTableSizeV2")
def print_table_size(view: OpView) -> str:
    if view.inputs["table_handle"].constant is None:
        raise Unprintable("a table that is made inside a function")
    return view.definitions.tensor(tf.raw_ops.LookupTableSizeV2(table_handle=view.inputs["table_handle"].constant))


@rule("TensorListReserve EmptyTensorList TensorListFromTensor")
def print_new_list(view: OpView) -> str:
    shape = view.inputs["element_shape"].known()
    dims = "None" if shape is None or shape.ndim == 0 else str([None if dim < 0 else dim for dim in shape.tolist()])
    size = "{num_elements}" if "num_elements" in view.inputs else "0"
    made = "tf.TensorArray({element_dtype}, " + size + ", True, False, infer_shape=False, element_shape=" + dims + ")"
    return view.fill(made + (".unstack({tensor:t})" if "tensor" in view.inputs else ""))


@rule("TensorListConcatV2")
def print_list_joining(view: OpView) -> list[str]:
    return [view.fill("{input_handle}.concat()"), "None"]


@rule("Bucketize")
def print_buckets(view: OpView) -> str:
    dtype = tf.float64 if view.op.inputs[0].dtype == tf.float64 else tf.float32
    bounds = view.definitions.tensor(tf.cast(tf.constant(view.attribute("boundaries"), tf.float32), dtype), "boundaries")
    values = view.variable("tf.reshape(tf.cast({input}, " + dtype_text(dtype) + "), [-1])", "values")
    return f'tf.reshape(tf.searchsorted({bounds}, {values}, "right"), tf.shape({view.inputs["input"].text}))'


# Ragged and sparse values are whole tensors between functions, and their components inside one.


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
        counts = {b"ROW_SPLITS": f"{part.text}[-1]", b"VALUE_ROWIDS": f"tf.size({part.text}, tf.int64)"}.get(kind, part.text)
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
    return splits, view.emit(f"tf.repeat({starts}, {lengths}) + tf.cast({places}, {dtype_text(dtype)}){scale}", "values", 1)[0]


@rule("RaggedRange")
def print_ragged_range(view: OpView) -> list[str]:
    zeros = view.variable("tf.reshape(tf.zeros_like({starts:t} + {limits:t} + {deltas:t}), [-1])", "zeros")
    starts, limits, steps = (view.variable(f"{zeros} + {{{name}:t}}", name) for name in ("starts", "limits", "deltas"))
    lengths = view.emit(f"tf.cast(tf.maximum(tf.math.ceil(({limits} - {starts}) / {steps}), 0), tf.int64)", "lengths", 1)[0]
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
    return view.fill("tf.tensor_scatter_nd_update(tf.fill({output_shape}, {default_value:t}), " + f"{indices}, {values})")


@rule("SparseReorder")
def print_sparse_order(view: OpView) -> list[str]:
    ordered = view.variable("tf.sparse.reorder(tf.SparseTensor({input_indices:t}, {input_values:t}, {input_shape:t}))", "sparse")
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
    flags = (", axis=-1" if is_by_row and kind != "Bincount" else "") + (", binary_output={binary_output}" if kind != "Bincount" else "")
    if "size" in view.inputs:
        return view.fill("tf.math.bincount(" + counted + ", minlength={size}, maxlength={size}, dtype={dtype0}" + flags + ")")
    bounds = "".join(f", {bound}={{{bound}}}" for bound in ("minlength", "maxlength") if view.attribute(bound) >= 0)
    dense = view.variable("tf.math.bincount(" + counted + bounds + ", dtype={output_type}" + flags + ")", "counts")
    return sparse_parts(view.emit(f"tf.sparse.from_dense({dense})", "counts", 1)[0])


@rule("StringSplitV2 StringSplit")
def print_splitting(view: OpView) -> list[str]:
    if view.op.type == "StringSplit":
        return sparse_parts(view.variable("tf.compat.v1.string_split({input:t}, {delimiter:c}, {skip_empty})", "words"))
    separator = "{sep:c}" if view.constant("sep") else "None"
    return sparse_parts(view.variable("tf.strings.split({input:t}, " + separator + ", {maxsplit}).to_sparse()", "words"))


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
    return view.fill('tf.strings.unicode_encode(tf.RaggedTensor.from_row_splits({input_values:t}, {input_splits:t}), "UTF-8")')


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
    names = " ".join(f"feature_list_{name}" for name in ("sparse_types", "dense_types", "ragged_value_types", "dense_shapes"))
    lists, list_keys = requested_features(view, "feature_list_", names)
    if context_keys[2] or list_keys[2]:
        raise Unprintable("a ragged feature of a SequenceExample")
    is_single = view.op.inputs[0].shape.rank == 0
    call = f"tf.io.parse_{'single_' if is_single else ''}sequence_example({view.inputs['serialized'].text}, {context}, {lists})"
    parsed = view.emit(call, "features", 1)[0]
    lengths = [f"tf.shape({parsed}[1][{key}], tf.int64)[0]" if is_single else f"{parsed}[2][{key}]" for key in list_keys[1]]
    return parsed_parts(f"{parsed}[0]", context_keys) + parsed_parts(f"{parsed}[1]", list_keys) + lengths


def hint_for(op_type: str) -> str:
    """A variable's name, from the op that gives its value."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"^Stateless|V\d$", "", op_type)).lower()


def stepped(value: Printed) -> Printed:
    return replace(value, is_stepped=True)

"""The ops on plain tensors that take more than a template."""

from __future__ import annotations

from .lazy import tf
from .literals import Unprintable, dtype_text, plain_text, quoted, sequence_text
from .op_view import OpView, Printed, rule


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
    message = words[:1] or [quoted(view.op.name.split("/")[-2:][0])]
    return f"tf.Assert({view.fill('{condition}')}, {sequence_text(message)})"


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
        start: str = encoder.fill("tf.image.adjust_jpeg_quality({images}, {quality}")
        return start + view.fill(method + ")")
    unusual = {
        "ratio": 1,
        "fancy_upscaling": True,
        "try_recover_truncated": False,
        "acceptable_fraction": 1,
        "dct_method": b"",
    }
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
    bounds = view.definitions.tensor(
        tf.cast(tf.constant(view.attribute("boundaries"), tf.float32), dtype), "boundaries"
    )
    values = view.variable("tf.reshape(tf.cast({input}, " + dtype_text(dtype) + "), [-1])", "values")
    return f'tf.reshape(tf.searchsorted({bounds}, {values}, "right"), tf.shape({view.inputs["input"].text}))'

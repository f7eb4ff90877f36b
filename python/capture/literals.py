"""Python source for the program's values. Arrays go to files, and what stages share to the document's definitions."""

from __future__ import annotations

import builtins
import hashlib
import io
import keyword
import math
import os
import pathlib
import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from .lazy import Json, np, tf

MOST_INLINE_ITEMS = 16
MOST_INLINE_TEXT = 400
MODULE_IMPORTS = {
    "collections": "import collections",
    "functools": "import functools",
    "pathlib": "import pathlib",
    "types": "import types",
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
}


class Unprintable(Exception):
    """There is no source for something. The message names it."""


def quoted(text: str | bytes) -> str:
    """In double quotes where that needs no escapes, as Millrace itself writes them."""
    written = repr(text)
    start = written.index(written[-1])
    return written if '"' in written[start + 1 : -1] else f'{written[:start]}"{written[start + 1 : -1]}"'


def not_imported(reason: str) -> str:
    """Marks a stage, which Millrace then refuses to run or export."""
    return f"not_imported({quoted(reason)})"


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or "value"
    stem = "value_" + stem if stem[0].isdigit() else stem
    name, number = stem, 1
    while is_taken(name) or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    return name


def sequence_text(items: list[str], is_tuple: bool = False) -> str:
    text = ", ".join(items)
    return f"({text}{',' if len(items) == 1 else ''})" if is_tuple else f"[{text}]"


def plain_text(value: Any) -> str:
    """Of a number, a string, or an array of them. A float32 gets the few digits that tell it from its neighbours."""
    if isinstance(value, np.ndarray):
        return sequence_text([plain_text(item) for item in value]) if value.ndim else plain_text(value[()])
    if isinstance(value, bytes):
        return quoted(value.decode()) if value.isascii() else quoted(bytes(value))
    if isinstance(value, str):
        return quoted(str(value))
    if isinstance(value, (float, np.floating)):
        shortest = float(str(value))
        exact = shortest if type(value)(shortest) == value else float(value)
        return repr(exact) if math.isfinite(value) else f'float("{value}")'
    return str(value)


def shape_text(shape: Any) -> str:
    return "None" if shape.rank is None else str(shape.as_list())


def dtype_text(dtype: Any) -> str:
    return f"tf.{dtype.base_dtype.name}"


def is_small(array: Any) -> bool:
    is_text = array.dtype.kind in "OSU"
    return bool(array.size <= MOST_INLINE_ITEMS and (not is_text or sum(map(len, array.flat)) <= MOST_INLINE_TEXT))


def library_path(value: Any) -> str | None:
    """Such as "tf.io.FixedLenFeature", for a function or class that TensorFlow exports."""
    names = getattr(value, "__dict__", {}).get("_tf_api_names") if callable(value) else None
    return f"tf.{names[0]}" if names else None


class Definitions:
    """The document's shared names, and the files beside it."""

    def __init__(self, arrays_folder: str) -> None:
        # As the definitions spell it.
        self.arrays_folder = arrays_folder
        self.statements: dict[str, str] = {}
        # What each name stands for in this process.
        self.objects: Json = {}
        self.names: dict[Hashable, str] = {}
        # By the name of its file, the writer of each array.
        self.files: dict[str, Callable[[Any], Any]] = {}
        # A definition must not be hidden by a local variable, nor hide one of these.
        self.reserved = {*MODULE_IMPORTS, *vars(builtins), "inputs", "like"}
        self.notes: dict[str, str] = {}

    def is_taken(self, name: str) -> bool:
        return name in self.statements or name in MODULE_IMPORTS or name in vars(builtins)

    def define(self, key: Hashable, wanted: str, expression: Callable[[], str], live: Any) -> str:
        if key not in self.names:
            text = expression()
            name = self.names[key] = free_name(wanted, lambda name: name in self.reserved or name in self.statements)
            self.statements[name], self.objects[name] = f"{name} = {text}", live
        return self.names[key]

    def store(self, wanted: str, content: Any, suffix: str, write: Callable[[Any], Any]) -> str:
        """Files are named by their content, so a new capture changes none that an older document reads."""
        name = f"{free_name(wanted, lambda _: False)}-{hashlib.sha1(content).hexdigest()[:12]}{suffix}"
        self.files[name] = write
        return quoted(f"{self.arrays_folder}/{name}")

    def loading(self, array: Any, wanted: str) -> str:
        """The expression that loads a NumPy array."""
        array = np.ascontiguousarray(array).reshape(array.shape)
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
        digest = hashlib.sha1(array.reshape(-1).view(np.uint8)).digest() + header.getvalue()
        return f"np.load({self.store(wanted, digest, '.npy', lambda file: np.save(file, array))})"

    def loading_strings(self, array: Any, wanted: str) -> str:
        texts = list(array.flat)
        folder = os.path.commonprefix(texts).rpartition(b"/")[0] if texts else b""
        # The folder stays in sight, where an export can anchor it and a path mapping can find it.
        if folder.isascii() and b"\0" not in folder and (b"://" in folder or os.path.isdir(folder)):
            names = np.array([text[len(folder) + 1 :] for text in texts], object).reshape(array.shape)
            return f"tf.strings.join([{plain_text(folder + b'/')}, {self.loading_plain_strings(names, wanted)}])"
        return self.loading_plain_strings(array, wanted)

    def loading_plain_strings(self, array: Any, wanted: str) -> str:
        lengths = [len(text) for text in array.flat]
        # NumPy pads all strings to the longest, with zeros that it then strips.
        if max(lengths, default=0) * len(lengths) < 8 * sum(lengths) + 1e6 and not any(
            text.endswith(b"\0") for text in array.flat
        ):
            return f"tf.constant({self.loading(array.astype(bytes), wanted)})"
        content = tf.io.serialize_tensor(tf.constant(array, tf.string)).numpy()
        path = self.store(wanted, content, ".tensor", lambda file: file.write(content))
        return f"tf.reshape(tf.io.parse_tensor(tf.io.read_file({path}), tf.string), {list(array.shape)})"

    def tensor(self, tensor: Any, wanted: str = "values", is_data: bool = False) -> str:
        """An expression that gives a tensor. Data goes to a file whatever its size, so that no profile holds it."""
        if tensor.dtype in (tf.variant, tf.resource):
            raise Unprintable(f"a tensor of type {tensor.dtype.name} that was made outside the function")
        array = np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)
        if tensor.dtype.is_complex:
            return (
                f"tf.complex({self.tensor(tf.math.real(tensor), wanted)}, {self.tensor(tf.math.imag(tensor), wanted)})"
            )
        if array.size == 0:
            return f"tf.zeros({list(array.shape)}, {dtype_text(tensor.dtype)})"
        if is_small(array) and not is_data:
            return f"tf.constant({plain_text(array)}, {dtype_text(tensor.dtype)})"
        text = (
            self.loading_strings(array, wanted)
            if array.dtype == object
            else f"tf.constant({self.loading(array, wanted)})"
        )
        wanted = "paths" if wanted == "values" and text.startswith("tf.strings.join") else wanted
        return self.define(re.sub(r"/\w+-(?=\w{12}\.)", "", text), wanted, lambda: text, tensor)

    def composite(self, value: Any, wanted: str, is_data: bool = False) -> str:
        """Of a dense, ragged or sparse tensor."""
        if isinstance(value, tf.RaggedTensor):
            parts = [self.composite(part, wanted, is_data) for part in (value.values, value.row_splits)]
            return f"tf.RaggedTensor.from_row_splits({', '.join(parts)})"
        if isinstance(value, tf.SparseTensor):
            parts = [self.tensor(part, wanted, is_data) for part in (value.indices, value.values)]
            return f"tf.SparseTensor({', '.join(parts)}, {self.tensor(value.dense_shape)})"
        if not isinstance(value, tf.Tensor):
            raise Unprintable(f"a {type(value).__name__} in an element")
        return self.tensor(value, wanted, is_data)

    def nested(self, structure: Any, leaf: Callable[[Any, str], str], name: str = "values") -> str:
        """Tuples and dicts, with `leaf(value, its key)` for each leaf in TensorFlow's order."""
        if isinstance(structure, Mapping):
            parts = {key: self.nested(structure[key], leaf, str(key)) for key in sorted(structure)}
            return "{" + ", ".join(f"{self.value(key)}: {parts[key]}" for key in structure) + "}"
        if not isinstance(structure, tuple):
            return (
                "None" if structure is None or type(structure).__name__ == "NoneTensorSpec" else leaf(structure, name)
            )
        items = [self.nested(item, leaf, name) for item in structure]
        return (
            self.record_type(type(structure)) + f"({', '.join(items)})"
            if hasattr(structure, "_fields")
            else sequence_text(items, True)
        )

    def record_type(self, kind: Any) -> str:
        made = f"collections.namedtuple({quoted(kind.__name__)}, {self.value(list(kind._fields))})"
        return library_path(kind) or self.define(kind, kind.__name__, lambda: made, kind)

    def table_contents(self, handle: Any, key_type: Any, value_type: Any) -> str:
        keys, values = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=key_type, Tvalues=value_type)
        if values.shape.rank != 1:
            raise Unprintable("a table of vectors")
        order = np.argsort(keys.numpy(), kind="stable")
        columns = [self.tensor(tf.gather(part, order), name, True) for part, name in ((keys, "keys"), (values, "ids"))]
        return f"tf.lookup.KeyValueTensorInitializer({', '.join(columns)})"

    def table(self, handle: Any, key_type: Any, default: Any, wanted: str = "table") -> str:
        def expression() -> str:
            contents = self.table_contents(handle, key_type, default.dtype)
            return f"tf.lookup.StaticHashTable({contents}, {self.tensor(default)})"

        return self.define((id(handle), self.tensor(default)), wanted, expression, handle)

    def value(self, value: Any, wanted: str = "values") -> str:
        """Of plain data, with the same Python type."""
        if value is None or type(value) in (bool, int, float, str):
            return plain_text(value)
        if type(value) is bytes:
            return quoted(value)
        if isinstance(value, (np.ndarray, np.generic)):
            return self.array(value, wanted)
        if type(value) in (list, tuple) or type(value).__name__ in ("ListWrapper", "_TupleWrapper"):
            return self.sequence(value, wanted)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return f"{self.record_type(type(value))}({', '.join(self.value(item, wanted) for item in value)})"
        if isinstance(value, dict):
            items = [f"{self.value(key)}: {self.value(item, str(key))}" for key, item in value.items()]
            return "{" + ", ".join(items) + "}" if len(items) < 4 else "{\n    " + ",\n    ".join(items) + ",\n}"
        if isinstance(value, pathlib.PurePath):
            return f"pathlib.Path({quoted(str(value))})"
        if isinstance(value, tf.DType):
            return dtype_text(value)
        if isinstance(value, tf.TensorShape):
            return f"tf.TensorShape({shape_text(value)})"
        if type(value) is tf.TensorSpec:
            return f"tf.TensorSpec({shape_text(value.shape)}, {dtype_text(value.dtype)})"
        if isinstance(value, (tf.Tensor, tf.RaggedTensor, tf.SparseTensor)):
            return self.composite(value, wanted)
        if path := library_path(value):
            return path
        raise Unprintable(f"a value of type {type(value).__name__}")

    def sequence(self, items: Any, wanted: str) -> str:
        kinds = set(map(type, items))
        if len(items) > 4 * MOST_INLINE_ITEMS and len(kinds) == 1 and kinds < {int, float, str}:
            array = np.array(items)
            if array.dtype != object and array.tolist() == list(items):
                loaded = self.loading(array, wanted) + ".tolist()"
                return self.define(
                    loaded, wanted, lambda: f"tuple({loaded})" if isinstance(items, tuple) else loaded, items
                )
        if len(items) > 256 * MOST_INLINE_ITEMS:
            raise Unprintable(f"a list of {len(items)} mixed values")
        return sequence_text([self.value(item, wanted) for item in items], isinstance(items, tuple))

    def array(self, array: Any, wanted: str) -> str:
        if array.dtype.kind not in "biufSU":
            raise Unprintable(f"an array of type {array.dtype}")
        if not is_small(array) or array.size == 0:
            loaded = self.loading(array, wanted)
            return self.define(loaded, wanted, lambda: loaded, array)
        if array.dtype.kind in "SU":
            return f"np.array({self.value(array.tolist())})"
        text = plain_text(np.asarray(array))
        return (
            f'np.array({text}, dtype="{array.dtype}")' if isinstance(array, np.ndarray) else f"np.{array.dtype}({text})"
        )

    def text(self, sources: list[str]) -> str:
        """The imports and statements that the sources need. Files that none of them reads are dropped."""
        words = set(re.findall(r"\w+", " ".join(sources)))
        needed: list[str] = []
        for name, statement in reversed(self.statements.items()):
            if name in words:
                needed.insert(0, statement)
                words.update(re.findall(r"\w+", statement))
        self.notes = {name: note for name, note in self.notes.items() if name in words}
        everything = " ".join(sources + needed)
        self.files = {name: write for name, write in self.files.items() if name in everything}
        imports = [
            line for name, line in MODULE_IMPORTS.items() if name == "tf" or re.search(rf"\b{name}\.", everything)
        ]
        return "\n".join(imports + [""] * bool(needed) + needed) + "\n"

"""A dataset as TensorFlow serializes it, and copies of it that leave the user's as it is."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from .lazy import Json, dataset_metadata_pb2, op_def_registry, tf


class Stage(NamedTuple):
    id: str
    name: str
    op: str
    enclosing_id: str = ""


class Graph:
    """A serialized dataset. Its dataset ops form a tree."""

    def __init__(self, definition: Any, element_spec: Any) -> None:
        self.definition = definition
        self.element_spec = element_spec
        self.ops = {op.name: op for op in definition.node}
        self.functions = {function.signature.name: function for function in definition.library.function}
        self.result = next(op for op in definition.node if op.op == "_Retval")

    @staticmethod
    def of(dataset: Any) -> Graph:
        if held_bytes(dataset) >= 2e9:
            raise ValueError("TensorFlow cannot copy a dataset that holds 2 GB of arrays; build it from a part of them")
        policy = tf.data.experimental.ExternalStatePolicy.IGNORE
        serialized = dataset._as_serialized_graph(external_state_policy=policy)
        return Graph(tf.compat.v1.GraphDef.FromString(serialized.numpy()), dataset.element_spec)

    def input(self, op: Any, index: int) -> Any:
        return self.ops[op.input[index].lstrip("^").split(":")[0]]

    def sources(self, op: Any) -> list[Any]:
        """The datasets that it reads, seen through with_options."""
        found = []
        for source in (self.input(op, index) for index in range(len(op.input))):
            if "Dataset" in source.op:
                found += self.sources(source) if source.op == "OptionsDataset" else [source]
        return found

    def scalars(self, op: Any) -> Json:
        """Its constant arguments that are one number, flag or string."""
        found, position = {}, 0
        for argument in op_def_registry.get(op.op).input_arg:
            if argument.type_list_attr:
                position += len(op.attr[argument.type_list_attr].list.type)
            elif argument.number_attr:
                position += op.attr[argument.number_attr].i
            else:
                source, position = self.input(op, position), position + 1
                if source.op == "Const" and argument.type in (tf.int64, tf.bool, tf.string):
                    if not (tensor := source.attr["value"].tensor).tensor_shape.dim:
                        found[argument.name] = tf.make_ndarray(tensor).item()
        return found

    def is_endless(self) -> bool:
        return any(op.op.endswith("RepeatDataset") and self.scalars(op)["count"] < 0 for op in self.ops.values())

    def detach(self, scratch: str) -> None:
        """Gives copies their own shuffle order, variables and caches, so that the user's stay as they are."""
        fresh = {"ShuffleDatasetV3": "DummySeedGenerator", "RandomDatasetV2": "DummySeedGenerator"}
        fresh["CacheDatasetV2"] = "DummyMemoryCache"
        for op in self.ops.values():
            if op.op in fresh:
                self.input(op, -1).op = fresh[op.op]
                self.input(op, -1).ClearField("attr")
            if op.op == "VarHandleOp":
                # Copies of two variables with one name would be one variable.
                op.attr["shared_name"].s = f"{Path(scratch).name}_{op.name}".encode()
            if op.op.startswith("CacheDataset"):
                file = self.scalars(op)["filename"]
                if file and not tf.io.gfile.exists(file + b".index"):
                    stand_in = os.fsencode(Path(scratch, op.name.replace("/", "")))
                    self.input(op, 1).attr["value"].tensor.CopyFrom(tf.make_tensor_proto(stand_in))

    def copy(self) -> Any:
        with tf.device("CPU"):
            variant = tf.raw_ops.DatasetFromGraph(graph_def=self.definition.SerializeToString())
            return tf.data.experimental.from_variant(variant, self.element_spec)


def held_bytes(dataset: Any) -> int:
    own = sum(tensor.dtype.size * (tensor.shape.num_elements() or 0) for tensor in getattr(dataset, "_tensors", []))
    return int(own + sum(map(held_bytes, dataset._inputs())))


def name_of(op: Any) -> str:
    """Its `name=`, or one like "MapDataset:7" from TensorFlow, or nothing."""
    return str(dataset_metadata_pb2.Metadata.FromString(op.attr["metadata"].s).name.decode()) if is_named(op) else ""


def is_named(op: Any) -> bool:
    return "metadata" in op.attr


def op_of(kind: str) -> str:
    """Millrace's word for one of TensorFlow's dataset ops or iterators."""
    words = re.sub(r"Dataset|V\d+$|^(Legacy)?Parallel|^Experimental", "", kind)
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", words).lower()
    return {
        "tensor_slice": "from_tensor_slices",
        "tensor": "from_tensors",
        "text_line": "text_lines",
        "fixed_length_record": "fixed_length_records",
        "directed_interleave": "choose_from_datasets",
        "dense_to_sparse_batch": "sparse_batch",
        "generator": "from_generator",
    }.get(plain, plain)

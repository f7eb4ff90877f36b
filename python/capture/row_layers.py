"""Keras layers that treat each row by itself, as functions that the user's own text can call on a row or on a batch."""

from __future__ import annotations

import re
from typing import Any

from .graph_text import print_graph
from .lazy import structured_function, tf
from .literals import Definitions, Unprintable

ROW_LAYERS = """CategoryEncoding CenterCrop Discretization Hashing IntegerLookup Normalization Rescaling Resizing
StringLookup TextVectorization""".split()


def trace_function(function: Any, input_structure: Any) -> Any:
    return structured_function.StructuredFunctionWrapper(function, "capture", input_structure=input_structure)


def is_row_layer(value: Any) -> bool:
    kind = type(value)
    if not re.match(r"(tf_)?keras\.", kind.__module__):
        return False
    return kind.__name__ in ROW_LAYERS or (kind.__name__ == "Sequential" and all(map(is_row_layer, value.layers)))


class RowLayer:
    def __init__(self, layer: Any) -> None:
        self.layer = layer
        # What it has been given, and what it gave.
        self.calls: set[tuple[Any, Any]] = set()

    def watched(self) -> Any:
        def call(inputs: Any) -> Any:
            outputs = self.layer(inputs)
            self.calls.add((tf.TensorSpec(inputs.shape, inputs.dtype), tf.TensorSpec(outputs.shape, outputs.dtype)))
            return outputs

        return tf.autograph.experimental.do_not_convert(call)

    def definition(self, name: str, definitions: Definitions) -> str:
        """Printed from its graph for a batch, which must give a row of the same shape for each."""
        ((row, result),) = self.calls
        traced = trace_function(lambda inputs: self.layer(inputs), row._batch(None))
        printed = print_graph(traced, name, definitions)
        is_fixed = row.shape.is_fully_defined() and result.shape.is_fully_defined()
        if not is_fixed or traced.output_structure != result._batch(None) or printed.needs_python or printed.draws:
            raise Unprintable(f"the layer {name}")
        heading, *body = (line for line in printed.text.split("\n") if not line.lstrip().startswith("# From"))
        inputs = heading[heading.index("(") + 1 : -2]
        lines = [
            f"def {name}({inputs}):",
            f'    """The Keras layer {type(self.layer).__name__}, which treats each row by itself."""',
            f"    if {inputs}.shape.rank == {row.shape.rank}:",
            f"        return {name}({inputs}[tf.newaxis])[0]",
        ]
        return "\n".join(lines + body)

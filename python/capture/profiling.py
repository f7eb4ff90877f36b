"""The profile of one dataset, with a graph whose functions only list their ops, so that it holds no data."""

from __future__ import annotations

import base64
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from .dataset_graph import Graph, Stage, name_of, op_of
from .lazy import Json, tf
from .timing import capture_text, measure
from .trace_events import Node


def profile(dataset: Any, path: str | os.PathLike[str], *, seconds: float = 10.0, step_ms: float = 0.0) -> None:
    """Reads the dataset for one pass or `seconds`, traces it for a few seconds more, and writes the result to `path`.

    `step_ms` is a pause after each element, like a training step. The dataset's own errors are raised as they are.
    """
    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"expected a tf.data.Dataset, before it is distributed, but got a {type(dataset).__name__}")
    if not tf.executing_eagerly():
        raise RuntimeError("a dataset can only be profiled in eager mode, outside any tf.function")
    if not (seconds > 0 and step_ms >= 0):
        raise ValueError("seconds must be above 0, and step_ms at least 0")
    target = Path(path).absolute()
    if target.suffix in (".py", ".millrace") or target.is_dir():
        raise ValueError(f"{path} is a folder or would be taken for a pipeline; use a name that ends in .millprof")
    # Made first, so that a folder that cannot be written is found before the wait.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".millrace-") as folder:
        graph = Graph.of(dataset)
        canvas = Canvas(graph)
        capture, nodes = measure(graph, canvas.stages, seconds, step_ms / 1e3)
        capture["graph"] = canvas.document(nodes)
        capture["graph_options"] = base64.b64encode(dataset.options()._to_proto().SerializeToString()).decode()
        draft = Path(folder, "capture")
        draft.write_text(capture_text(capture, nodes), encoding="ascii")
        draft.replace(target)


class Canvas:
    """The graph as a Millrace document, whose functions list their raw ops."""

    READERS = ("tfrecord", "text_lines", "fixed_length_records", "from_generator")

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # By the op's name in the graph. Several ops may be one stage.
        self.stages: dict[str, Stage] = {}
        self.drawn: list[tuple[Stage, Any, list[str]]] = []
        self.output = self.draw(graph.sources(graph.result)[0])

    def draw(self, op: Any) -> str:
        kind, sources, parts = op_of(op.op), self.graph.sources(op), [op]
        if kind == "flat_map":
            # A reader or a generator is a flat_map over a list of its own.
            inner = [op_of(line.op) for line in self.function(op, "f").node_def if "Dataset" in line.op]
            if len(inner) == 1 and inner[0] in self.READERS:
                kind = inner[0]
                if sources[0].op in ("TensorSliceDataset", "TensorDataset"):
                    parts, sources = [op, sources[0]], []
        inputs = [self.draw(source) for source in sources]
        name = name_of(op)
        if not name or ":" in name:
            function = op.attr["f"].func.name if kind == "map" and "f" in op.attr else ""
            called = re.fullmatch(r"__inference_Dataset_map_(?!lambda|class_)(\w+)_\d+", function)
            name = called[1] if called else kind
        taken = {stage.name for stage, _, _ in self.drawn}
        unique = next(n for n in [name, *(f"{name}_{i + 2}" for i in range(len(taken)))] if n not in taken)
        stage = Stage(unique, unique, kind)
        self.drawn.append((stage, op, inputs))
        self.stages.update({part.name: stage for part in parts})
        return stage.id

    def function(self, op: Any, attribute: str) -> Any:
        return self.graph.functions[op.attr[attribute].func.name]

    def file_names(self, slices: Any) -> str:
        constant = self.graph.input(slices, 0).attr["value"].tensor
        files = [
            os.fsdecode(file)
            for file in tf.reshape(tf.io.parse_tensor(constant.SerializeToString(), tf.string), [-1]).numpy()
        ]
        return repr(files) if len(files) <= 2 else f"[{files[0]!r}, ...]  # {len(files)} files"

    def document(self, nodes: list[Node]) -> Json:
        """Also gives each node the cost of each line of its stage's listing."""
        stages = []
        for stage, op, inputs in self.drawn:
            arguments = {
                name: repr(os.fsdecode(value) if isinstance(value, bytes) else value)
                for name, value in self.graph.scalars(op).items()
                if not name.startswith("seed")
            }
            for name in {"num_parallel_calls", "cycle_length", "buffer_size"} & arguments.keys():
                arguments[name] = "tf.data.AUTOTUNE" if arguments[name] == "-1" else arguments[name]
            if stage.op in self.READERS[:3] and not inputs:
                arguments["filenames"] = self.file_names(self.graph.sources(op)[0])
            functions = [name for name in ("f", "predicate", "next_func", "key_func") if name in op.attr]
            if functions:
                own = [node for node in nodes if stage.id in (node.stage.id, node.stage.enclosing_id)]
                arguments["ops"] = self.listing(self.function(op, functions[0]), own)
            listed = [{"name": name, "source": source} for name, source in arguments.items()]
            stages.append({"id": stage.id, "name": stage.name, "op": stage.op, "inputs": inputs, "arguments": listed})
        return {"stages": stages, "output": self.output}

    def listing(self, function: Any, nodes: list[Node]) -> str:
        shown = [line for line in function.node_def if line.op not in ("Const", "Identity", "NoOp")]
        values = {argument.name: f"arg{index}" for index, argument in enumerate(function.signature.input_arg)}
        lines, places = [f"def raw_ops({', '.join(values.values())}):"], {}
        values.update({line.name: f"t{index}" for index, line in enumerate(shown)})

        def add(call: str, name: str, op: str) -> None:
            # A name scope tells which layer an op belongs to.
            lines.append(f"    {call}  # {name.rpartition('/')[0]}" if "/" in name else f"    {call}")
            places[f"{name}:{op}"] = len(lines)

        for line in shown:
            inputs = ", ".join(values[source] for name in line.input if (source := name.split(":")[0]) in values)
            add(f"{values[line.name]} = {line.op}({inputs})", line.name, line.op)
        others = sorted({name for node in nodes for name in node.op_ns} - places.keys())
        lines += ["    # In inner functions, or optimized:"] if others else []
        for name, _, op in (other.rpartition(":") for other in others):
            add(f"{op}()", name, op)
        for node in nodes:
            node.line_times = [{"line": places[name], "ns": ns} for name, ns in node.op_ns.items()]
        return "\n".join(lines if len(lines) > 1 else [*lines, "    pass"]) + "\n"

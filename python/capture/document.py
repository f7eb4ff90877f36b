"""Makes a Millrace document of the recorded calls."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from .graph_text import print_graph
from .lazy import Json, element_structure, np, tf
from .literals import Definitions, Unprintable, dtype_text, free_name, not_imported, plain_text, shape_text
from .own_text import OwnText, is_own, node_of, own_text_of
from .row_layers import trace_function
from .stage_calls import StageCall, call_of
from .training import Training

DOCUMENT_VERSION = 2
FUNCTIONS = "map_func predicate scan_func key_func reduce_func window_size_func element_length_func".split()
TUNABLES = ("num_parallel_calls", "num_parallel_reads", "cycle_length", "prefetch_buffer_size")
# They cannot change the elements, or the document has them elsewhere.
DROPPED = "name use_unbounded_threadpool use_legacy_function use_inter_op_parallelism preserve_cardinality".split()
# TensorFlow's own wrappers, which pass their input on.
PASSING_DATASETS = ("_CopyToDeviceDataset",)


@dataclass(eq=False)
class DocumentStage:
    call: StageCall
    # None for the first of two stages that TensorFlow makes as one.
    dataset: Any
    inputs: list[DocumentStage] = field(default_factory=list)
    # Within its group, if it has one.
    title: str = ""
    op: str = ""
    # Each has a name, a source and perhaps a graph_source.
    arguments: list[Json] = field(default_factory=list)
    needs_python: bool = False
    draws: bool = False
    # By op, its line in the function's printed graph, if that is the text which stays.
    lines: dict[str, int] = field(default_factory=dict)
    stand_in: Json = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"{self.call.group}.{self.title}" if self.call.group else self.title

    @property
    def name(self) -> str:
        return f"{self.title} in {self.call.group}" if self.call.group else self.title


def upstream_of(stage: DocumentStage) -> set[DocumentStage]:
    return {stage}.union(*map(upstream_of, stage.inputs))


def proto_text(message: Json, indentation: str = "") -> str:
    """Protobuf's text format. A list is a repeated field, and an empty value is left out."""
    lines = []
    for name, field_value in message.items():
        for value in field_value if isinstance(field_value, list) else [field_value] if field_value else []:
            if isinstance(value, dict):
                lines.append(f"{indentation}{name} {{\n{proto_text(value, indentation + '  ')}{indentation}}}\n")
            elif isinstance(value, str):
                escaped = [
                    re.sub(r'[\0-\t\x0b-\x1f"\\\x7f]', lambda match: f"\\{ord(match[0]):03o}", line).replace(
                        "\n", "\\n"
                    )
                    for line in re.findall(r"[^\n]*\n|[^\n]+|^$", value)
                ]
                literals = (line.replace("\\042", '\\"') for line in escaped)
                lines.append(
                    f"{indentation}{name}: " + f"\n{indentation}    ".join(f'"{line}"' for line in literals) + "\n"
                )
            else:
                lines.append(f"{indentation}{name}: {value}\n")
    return "".join(lines)


def as_stages(call: StageCall) -> list[StageCall]:
    """The one or two stages that a call stands for. The second reads the first."""

    def made(op: str, names: str, **more: Any) -> StageCall:
        kept = {name: value for name, value in call.arguments.items() if name in names.split()}
        return replace(call, op=op, arguments={**kept, **more})

    given, source = call.arguments, {"self": call.arguments.get("input_dataset")}
    if call.op == "range":
        bounds = given.get("args", ())
        return [
            made(
                "range",
                "output_type name",
                **dict(zip(["stop"] if len(bounds) == 1 else ["start", "stop", "step"], bounds)),
            )
        ]
    if call.op == "zip" and "args" in given:
        return [made("zip", "name", datasets=given["args"][0] if len(given["args"]) == 1 else given["args"])]
    if call.op == "map_and_batch":
        return [made("map", "map_func num_parallel_calls", **source), made("batch", "batch_size drop_remainder")]
    if call.op == "shuffle_and_repeat":
        return [made("shuffle", "buffer_size seed", **source), made("repeat", "count")]
    if call.op == "parallel_interleave":
        order = {} if given.get("sloppy") is None else {"deterministic": not given["sloppy"]}
        return [
            made(
                "interleave",
                "map_func cycle_length block_length",
                num_parallel_calls=given["cycle_length"],
                **source,
                **order,
            )
        ]
    if call.op == "parse_example":
        parse = functools.partial(tf.io.parse_example, features=given["features"])
        return [made("map", "num_parallel_calls deterministic", map_func=parse, **source)]
    if call.op == "directed_interleave":
        wires = {"datasets": given["data_inputs"], "choice_dataset": given["selector_input"]}
        return [
            made("choose_from_datasets", "", stop_on_empty_dataset=given.get("stop_on_empty_dataset", False), **wires)
        ]
    if call.op == "ragged_rows":
        return [made("map", "", map_func=None, **source)]
    if "input_dataset" in given:
        return [made(call.op, " ".join(given.keys() - {"input_dataset"}), **source)]
    return [call]


def settings_in(message: Any) -> Any:
    """Clears the empty parts of an Options message, and what only says which library made the dataset."""
    for field_descriptor, value in message.ListFields():
        if field_descriptor.name == "framework_type" or (
            hasattr(value, "ListFields") and not settings_in(value).ListFields()
        ):
            message.ClearField(field_descriptor.name)
    return message


def option_lines(options: Any, path: str) -> Iterator[str]:
    for name in options._options:
        value = getattr(options, name)
        if hasattr(value, "_options"):
            yield from option_lines(value, f"{path}.{name}")
        elif value != getattr(type(options)(), name) and name != "framework_type":
            is_choice = hasattr(value, "name")
            yield f"    {path}.{name} = " + (
                f"tf.data.experimental.{type(value).__name__}.{value.name}" if is_choice else repr(value)
            )


def function_name(function: Any) -> str:
    """A lambda is known by the first of the program's own things that it calls."""
    while isinstance(function, functools.partial) or hasattr(type(function), "get_concrete_function"):
        function = getattr(function, "func", None) or function.python_function
    name = getattr(function, "__name__", None) or getattr(function, "name", None)
    if name != "<lambda>":
        return name.strip("_") if isinstance(name, str) else ""
    try:
        calls = [node.func for node in ast.walk(node_of(function)) if isinstance(node, ast.Call)]
    except (Unprintable, SyntaxError, AttributeError):
        return ""
    paths = [ast.unparse(callee) for callee in sorted(calls, key=lambda node: (node.lineno, node.col_offset))]
    own = [path for path in paths if not re.match(r"(tf|np|ops|\w+_ops)\.|(dict|tuple|list|len|int|float)$", path)]
    return re.split(r"\W+", (own or paths or [""])[0])[-1].strip("_")


class DocumentBuilder:
    def __init__(
        self, training: Training, arrays_folder: str, find_call: Callable[[Any], StageCall | None] = call_of
    ) -> None:
        self.training, self.find_call = training, find_call
        self.definitions = Definitions(arrays_folder)
        self.stages: list[DocumentStage] = []
        self.by_dataset: dict[int, DocumentStage] = {}
        options = [settings_in(dataset.options()._to_proto()) for dataset in training.outputs.values()]
        # The document's options are those of all its outputs; other options stay stages.
        self.options = options[0] if all(each == options[0] for each in options) else None
        self.outputs: dict[str, DocumentStage] = {}
        for name, dataset in training.outputs.items():
            self.outputs[name] = self.stage_of(dataset)
        self.global_seed = next(iter(self.outputs.values())).call.global_seed

    def stage_of(self, dataset: Any, near: StageCall | None = None) -> DocumentStage:
        if id(dataset) not in self.by_dataset:
            call, kind = self.find_call(dataset), type(dataset).__name__
            inner = getattr(dataset, "_dataset", None) if kind.endswith(("V1", "V1Adapter")) else None
            if call is None and (inner is not None or kind in PASSING_DATASETS):
                return self.stage_of(dataset._inputs()[0] if inner is None else inner, near)
            unknown = StageCall(kind, near.source if near else "", arguments={"self": list(dataset._inputs())[:1]})
            self.by_dataset[id(dataset)] = self.add_stages(call or unknown, dataset)
        return self.by_dataset[id(dataset)]

    def add_stages(self, whole: StageCall, dataset: Any) -> DocumentStage:
        before: list[DocumentStage] = []
        calls = as_stages(whole)
        for call in calls:
            stage = DocumentStage(call, dataset if call is calls[-1] else None, before, op=call.op)
            wired = [
                name
                for name in ("self", "dataset", "datasets", "choice_dataset", "filenames")
                if self.holds_datasets(call, name)
            ]
            stage.inputs += [
                self.stage_of(each, call) for name in wired for each in tf.nest.flatten(call.arguments[name])
            ]
            # Options between a shuffle and a repeat keep the two from being fused, which gives other orders.
            if call.op == "with_options" and self.options is not None and stage.inputs[0].op != "shuffle":
                return stage.inputs[0]
            function = next((call.arguments[name] for name in FUNCTIONS if name in call.arguments), None)
            own_name = call.arguments.get("name") or (function_name(function) if call.op in ("map", "filter") else "")
            is_unnamed_filter = call.op == "filter" and getattr(function, "__name__", "") == "<lambda>"
            wanted = call.arguments.get("name") or call.op if is_unnamed_filter else own_name or call.op
            taken = {other.title for other in self.stages if other.call.group == call.group}
            if self.outputs and wanted in taken:
                wanted += "_" + list(self.training.outputs)[len(self.outputs)]
            stage.title = free_name(wanted, taken.__contains__)
            self.write_call(stage, dataset, wired)
            self.stages.append(stage)
            before = [stage]
        return before[0]

    @staticmethod
    def holds_datasets(call: StageCall, name: str) -> bool:
        given = call.arguments.get(name)
        return isinstance(given, tf.data.Dataset) or (name in ("self", "datasets") and given is not None)

    def write_call(self, stage: DocumentStage, dataset: Any, wired: list[str]) -> None:
        call = stage.call

        def add(name: str, source: str) -> None:
            stage.arguments.append({"name": name, "source": source})

        if call.op == "with_options":
            options = tf.data.Options()
            options._from_proto(call.arguments["options"])
            lines = list(option_lines(options, "options"))
            stage.op = "apply"
            add(
                "transformation_func",
                "\n".join(
                    [
                        "def with_options(dataset):",
                        "    options = tf.data.Options()",
                        *lines,
                        "    return dataset.with_options(options)",
                    ]
                ),
            )
        elif call.op == "from_generator" or not call.number:
            stage.op, stage.needs_python = "apply" if stage.inputs else "expression", True
            source = self.generator_source(call, dataset) if call.number else not_imported(f"TensorFlow's {call.op}")
            add(*(("transformation_func", f"lambda dataset: {source}") if stage.inputs else ("dataset", source)))
        else:
            if "datasets" in wired and call.op == "zip":
                places = iter(range(len(stage.inputs)))
                nesting = self.definitions.nested(call.arguments["datasets"], lambda *_: f"inputs[{next(places)}]")
                if not re.fullmatch(r"\((inputs\[\d+\](, |,\)|\)))+", nesting):
                    add("datasets", nesting)
            for name, value in call.arguments.items():
                if name not in wired and name not in DROPPED and (value is not None or name in FUNCTIONS[:1]):
                    stage.arguments.append({"name": name, **self.argument(stage, dataset, name, value)})

    def generator_source(self, call: StageCall, dataset: Any) -> str:
        signature = self.definitions.nested(dataset.element_spec, lambda spec, _: spec_text(spec))
        arguments = (
            ""
            if call.arguments.get("args") is None
            else ", args=" + self.safely(lambda: self.definitions.value(call.arguments["args"]))
        )
        *statements, generator = [not_imported(f"the generator of {call.source}")]
        try:
            own = OwnText(self.definitions)
            generator = own.whole(call.arguments["generator"], "generator")
            statements = own.lines
        except Unprintable:
            pass
        return "\n".join(
            [*statements, f"tf.data.Dataset.from_generator({generator}{arguments}, output_signature={signature})"]
        )

    @staticmethod
    def safely(write: Any) -> str:
        try:
            return str(write())
        except Unprintable as reason:
            return not_imported(str(reason))

    def argument(self, stage: DocumentStage, dataset: Any, name: str, value: Any) -> Json:
        try:
            if name in FUNCTIONS:
                return self.function(stage, dataset, name, value)
            if name == "record_defaults":
                value = dataset._record_defaults
            return {
                "source": self.data(stage.call, dataset) if name == "tensors" else self.setting(stage.op, name, value)
            }
        except Unprintable as reason:
            stage.needs_python = True
            source = not_imported(str(reason))
            return {"source": f"lambda *parts: {source}" if name in FUNCTIONS else source}

    def setting(self, op: str, name: str, value: Any) -> str:
        if name in ("filenames", "file_pattern", "filename"):
            paths = np.asarray(value.numpy() if isinstance(value, tf.Tensor) else value, object)
            texts = np.array([os.fsencode(path) for path in paths.flat], object).reshape(paths.shape)
            if 0 < texts.size <= 4:
                return self.definitions.value(np.vectorize(os.fsdecode, [object])(texts).tolist())
            return self.definitions.tensor(tf.constant(texts, tf.string), "files")
        is_count = (
            isinstance(value, (np.generic, tf.Tensor))
            and not np.shape(value)
            and name not in ("padding_values", "initial_state")
        )
        text = plain_text(np.asarray(value)) if is_count else self.definitions.value(value, name)
        return "tf.data.AUTOTUNE" if text == "-1" and (name in TUNABLES or op == "prefetch") else text

    def data(self, call: StageCall, dataset: Any) -> str:
        """As the dataset holds it, since the program may have changed its own arrays since."""
        while not hasattr(dataset, "_tensors"):
            dataset = dataset._dataset
        if all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(dataset.element_spec)):
            held = iter(dataset._tensors)
            return self.definitions.nested(
                dataset.element_spec, lambda _, key: self.definitions.tensor(next(held), key, True)
            )
        element = element_structure.normalize_element(call.arguments["tensors"])
        return self.definitions.nested(element, lambda value, key: self.definitions.composite(value, key, True))

    def function(self, stage: DocumentStage, dataset: Any, name: str, function: Any) -> Json:
        holder = getattr(dataset, "_dataset", dataset)
        traced = getattr(holder, "_" + name, None) or getattr(holder, "_mapped_dataset", holder).__dict__.get(
            "_map_func"
        )
        if traced is None or stage.op == "bucket_by_sequence_length":
            traced = trace_function(function, stage.inputs[0].dataset.element_spec)
        title = function_name(function) or name
        printed = print_graph(traced, title, self.definitions)
        stage.needs_python |= printed.needs_python
        stage.draws |= printed.draws
        is_users_own = not stage.call.group or is_own(function)
        takes_rows = not any("batch" in each.op or each.op == "make_csv_dataset" for each in upstream_of(stage))
        own = (
            own_text_of(function, traced, printed, title, self.definitions, takes_rows)
            if is_users_own and function
            else None
        )
        stage.lines = {} if own else printed.lines
        return {"source": own, "graph_source": printed.text} if own else {"source": printed.text}

    def stand_in_text(self, stage: DocumentStage, sample: Any) -> str:
        """One element with the stage's static shapes: the sample, or else zeros."""
        values = iter(tf.nest.flatten(sample)) if sample is not None else None

        def leaf(spec: Any, key: str) -> str:
            value = next(values) if values else None
            if not isinstance(spec, tf.TensorSpec):
                if isinstance(spec, tf.data.DatasetSpec):
                    return (
                        f"tf.data.Dataset.from_tensors({self.definitions.nested(spec.element_spec, leaf)})"
                        if values is None
                        else "None"
                    )
                dims = [1] * (spec.shape.rank or 1)
                dense = f"like(tf.ones({dims}, {dtype_text(spec.dtype)}), {[None] * len(dims)})"
                maker = "sparse.from_dense" if isinstance(spec, tf.SparseTensorSpec) else "RaggedTensor.from_tensor"
                return f"tf.{maker}({dense})"
            dims = [1 if dim is None else dim for dim in spec.shape] if spec.shape.rank else []
            zeros = f"tf.zeros({dims}, {dtype_text(spec.dtype)})"
            text = zeros if value is None else self.definitions.tensor(value, "sample", True)
            return f"like({text}, {shape_text(spec.shape)})"

        dataset = stage.dataset if stage.dataset is not None else stage.inputs[0].dataset
        return self.safely(lambda: self.definitions.nested(dataset.element_spec, leaf))

    def text(self, base_directory: str, command: Json) -> str:
        stages: list[Json] = []
        for stage in self.stages:
            call = stage.call
            stages.append(
                {
                    "id": stage.id,
                    "name": stage.name,
                    "op": stage.op,
                    "inputs": [source.id for source in stage.inputs],
                    "arguments": stage.arguments,
                    "global_seed": ""
                    if call.global_seed == self.global_seed or not call.number
                    else str(call.global_seed),
                    "source": call.source,
                    "group": call.group,
                    "stand_in": stage.stand_in or {"element": self.stand_in_text(stage, None)},
                }
            )
        sources = [
            text
            for each in stages
            for part in [*each["arguments"], each["stand_in"]]
            for text in part.values()
            if isinstance(text, str)
        ]
        definitions = self.definitions.text(sources)
        (first, last), *others = self.outputs.items()
        step = self.training.figures.get("step_ms")
        options = "" if self.options is None else self.options.SerializeToString().hex()
        return proto_text(
            {
                "format_version": DOCUMENT_VERSION,
                "base_directory": "" if base_directory == "." else base_directory,
                "definitions": definitions
                + ("" if self.global_seed is None else f"tf.random.set_seed({self.global_seed})\n"),
                "stages": stages,
                "output": last.id,
                # In wire format, since TensorFlow may have fields that Millrace cannot name.
                "options": [{}] * bool(options),
                "unknown_fields": options and {"path": "options", "data": options},
                "simulation": step and {"step_ms": step, "seconds": 15},
                "output_name": "" if first == "train" else first,
                "other_outputs": [{"name": name, "stage": stage.id} for name, stage in others],
                "training": self.training.figures,
                "command": {**command, "arrays_folder": self.definitions.arrays_folder},
            }
        )


def spec_text(spec: Any) -> str:
    ragged = f", {spec.ragged_rank}" if isinstance(spec, tf.RaggedTensorSpec) else ""
    return f"tf.{type(spec).__name__}({shape_text(spec.shape)}, {dtype_text(spec.dtype)}{ragged})"

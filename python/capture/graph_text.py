"""Prints a traced function's graph as Python that Millrace and TensorFlow both run."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .dataset_ops import DATASET_TEMPLATES, FLATTENING, flat_element, print_dataset
from .hooks import wrap
from .lazy import eager_context, tf
from .literals import Definitions, Unprintable, dtype_text, not_imported, sequence_text, shape_text
from .op_templates import IGNORED, PASSING, SHAPELESS, TEMPLATES, USUAL_ATTRIBUTES
from .op_view import OP_RULES, OpView, Printed, hint_for, stepped
from .statements import Statement, Variables, definition_text
from .user_code import is_users, place_of

PYTHON_OPS = {"PyFunc": "numpy_function", "PyFuncStateless": "numpy_function", "EagerPyFunc": "py_function"}
MOST_FOLDED_ITEMS = 1 << 16
# By their ids, the seed variables of Keras layers that were given no seed.
UNSEEDED_HANDLES: dict[int, Any] = {}


@dataclass
class GraphText:
    text: str
    # By "name:type", the line of each op.
    lines: dict[str, int]
    # It calls Python, or an op that Millrace lacks.
    needs_python: bool
    draws: bool


@functools.cache
def layer_names() -> set[str]:
    """What Keras calls a layer of each class unless it is given a name."""
    modules = [module for name, module in list(sys.modules.items()) if re.search(r"keras.*\.(base_)?layer$", name)]
    classes = [vars(module)["Layer"] for module in modules if "Layer" in vars(module)]
    for known in classes:
        classes += known.__subclasses__()
    return {hint_for(known.__name__) for known in classes}


def origin_of(op: Any) -> str:
    """The user's innermost line, and the Keras layer."""
    frames = list(op.traceback)
    own = next((frame for frame in reversed(frames) if is_users(frame.filename)), None)
    scopes = (
        op.name.split("/")[:-1] if any("keras" in frame.filename and frame.name == "call" for frame in frames) else []
    )
    names = [re.sub(r"(_\d+)+$", "", scope) for scope in scopes]
    layer = next((name for name in reversed(names) if name in layer_names()), "".join(names[:1]))
    return re.sub(r"\s", " ", ", ".join(filter(None, [own and place_of(own.filename, own.lineno), layer])))


def is_flat(spec: Any) -> bool:
    parts = spec if type(spec) is tuple and len(spec) > 1 else [spec]
    return all(isinstance(part, tf.TypeSpec) and part._flat_tensor_specs for part in parts)


def with_shape(text: str, tensor: Any) -> str:
    is_plain = tensor.dtype not in (tf.variant, tf.resource) and tensor.shape.rank is not None
    return f"tf.ensure_shape({text}, {shape_text(tensor.shape)})" if is_plain else text


def watch_seed_generators(module: Any) -> None:
    def note_if_unseeded(original: Any, generator: Any, /, seed: Any = None, *more: Any, **keywords: Any) -> None:
        original(generator, seed, *more, **keywords)
        handle = getattr(generator.state._value, "handle", None)
        if seed is None and handle is not None and eager_context.global_seed() is None:
            UNSEEDED_HANDLES[id(handle)] = handle

    wrap(module.SeedGenerator, "__init__", note_if_unseeded)


class SteppedVariable(Exception):
    """A variable that was taken for a constant turns out to be assigned to, so printing starts again."""


@dataclass
class GraphPrinter:
    definitions: Definitions
    # The ids of the handles of the variables that the function assigns to.
    assigned: set[int]
    variables: Variables = field(default_factory=Variables)
    block: list[Statement] = field(default_factory=list)
    # The last value of each of those, within the block and since its last assignment.
    reads: dict[int, Printed] = field(default_factory=dict)
    op: Any = None
    # Keras 2.10 hands a generator's state from loop to loop. Then each random op draws for itself.
    draws_in_place: bool = False
    generator: str = ""

    def emit(self, text: str, hint: str, count: int = 1) -> list[str]:
        targets = [self.variables.new(hint) for _ in range(count)]
        statement = Statement(targets, text)
        if self.op is not None:
            statement.origin, statement.ops = origin_of(self.op), [f"{self.op.name}:{self.op.type}"]
            statement.is_fixed = bool(self.op.op_def.is_stateful)
        self.block.append(statement)
        return targets

    def constant(self, tensor: Any, hint: str = "constant") -> Printed:
        return Printed(lambda: self.definitions.tensor(tensor, hint), tensor)

    def run(self, graph: Any, arguments: list[Printed]) -> list[Printed]:
        """Adds the graph's ops to the block, and gives its results."""
        values = {tensor.name: value for tensor, value in zip(graph.inputs, arguments)}
        outer = self.op
        for op in graph.get_operations():
            if not (op.outputs and op.outputs[0].name in values):
                self.op = op
                view = OpView(op, [values[tensor.name] for tensor in op.inputs], self.definitions, self.emit)
                values.update(zip((tensor.name for tensor in op.outputs), self.print_op(view)))
        self.op = outer
        return [values[tensor.name] for tensor in graph.outputs]

    def print_op(self, view: OpView) -> list[Printed]:
        op, inputs = view.op, view.flat_inputs
        if op.type == "Const":
            return [self.constant(tf.constant(tf.make_ndarray(op.get_attr("value")), op.outputs[0].dtype))]
        if op.type in PASSING or op.type == "IdentityN":
            return inputs
        if op.type in IGNORED:
            return [Printed.of("None")] * len(op.outputs)
        if op.type.endswith("PartitionedCall"):
            return self.run(self.graph_of(op.get_attr("f")), inputs)
        if inputs and op.inputs[0].dtype == tf.resource and re.search("Variable|ResourceGather$|RngRead", op.type):
            return self.print_variable(view)
        if self.draws_in_place and self.generator and "key" in view.inputs and not view.inputs["key"].seed:
            seed = self.emit(f"{self.generator}.uniform_full_int([2], tf.int64)", "seed")[0]
            view.inputs["key"] = Printed(lambda: seed, seed=seed)
        if any(value.seed for value in inputs) and "key" not in view.inputs:
            return [next(value for value in inputs if value.seed)] * len(op.outputs)
        known = self.folded(view)
        has_call = op.type in TEMPLATES or op.type in OP_RULES
        if known and (not has_call or all(self.constant(tensor).known() is not None for tensor in known)):
            return [self.constant(tensor, hint_for(op.type)) for tensor in known]
        outputs = self.print_call(view)
        is_stepped = any(
            value.is_stepped
            for name, value in view.inputs.items()
            if isinstance(value, Printed) and not self.is_seed(op, name)
        )
        is_stepped = is_stepped or any(
            each.is_stepped for value in view.inputs.values() if isinstance(value, list) for each in value
        )
        return [
            replace(
                value, maker=view, constant=known[index] if known else None, is_stepped=is_stepped or value.is_stepped
            )
            for index, value in enumerate(outputs)
        ]

    @staticmethod
    def is_seed(op: Any, name: str) -> bool:
        return name in ("seed", "key", "counter", "alg") and "Stateless" in op.type and "GetKey" not in op.type

    def folded(self, view: OpView) -> list[Any] | None:
        """The outputs of an op on constants."""
        op = view.op
        if op.op_def.is_stateful or op.type in ("ReadFile", "MatchingFiles", *PYTHON_OPS) or "Stateless" in op.type:
            return None
        is_plain = all(tensor.dtype not in (tf.variant, tf.resource) for tensor in [*op.inputs, *op.outputs])
        is_large = any((tensor.shape.num_elements() or 0) > MOST_FOLDED_ITEMS for tensor in op.outputs)
        if (
            not is_plain
            or is_large
            or not view.flat_inputs
            or any(value.constant is None for value in view.flat_inputs)
        ):
            return None
        try:
            return list(
                tf.nest.flatten(getattr(tf.raw_ops, op.type)(**view.raw_arguments(lambda value: value.constant)))
            )
        except (tf.errors.OpError, AttributeError, Unprintable):
            # It may lie in a branch that is never taken.
            return None

    def print_call(self, view: OpView) -> list[Printed]:
        op = view.op
        flow = {"If": self.print_choice, "Case": self.print_choice, "While": self.print_loop}
        if special := flow.get(op.type.removeprefix("Stateless")):
            return special(view)
        try:
            result = self.usual_call(view)
        except Unprintable:
            result = None
        is_shapeless = result is None or op.type.startswith(SHAPELESS)
        result = result or self.raw_call(view)
        if isinstance(result, list):
            return [
                item if isinstance(item, Printed) else Printed.of(self.emit(item, hint_for(op.type))[0])
                for item in result
            ]
        if len(op.outputs) == 1 and (op.op_def.output_arg[0].number_attr or op.op_def.output_arg[0].type_list_attr):
            result += "[0]"
        names = self.emit(result, hint_for(op.type), len(op.outputs))
        self.block[-1].has_effect = not op.outputs or (op.op_def.is_stateful and op.type in PYTHON_OPS)
        if is_shapeless:
            names = [self.shaped(name, tensor) for name, tensor in zip(names, op.outputs)]
        return [Printed.of(name) for name in names]

    def shaped(self, name: str, tensor: Any) -> str:
        text = with_shape(name, tensor)
        return name if text == name else self.emit(text, hint_for(tensor.op.type))[0]

    def usual_call(self, view: OpView) -> Any:
        op = view.op
        for name in {attribute.name for attribute in op.op_def.attr} & USUAL_ATTRIBUTES.keys():
            is_handled = name == "align_corners" and op.type in OP_RULES
            if not is_handled and str(op.get_attr(name)).upper().replace("-", "") != str(
                USUAL_ATTRIBUTES[name]
            ).upper().replace("-", ""):
                return None
        if op.type in PYTHON_OPS:
            function = not_imported(f"the Python function that {origin_of(op)} calls")
            return f"tf.{PYTHON_OPS[op.type]}({function}, {view.fill('{input:t}, {Tout}')})"
        if op.type in DATASET_TEMPLATES:
            functions = [name for name in ("f", "predicate") if name in op.node_def.attr]
            return print_dataset(view, self.inner_function(view, functions[0]) if functions else "")
        if op.type in OP_RULES:
            return OP_RULES[op.type](view)
        return view.fill(TEMPLATES[op.type]) if op.type in TEMPLATES else None

    def raw_call(self, view: OpView) -> str:
        """Millrace refuses it by name, and an export still runs it."""
        kind = view.op.type
        try:
            arguments = view.raw_arguments(lambda value: Printed.of(value.text))
            listed = [f"{name}={view.format_field(value, 't')}" for name, value in arguments.items()]
            return f"tf.raw_ops.{kind}({', '.join(listed)})"
        except (AttributeError, Unprintable):
            return not_imported(f"the op {kind}")

    def print_variable(self, view: OpView) -> list[Printed]:
        op, handle = view.op, view.flat_inputs[0].constant
        if handle is None:
            raise Unprintable("a variable that is made inside a function")
        if op.type not in ("ReadVariableOp", "ResourceGather"):
            if id(handle) not in self.assigned:
                self.assigned.add(id(handle))
                raise SteppedVariable
            self.reads.pop(id(handle), None)
            if op.type != "RngReadAndSkip":
                return [Printed.of("None")] * len(op.outputs)
        dtype = op.outputs[0].dtype
        value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
        if id(handle) not in self.assigned:
            name = self.definitions.define(
                id(handle), "variable", lambda: self.definitions.tensor(value, "variable"), handle
            )
            if "keras" not in "".join(frame.filename for frame in op.traceback if frame.name == "call"):
                self.definitions.notes[name] = (
                    f"A variable that {origin_of(op)} reads keeps the value that it had at the capture."
                )
            text = (
                name
                if op.type == "ReadVariableOp"
                else self.emit(view.fill(f"tf.gather({name}, {{indices}})"), "rows")[0]
            )
            return [Printed.of(text)]
        if not dtype.is_integer or value.shape not in ([2], [3]):
            raise Unprintable(f"a variable that {origin_of(op)} changes")
        start = functools.reduce(
            lambda seed, part: (seed * 1_000_003 + part) % (1 << 62), reversed(value.numpy().tolist())
        )
        generator = self.definitions.define(
            ("stepped", id(handle)), "generator", lambda: f"tf.random.Generator.from_seed({start})", handle
        )
        if op.type == "RngReadAndSkip":
            self.generator = generator
            if self.draws_in_place:
                return [self.constant(tf.zeros_like(value))]
        if id(handle) not in self.reads or op.type == "RngReadAndSkip":
            drawn = dtype if dtype in (tf.int32, tf.uint32) else tf.int64
            text = f"{generator}.uniform_full_int([2], {dtype_text(drawn)})"
            if id(handle) in UNSEEDED_HANDLES and drawn != tf.uint32:
                text = f"tf.random.uniform([2], 0, tf.int32.max, {dtype_text(drawn)})"
            seed = self.emit(text, "seed")[0]
            self.reads[id(handle)] = stepped(Printed(lambda: seed, seed=seed if op.type == "RngReadAndSkip" else ""))
        return [self.reads[id(handle)]]

    def graph_of(self, function: Any) -> Any:
        return self.op.graph._get_function(function.name).graph

    def define(
        self, name: str, graph: Any, arguments: list[Printed | None], kept: list[int] | None = None
    ) -> tuple[str, list[Printed]]:
        """Adds a `def` with a parameter for each None, which returns the `kept` results. Gives its name and those."""
        parameters = {index: self.variables.new("x") for index, value in enumerate(arguments) if value is None}
        outer, self.block, self.reads = self.block, [], {}
        results = self.run(graph, [value or Printed.of(parameters[index]) for index, value in enumerate(arguments)])
        results = results if kept is None else [results[index] for index in kept]
        inner, self.block, self.reads = self.block, outer, {}
        target = self.variables.new(name)
        returned = flat_element([value.text for value in results] or ["True"])
        text = definition_text(target, list(parameters.values()), inner, returned)
        has_effect = any(statement.has_effect for statement in inner)
        self.block.append(Statement([target], text, origin_of(self.op), has_effect=has_effect, is_definition=True))
        return target, results

    def inner_function(self, view: OpView, attribute: str) -> str:
        graph, captured = self.graph_of(view.attribute(attribute)), view.inputs["other_arguments"]
        name, results = self.define("transform", graph, [None] * (len(graph.inputs) - len(captured)) + captured)
        if any(value.is_stepped for value in results):
            raise Unprintable("a variable that a function changes")
        return name

    def print_choice(self, view: OpView) -> list[Printed]:
        op, start = view.op, len(self.block)
        is_case = "branch_index" in view.inputs
        branches = op.get_attr("branches") if is_case else [op.get_attr("then_branch"), op.get_attr("else_branch")]
        # What only a gradient needs is an optional, and lists pass as they are.
        graphs = [self.graph_of(branch) for branch in branches]
        defined = [self.define("branch", graph, list(view.inputs["input"])) for graph in graphs]
        functions = ", ".join(name for name, _ in defined)
        condition = view.flat_inputs[0].text
        if not is_case and op.inputs[0].dtype != tf.bool:
            condition = f"tf.cast({condition}, tf.bool)"
        text = f"tf.switch_case({condition}, [{functions}])" if is_case else f"tf.cond({condition}, {functions})"
        has_effect = any(statement.has_effect for statement in self.block[start:])
        names = self.emit(text, "chosen", len(op.outputs))
        self.block[-1].has_effect, self.block[-1].is_fixed = has_effect, True
        shaped = [self.shaped(name, tensor) if tensor.shape.rank else name for name, tensor in zip(names, op.outputs)]
        return [
            replace(Printed.of(name), is_stepped=any(results[index].is_stepped for _, results in defined))
            for index, name in enumerate(shaped)
        ]

    def print_loop(self, view: OpView) -> list[Printed]:
        op, start = view.op, len(self.block)
        test, body = self.graph_of(op.get_attr("cond")), self.graph_of(op.get_attr("body"))

        def passes_through(index: int) -> bool:
            tensor = body.outputs[index]
            while tensor.op.type == "Identity":
                tensor = tensor.op.inputs[0]
            return tensor is body.inputs[index]

        carried = [index for index in range(len(op.inputs)) if not passes_through(index)]
        arguments = [None if index in carried else value for index, value in enumerate(view.flat_inputs)]
        (goes_on, tested), (step, results) = (
            self.define("goes_on", test, arguments),
            self.define("step", body, arguments, carried),
        )
        initial = sequence_text([view.flat_inputs[index].text for index in carried])
        shapes = [None if op.inputs[index].dtype == tf.variant else body.inputs[index].shape for index in carried]
        invariants = sequence_text([f"tf.TensorShape({shape_text(tf.TensorShape(shape))})" for shape in shapes])
        has_effect = any(statement.has_effect for statement in self.block[start:])
        names = self.emit(
            f"tf.while_loop({goes_on}, {step}, {initial}, {invariants})" + "[0]" * (len(carried) == 1),
            "looped",
            len(carried),
        )
        self.block[-1].has_effect, self.block[-1].is_fixed = has_effect, True
        is_stepped = any(value.is_stepped for value in [*tested, *results])
        last = {index: replace(Printed.of(name), is_stepped=is_stepped) for index, name in zip(carried, names)}
        return [last.get(index, value) for index, value in enumerate(view.flat_inputs)]

    def leaves_of(self, spec: Any, text: str, hint: str, placeholders: Iterator[Any]) -> list[Printed]:
        """An argument's tensors in TensorFlow's order."""
        if isinstance(spec, Mapping):
            return [
                leaf
                for key in sorted(spec)
                for leaf in self.leaves_of(spec[key], f"{text}[{self.definitions.value(key)}]", str(key), placeholders)
            ]
        if isinstance(spec, tuple):
            return [
                leaf
                for index, item in enumerate(spec)
                for leaf in self.leaves_of(item, f"{text}[{index}]", hint, placeholders)
            ]
        # Its shape is the spec's, with anything that the function has set by hand.
        placeholder = next(placeholders) if spec._flat_tensor_specs else None
        if isinstance(spec, tf.data.DatasetSpec) and not is_flat(spec.element_spec):
            text += (
                FLATTENING
                if len(tf.nest.flatten(spec.element_spec)) > 1
                else ".map(lambda *parts: tf.nest.flatten(parts)[0])"
            )
        elif (
            isinstance(spec, tf.TensorSpec)
            and placeholder is not None
            and placeholder.shape.rank is not None
            and (any(placeholder.shape.as_list()) or spec.shape.rank is None)
        ):
            # The graph has these sizes built in, so an edit before it must not pass unnoticed.
            text = with_shape(text, placeholder)
        elif not isinstance(spec, (tf.TensorSpec, tf.RaggedTensorSpec, tf.SparseTensorSpec, tf.data.DatasetSpec)):
            if spec._flat_tensor_specs:
                raise Unprintable(f"a {type(spec).__name__} in an element")
            return []
        return [Printed.of(self.emit(text, hint)[0] if "(" in text else text)]

    def returned(self, structure: Any, results: list[Printed]) -> str:
        rest = iter(results)
        return self.definitions.nested(structure, lambda spec, _: self.result_leaf(spec, next(rest)))

    def result_leaf(self, spec: Any, value: Printed) -> str:
        if value.is_stepped:
            raise Unprintable("a variable that the function changes")
        if isinstance(spec, tf.data.DatasetSpec) and not is_flat(spec.element_spec):
            parts = [self.variables.new("part") for _ in tf.nest.flatten(spec.element_spec)]
            rest = iter(parts)
            element = self.definitions.nested(spec.element_spec, lambda *_: next(rest))
            return f"{value.text}.map(lambda {', '.join(parts)}: {element})"
        # A shape that was set by hand leaves no op.
        is_computed = (
            isinstance(spec, tf.TensorSpec)
            and value.maker
            and not value.maker.op.type.startswith(("EnsureShape", "Decode"))
        )
        return self.emit(with_shape(value.text, spec), "result")[0] if is_computed and spec.shape.rank else value.text


def parameter_names(function: Any, count: int) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ["x"] * count
    names = [each.name if each.kind is each.POSITIONAL_OR_KEYWORD else "x" for each in parameters]
    return (names + ["x"] * count)[:count]


def print_graph(traced: Any, name: str, definitions: Definitions) -> GraphText:
    """`traced` is tf.data's wrapper of a stage's function."""
    assigned: set[int] = set()
    specs = traced._input_structure if type(traced._input_structure) is tuple else (traced._input_structure,)
    draws_in_place = False
    while True:
        printer = GraphPrinter(definitions, assigned, draws_in_place=draws_in_place)
        hints = parameter_names(traced._func, len(specs))
        parameters = [printer.variables.new(hint) for hint in hints]
        placeholders = iter(traced.function.graph.inputs)
        arguments = [
            leaf for given in zip(specs, parameters, hints) for leaf in printer.leaves_of(*given, placeholders)
        ]
        captured = [printer.constant(tensor) for tensor in traced.function.captured_inputs]
        try:
            returned = printer.returned(
                traced.output_structure, printer.run(traced.function.graph, arguments + captured)
            )
            break
        except SteppedVariable:
            continue
        except Unprintable:
            if draws_in_place or not printer.generator:
                raise
            draws_in_place = True
    lines: dict[str, int] = {}
    text = definition_text(printer.variables.new(name), parameters, printer.block, returned, lines)
    needs_python = bool(re.search(r"tf\.(py_function|numpy_function|raw_ops\.(?!ImageProjective))|not_imported", text))
    draws = bool(re.search(r"tf\.random\.(?!stateless)|\.uniform_full_int|tf\.image\.sample_", text))
    return GraphText(printer.variables.named(text, definitions), lines, needs_python, draws)

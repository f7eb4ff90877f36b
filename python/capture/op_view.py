"""A tensor and an op while their function is printed."""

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
        return (
            plain_text(array) if style == "c" or (array.ndim == 0 if style == "o" else is_default_type) else self.text
        )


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
            return Printed.of(
                f", seed={self.attribute('seed2')}" if self.attribute("seed") or self.attribute("seed2") else ""
            )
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


def hint_for(op_type: str) -> str:
    """A variable's name, from the op that gives its value."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"^Stateless|V\d$", "", op_type)).lower()


def stepped(value: Printed) -> Printed:
    return replace(value, is_stepped=True)

"""The statements of a function that is being printed, and how they become short, readable Python."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field

from .literals import Definitions, free_name

# Until the end, a variable is its number between these. A literal never holds them, since repr escapes them.
VARIABLE = re.compile("\ue000(\\d+)\ue001")
LONGEST_LINE = 72


@dataclass(eq=False)
class Statement:
    targets: list[str]
    # An expression, or a whole `def` if `is_definition`.
    text: str
    # The user's line, and the Keras layer.
    origin: str = ""
    # It stays even if nothing reads its targets.
    has_effect: bool = False
    # It must not move into another expression, which would change the order of draws.
    is_fixed: bool = False
    is_definition: bool = False
    # The ops that it stands for.
    ops: list[str] = field(default_factory=list)


class Variables:
    """Those of one stage's function, and of the functions inside it."""

    def __init__(self) -> None:
        self.hints: list[str] = []

    def new(self, hint: str) -> str:
        self.hints.append(hint)
        return f"\ue000{len(self.hints) - 1}\ue001"

    def named(self, text: str, definitions: Definitions) -> str:
        names: dict[str, str] = {}

        def name_of(match: re.Match[str]) -> str:
            if match[0] not in names:
                taken = set(names.values())
                names[match[0]] = free_name(
                    self.hints[int(match[1])], lambda name: name in taken or definitions.is_taken(name)
                )
            return names[match[0]]

        text = VARIABLE.sub(name_of, text)
        definitions.reserved.update(names.values())
        return text


def variables_in(text: str) -> list[str]:
    return [match[0] for match in VARIABLE.finditer(text)]


def without_unused(statements: list[Statement]) -> list[Statement]:
    used: set[str] = set()
    kept = []
    for statement in reversed(statements):
        if statement.has_effect or used.intersection(statement.targets):
            used.update(variables_in(statement.text))
            kept.append(statement)
    return kept[::-1]


def substituted(text: str, variable: str, expression: str) -> str:
    before, _, after = text.partition(variable)
    bare = re.sub(r'"(\\.|[^"\\])*"', "", expression)
    while (shorter := re.sub(r"\([^()[\]]*\)|\[[^()[\]]*\]", "", bare)) != bare:
        bare = shorter
    stands_alone = re.search(r"(^|[(\[=]|[,:] |return )$", before) and re.match(r"$|[),\]}]", after)
    return before + (expression if stands_alone or not re.search(r"[ -]", bare) else f"({expression})") + after


def with_short_ones_inlined(statements: list[Statement]) -> list[Statement]:
    """A value that is used once moves into its use, as long as the line stays short and has one origin."""
    uses = Counter(variable for statement in statements for variable in variables_in(statement.text))
    waiting: dict[str, Statement] = {}
    moved = set()
    for statement in statements:
        for variable in [] if statement.is_definition else variables_in(statement.text):
            source = waiting.get(variable)
            if source is None or (source.origin and statement.origin and source.origin != statement.origin):
                continue
            text = substituted(statement.text, variable, source.text)
            is_return = statement is statements[-1] and len({each.origin for each in statements} - {""}) > 1
            if len(VARIABLE.sub("value", text)) <= LONGEST_LINE and not (is_return and source.origin):
                statement.text, statement.origin = text, statement.origin or source.origin
                statement.ops += source.ops
                moved.add(source)
        is_movable = not (statement.has_effect or statement.is_fixed or statement.is_definition)
        if is_movable and len(statement.targets) == 1 and uses[statement.targets[0]] == 1:
            waiting[statement.targets[0]] = statement
    return [statement for statement in statements if statement not in moved]


def definition_text(
    name: str, parameters: list[str], statements: list[Statement], result: str, lines: dict[str, int] | None = None
) -> str:
    """With `lines`, comments name the origins, and `lines` gets the line of each op."""
    ending = Statement([], f"return {result}", has_effect=True)
    written = [f"def {name}({', '.join(parameters)}):"]
    kept = with_short_ones_inlined(without_unused([*statements, ending]))
    origins = [""]
    for statement in kept:
        origins.append(statement.origin or origins[-1])
    for origin, section in itertools.groupby(zip(origins[1:], kept), key=lambda pair: pair[0]):
        written += [f"    # From {origin}"] if origin and lines is not None else []
        for _, statement in section:
            if lines is not None:
                lines.update(dict.fromkeys(statement.ops, len(written) + 1))
            start = f"{', '.join(statement.targets)} = " if statement.targets and not statement.is_definition else ""
            written += textwrap.indent(start + statement.text, "    ").split("\n")
    return "\n".join(written)

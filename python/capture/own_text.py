"""Takes a stage's function out of the program as the user wrote it, with the values and helpers that it uses."""

from __future__ import annotations

import ast
import dis
import functools
import inspect
import io
import linecache
import re
import sys
import tokenize
import types
from collections.abc import Iterator
from typing import Any

from .graph_text import GraphText, print_graph
from .lazy import tf
from .literals import MODULE_IMPORTS, Definitions, Unprintable, free_name, library_path
from .row_layers import RowLayer, is_row_layer, trace_function
from .user_code import is_users, parsed_file


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def outline_of(code: types.CodeType) -> Any:
    """Tells apart the lambdas of one line."""
    constants = {repr(value) for value in code.co_consts if isinstance(value, (int, float))}
    operations = [
        each.argrepr or each.opname for each in dis.get_instructions(code) if re.match("BINARY|COMPARE", each.opname)
    ]
    return code.co_varnames, {*code.co_names, *code.co_freevars}, constants, operations


def node_of(function: Any) -> Any:
    code = function.__code__
    for node in ast.walk(parsed_file(code.co_filename)[1]):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(each.lineno for each in node.decorator_list)]) == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno:
            alone = list(codes_in(compile(ast.Expression(node), "lambda", "eval")))
            if any(outline_of(each) == outline_of(code) for each in alone[1:]):
                return node
    raise Unprintable(f"the source of {code.co_name}")


def text_of(function: Any, node: Any) -> str:
    """Without decorators, and at the left margin. The lines inside a long string keep their spaces."""
    text = str(ast.get_source_segment(parsed_file(function.__code__.co_filename)[0], node))
    if isinstance(node, ast.Lambda):
        return f"({text})" if "\n" in text else text
    tokens = tokenize.generate_tokens(io.StringIO(" " * node.col_offset + text).readline)
    quoted_lines = {
        line for token in tokens if token.type == tokenize.STRING for line in range(token.start[0], token.end[0])
    }
    margin = re.compile(rf"^[ \t]{{0,{node.col_offset}}}")
    return "\n".join(
        line if index in quoted_lines else margin.sub("", line) for index, line in enumerate(text.split("\n"))
    )


def import_of(module: Any, name: str) -> str:
    path = re.sub(r"^tensorflow\._api\.v2", "tensorflow", module.__name__)
    return f"import {path}" if path == name else f"import {path} as {name}"


def is_own(value: Any) -> bool:
    file = value.__code__.co_filename if isinstance(value, types.FunctionType) else getattr(value, "__file__", None)
    return bool(file and is_users(file))


class OwnText:
    """Statements that stand alone, in one namespace. Two values that want one name are refused."""

    def __init__(self, definitions: Definitions, takes_layers: bool = False) -> None:
        self.definitions = definitions
        self.takes_layers = takes_layers
        self.layers: dict[str, RowLayer] = {}
        self.lines: list[str] = []
        self.bound: dict[str, Any] = {}
        # What shared names stand for, where that is not what the graph's text needs.
        self.live: dict[str, Any] = {}

    def claim(self, name: str, value: Any) -> bool:
        """False if the name stands for that value already."""
        if name not in self.bound:
            self.bound[name] = value
            self.definitions.reserved.update({name} - self.definitions.statements.keys())
            return True
        if self.bound[name] is not value and not (type(value) in (int, float, str) and self.bound[name] == value):
            raise Unprintable(f"two values called {name}")
        return False

    def function(self, function: Any) -> str:
        """Adds what a function needs, and gives its name or a lambda's text."""
        node = node_of(function)
        if isinstance(node, ast.FunctionDef) and not self.claim(node.name, function):
            return node.name
        loaded = {
            each.argval
            for code in codes_in(function.__code__)
            for each in dis.get_instructions(code)
            if each.opname == "LOAD_GLOBAL"
        }
        heading = [node.args, getattr(node, "returns", None)]
        loaded |= {name.id for part in filter(None, heading) for name in ast.walk(part) if isinstance(name, ast.Name)}
        values = {name: function.__globals__[name] for name in sorted(loaded) if name in function.__globals__}
        values.update(
            {name: cell.cell_contents for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ())}
        )
        for default, value in zip(node.args.defaults, function.__defaults__ or ()):
            if isinstance(default, ast.Name):
                values[default.id] = value
        for name, value in values.items():
            self.bind(name, value, node)
        if isinstance(node, ast.Lambda):
            return text_of(function, node)
        self.lines.append(text_of(function, node))
        return str(node.name)

    def bind(self, name: str, value: Any, user: Any) -> None:
        if inspect.ismodule(value) and not is_own(value):
            if self.claim(name, value) and import_of(value, name) != MODULE_IMPORTS.get(name):
                self.lines.append(import_of(value, name))
        elif self.bound.get(name, self) is value and f"{name} = types.SimpleNamespace()" not in self.lines:
            return
        elif (text := self.expression(value, name)) is None:
            self.bind_members(name, value, name, user)
        elif self.claim(name, value) and text != name:
            self.lines.append(f"{name} = {text}")

    def bind_members(self, path: str, value: Any, written: str, user: Any) -> None:
        """For a config object or one of the user's modules: only the attributes that `user` reads from `written`."""
        uses = [
            node
            for node in ast.walk(user)
            if isinstance(node, (ast.Name, ast.Attribute)) and ast.unparse(node) == written
        ]
        reads = [node for node in ast.walk(user) if isinstance(node, ast.Attribute) and node.value in uses]
        if len(reads) < len(uses):
            raise Unprintable(f"the object {path}")
        if self.claim(path, value):
            self.lines.append(f"{path} = types.SimpleNamespace()")
        for attribute in sorted({node.attr for node in reads}):
            member, item = f"{path}.{attribute}", getattr(value, attribute)
            if inspect.ismethod(item) and item.__self__ is value and is_own(item.__func__):
                if member not in self.bound:
                    self.bound[member] = item
                    self.lines.append(f"{member} = {self.method(item, path)}")
            elif member in self.bound and f"{member} = types.SimpleNamespace()" not in self.lines:
                continue
            elif (text := self.expression(item, attribute)) is None:
                self.bind_members(member, item, f"{written}.{attribute}", user)
            else:
                self.bound[member] = item
                self.lines.append(f"{member} = {text}")

    def method(self, method: Any, path: str | None = None) -> str:
        node = node_of(method.__func__)
        receiver = node.args.args[0].arg
        name = self.function(method.__func__)
        self.bind_members(path or receiver, method.__self__, receiver, node)
        return f"functools.partial({name}, {path or receiver})"

    def expression(self, value: Any, name: str) -> str | None:
        """None for an object that has no source as a whole."""
        value = value.python_function if hasattr(type(value), "get_concrete_function") else value
        if isinstance(value, types.FunctionType) and is_own(value):
            return self.function(value)
        if inspect.ismethod(value) and is_own(value.__func__):
            return self.method(value)
        if isinstance(value, functools.partial):
            parts = [self.whole(item, name) for item in (value.func, *value.args)]
            parts += [f"{key}={self.whole(item, key)}" for key, item in value.keywords.items()]
            return f"functools.partial({', '.join(parts)})"
        if self.takes_layers and is_row_layer(value):
            return self.layer(value, value.name if name == "function" else name)
        if self.takes_layers and type(value) is dict and any(map(is_row_layer, value.values())):
            items = [
                f"{self.definitions.value(key)}: {self.whole(item, f'{name}_{key}')}" for key, item in value.items()
            ]
            return "{" + ", ".join(items) + "}"
        if type(value) is tf.lookup.StaticHashTable:
            text = self.definitions.table(value.resource_handle, value.key_dtype, value._default_value, name)
        elif type(value) is tf.lookup.StaticVocabularyTable and value._table is not None:
            contents = self.definitions.table_contents(value._table.resource_handle, value._table.key_dtype, tf.int64)
            made = f"tf.lookup.StaticVocabularyTable({contents}, {value._num_oov_buckets})"
            text = self.definitions.define(id(value), name, lambda: made, value)
        elif callable(value) and not library_path(value) and (path := self.importable(value)):
            return path
        else:
            try:
                return self.definitions.value(value, name)
            except Unprintable:
                return None
        self.live[text] = value
        return text

    def layer(self, layer: Any, wanted: str) -> str:
        name = free_name(
            wanted, lambda name: self.bound.get(name, layer) is not layer or self.definitions.is_taken(name)
        )
        if self.claim(name, layer):
            self.layers[name] = RowLayer(layer)
            self.live[name] = self.layers[name].watched()
        return name

    def importable(self, value: Any) -> str | None:
        """The path of a library's function or class, which is then imported."""
        module, name = sys.modules.get(getattr(value, "__module__", None) or ""), getattr(value, "__name__", None)
        name = name or getattr(value, "_name", "")
        if module is None or is_own(module) or getattr(module, str(name), None) is not value:
            return None
        if self.claim(str(name), value):
            self.lines.append(f"from {module.__name__} import {name}")
        return str(name)

    def whole(self, value: Any, name: str) -> str:
        text = self.expression(value, name)
        if text is None:
            raise Unprintable(f"a value of type {type(value).__name__}")
        return text

    def source(self, value: Any) -> str:
        last = self.whole(value, "function")
        ends_in_it = self.lines and self.lines[-1].startswith(f"def {last}(")
        blocks = self.lines if ends_in_it else [*self.lines, last]
        return re.sub(
            r"\n{3,}(?=\S)",
            "\n\n",
            "".join(f"\n{each}\n\n" if each.startswith("def ") else each + "\n" for each in blocks),
        ).strip()


def evaluated(source: str, own: OwnText) -> Any:
    """Runs the text as a module of its own, since AutoGraph must find its source."""
    tree = ast.parse(source)
    last = tree.body[-1]
    if not isinstance(last, ast.FunctionDef):
        lines = source.split("\n")
        source = "\n".join([*lines[: last.lineno - 1], "captured_function = " + "\n".join(lines[last.lineno - 1 :])])
    module = types.ModuleType(f"millrace_text_{len(sys.modules)}")
    file = f"{module.__name__}.py"
    linecache.cache[file] = (len(source), None, (source + "\n").splitlines(True), file)
    sys.modules[module.__name__] = module
    exec("\n".join(MODULE_IMPORTS.values()), vars(module))
    vars(module).update({**own.definitions.objects, **own.live})
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return vars(module)[getattr(last, "name", "captured_function")]


def own_text_of(
    function: Any, traced: Any, printed: GraphText, name: str, definitions: Definitions, takes_rows: bool
) -> str | None:
    """None unless the text, run by itself in TensorFlow, gives the graph that the program's function gave."""

    def essence(text: str) -> str:
        return re.sub(r'not_imported\(".*?"\)', "", re.sub(r"\n *# From .*", "", text))

    try:
        own = OwnText(definitions, takes_layers=takes_rows)
        source = own.source(function)
        again = trace_function(evaluated(source, own), traced._input_structure)
        again._func = traced._func
        if essence(print_graph(again, name, definitions).text) != essence(printed.text):
            return None
        return "\n\n".join([*(layer.definition(name, definitions) for name, layer in own.layers.items()), source])
    except Exception:
        # Whatever is wrong with the text, the graph still stands for the function.
        return None

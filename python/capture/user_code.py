"""Tells the user's own code from that of libraries, and names places in it."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from types import FrameType

# The folder of a package that `-m` runs is the user's, even if it is installed.
OWN_FOLDERS: list[str] = []
CELL_NAME = re.compile(r"(.*\.ipynb)#(\d+)")


@functools.cache
def is_users(file: str) -> bool:
    if file == __file__ or file.startswith("<") or "__autograph_generated_file" in file:
        return False
    path = os.path.abspath(file)
    if any(path.startswith(folder + os.sep) for folder in OWN_FOLDERS):
        return True
    return not (re.search(r"[/\\](site|dist)-packages[/\\]", path) or path.startswith(sysconfig.get_path("stdlib")))


@functools.cache
def parsed_file(file: str) -> tuple[str, ast.AST]:
    source = "".join(linecache.getlines(file))
    return source, ast.parse(source)


def place_of(file: str, line: int) -> str:
    """Such as "text/loading.py:15". A file outside the working directory keeps only its name."""
    cell = CELL_NAME.fullmatch(file)
    path = os.path.relpath(cell[1] if cell else file)
    shown = f"{os.path.basename(path) if path.startswith('..') else path}:{line}"
    return f"{shown} in cell {cell[2]}" if cell else shown


def calling_frames() -> Iterator[FrameType]:
    """Of this thread, the innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def calling_place() -> tuple[str, str]:
    """The user's innermost line, and the library's function that it calls, unless that is a part of tf.data."""
    called = ""
    for frame in calling_frames():
        file = frame.f_code.co_filename
        if is_users(file):
            return place_of(file, frame.f_lineno), called
        # Decorators lie between a call and the function that it names.
        is_wrapper = re.search(
            r"wrap|^(new_func|error_handler|decorat\w+|__call__|apply|_apply_fn)$", frame.f_code.co_name
        )
        is_method = re.search(r"tensorflow/python/(data/ops|util|autograph)/", file.replace(os.sep, "/"))
        if file != __file__ and (not (is_wrapper or is_method) or frame.f_code.co_name == "rejection_resample"):
            called = frame.f_code.co_name
    return "", called

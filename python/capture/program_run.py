"""Runs a script, a module or a notebook as the main program, and ends it."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import json
import linecache
import os
import re
import runpy
import signal
import sys
import types
from pathlib import Path
from typing import Any, NoReturn

from .overlay import source_bytes
from .training import CaptureError
from .user_code import OWN_FOLDERS

# Their cells hold Python.
PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


def cell_code(source: str) -> str:
    """Without magics and shell lines, and with every other line where it was."""
    if source.lstrip().startswith("%%") and not source.lstrip().startswith(PYTHON_CELL_MAGICS):
        return ""
    lines = source.split("\n")
    while True:
        try:
            ast.parse("\n".join(lines))
            break
        except SyntaxError as error:
            index = (error.lineno or 1) - 1
            magic = re.match(r"(\s*)(%time\s+(.*)|[%!?].*|[\w, ]+=\s*[%!].*|[\w.]+\?+\s*)$", lines[index])
            if not magic:
                break
            lines[index] = magic[1] + (magic[3] or "pass")
            while magic[0].endswith("\\") and index + 1 < len(lines):
                index += 1
                magic, lines[index] = re.match(".*", lines[index]) or magic, ""
    return "\n".join(lines) + "\n"


def run_notebook(path: str, names: dict[str, Any]) -> None:
    try:
        cells = json.loads(source_bytes(path))["cells"]
    except (ValueError, KeyError, TypeError) as error:
        raise CaptureError(f"{path} is not a notebook: {error!r}") from error
    names["display"] = print
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code":
            file, code = f"{os.path.abspath(path)}#{number}", cell_code("".join(cell["source"]))
            # AutoGraph and tracebacks find the source there.
            linecache.cache[file] = (len(code), None, code.splitlines(True), file)
            exec(compile(code, file, "exec", dont_inherit=True), names)


def run_program(words: list[str]) -> None:
    """As `python WORDS...` would. What it raises comes through."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    # A plot would wait for its window to be closed.
    os.environ.setdefault("MPLBACKEND", "Agg")
    if words[0] == "-m":
        sys.argv, sys.path[0] = ["-m", *words[2:]], os.getcwd()
        if package := importlib.util.find_spec(words[1].partition(".")[0]):
            OWN_FOLDERS.extend(package.submodule_search_locations or [])
        vars(runpy)["_run_module_as_main"](words[1])
        return
    if not os.path.isfile(words[0]):
        raise CaptureError(f"there is no file {words[0]} in {os.getcwd()}")
    sys.argv, sys.path[0] = list(words), os.path.dirname(os.path.realpath(words[0]))
    if words[0].endswith(".ipynb"):
        run_notebook(words[0], vars(main))
    else:
        main.__file__ = os.path.abspath(words[0])
        exec(compile(source_bytes(words[0]), main.__file__, "exec", dont_inherit=True), vars(main))


def end_process(status: int) -> NoReturn:
    """With its children, and without the program's `finally` blocks, which might save an untrained model."""
    parents = [os.getpid()]
    for parent in parents:
        for listing in Path(f"/proc/{parent}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                parents += map(int, listing.read_text().split())
    for child in parents[1:]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if stream and not getattr(stream, "closed", False):
            stream.flush()
    os._exit(status)

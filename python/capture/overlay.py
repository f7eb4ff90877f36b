"""Lets the program run as a patch would leave it, and with the same draws each time. None of its files is written."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import linecache
import os
import random
from pathlib import Path
from typing import Any

from .hooks import wrap

# By a file's real path, what it is taken to hold.
PATCHED_FILES: dict[str, bytes] = {}


def source_bytes(path: str) -> bytes:
    return PATCHED_FILES.get(os.path.realpath(path)) or Path(path).read_bytes()


def lay_over(copies: list[tuple[str, str]]) -> None:
    PATCHED_FILES.update({os.path.realpath(path): Path(copy).read_bytes() for path, copy in copies})
    loader: Any = importlib.machinery.SourceFileLoader
    usual_code = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if os.path.realpath(self.path) in PATCHED_FILES:
            return self.source_to_code(source_bytes(self.path), self.path)
        return usual_code(self, name)

    def update_lines(original: Any, path: str, *more: Any) -> Any:
        """AutoGraph reads a function's source from there."""
        if os.path.realpath(path) not in PATCHED_FILES:
            return original(path, *more)
        lines = importlib.util.decode_source(source_bytes(path) + b"\n").splitlines(True)
        linecache.cache[path] = (0, None, lines, path)
        return lines

    loader.get_code = get_code
    wrap(linecache, "updatecache", update_lines)


def pin_draws(numpy_random: Any) -> None:
    """An unseeded split of the files must come out alike in both runs."""
    numpy_random.seed(1)
    seeds = random.Random(1)
    wrap(
        numpy_random,
        "default_rng",
        lambda original, seed=None: original(seeds.getrandbits(32) if seed is None else seed),
    )

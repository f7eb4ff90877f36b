"""Wraps the functions of a library as soon as the program has imported it."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

Hook = Callable[..., Any]


class ImportWatcher:
    """Calls each action with every module whose name matches its pattern, once that has loaded."""

    def __init__(self, actions: dict[str, Callable[[Any], None]]) -> None:
        self.actions = {re.compile(pattern): action for pattern, action in actions.items()}
        for name, module in list(sys.modules.items()):
            for action in self.actions_for(name):
                action(module)
        sys.meta_path.insert(0, self)

    def actions_for(self, name: str) -> list[Callable[[Any], None]]:
        return [action for pattern, action in self.actions.items() if pattern.fullmatch(name)]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        actions = self.actions_for(name)
        others = [finder for finder in sys.meta_path if finder is not self] if actions else []
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.origin:
            load = spec.loader.exec_module

            def load_and_act(module: Any) -> None:
                load(module)
                for action in actions:
                    action(module)

            spec.loader.exec_module = load_and_act
        return spec


def wrap(owner: Any, name: str, hook: Hook) -> None:
    """Calls of `owner.name(...)` go to `hook(original, ...)`. A class that only inherits the name is left alone."""
    held = vars(owner).get(name) if inspect.isclass(owner) else getattr(owner, name, None)
    if held is None:
        return
    original = held.__func__ if isinstance(held, staticmethod) else held

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return hook(original, *arguments, **keywords)

    # AutoGraph must not convert it.
    vars(wrapper)["autograph_info__"] = None
    setattr(owner, name, staticmethod(wrapper) if isinstance(held, staticmethod) else wrapper)


def classes_of(module: Any) -> list[type]:
    return [value for value in vars(module).values() if inspect.isclass(value) and value.__module__ == module.__name__]

"""Modules that load when first used, since a program may set up its environment before it imports TensorFlow."""

from __future__ import annotations

import importlib
from typing import Any

Json = dict[str, Any]


class LazyModule:
    """The first of some modules that can be imported, as they move between TensorFlow's versions."""

    def __init__(self, *names: str) -> None:
        self.module_names = names

    def __getattr__(self, attribute: str) -> Any:
        for name in self.module_names[:-1]:
            try:
                return getattr(importlib.import_module(name), attribute)
            except ModuleNotFoundError:
                continue
        return getattr(importlib.import_module(self.module_names[-1]), attribute)


tf: Any = LazyModule("tensorflow")
np: Any = LazyModule("numpy")
dataset_metadata_pb2: Any = LazyModule("tensorflow.core.framework.dataset_metadata_pb2")
op_def_registry: Any = LazyModule("tensorflow.python.framework.op_def_registry")
eager_context: Any = LazyModule("tensorflow.python.eager.context")
element_structure: Any = LazyModule("tensorflow.python.data.util.structure")
structured_function: Any = LazyModule("tensorflow.python.data.ops.structured_function")
xplane_pb2: Any = LazyModule(
    "tensorflow.tsl.profiler.protobuf.xplane_pb2", "tensorflow.core.profiler.protobuf.xplane_pb2"
)

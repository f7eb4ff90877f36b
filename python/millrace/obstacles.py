"""Finds the stages that the engine could run, but not with the data that TensorFlow would give."""

from __future__ import annotations

import functools
import gc
import re
from typing import Any

from millrace_capture import FUNCTIONS, UNSEEDED_HANDLES, DocumentBuilder, DocumentStage, jpeg_caveat, upstream_of

from .dataset_calls import traced_function

PICKING_OPS = ("take", "skip", "shard", "filter", "take_while")


def objects_named(*names: str) -> list[Any]:
    """TensorFlow's graphs hold handles, and nothing leads from a handle to its owner."""
    return [each for each in gc.get_objects() if type(each).__name__.startswith(names)]


def note_unseeded_layers() -> None:
    for layer in objects_named("Random"):
        for generator in getattr(layer, "_seed_generators", ()):
            if layer.seed is None and hasattr(generator.state._value, "handle"):
                UNSEEDED_HANDLES[id(generator.state._value.handle)] = generator.state._value.handle


def functions_of(stage: DocumentStage) -> list[Any]:
    names = [name for name in FUNCTIONS if stage.call.arguments.get(name) is not None]
    return [traced_function(stage.dataset, name).function for name in names]


def text_of(stage: DocumentStage) -> str:
    return " ".join(each.get("graph_source") or each["source"] for each in stage.arguments)


def has_seeded_draws(stage: DocumentStage) -> bool:
    graphs = [function.graph.as_graph_def() for function in functions_of(stage)]
    ops = [op for graph in graphs for ops in (graph.node, *(f.node_def for f in graph.library.function)) for op in ops]
    return "uniform_full_int" in text_of(stage) or any(op.attr["seed"].i or op.attr["seed2"].i for op in ops)


class Obstacles:
    def __init__(self, builder: DocumentBuilder) -> None:
        self.builder = builder

    @functools.cached_property
    def changing_tables(self) -> set[int]:
        tables = objects_named("MutableHashTable", "DenseHashTable")
        return {id(table.resource_handle) for table in tables if hasattr(table, "resource_handle")}

    def reads_state(self, stage: DocumentStage) -> bool:
        """The document has a variable's or a table's content as it is now."""
        names = self.builder.definitions.names
        handles = [
            id(each)
            for function in functions_of(stage)
            for each in function.captured_inputs
            if each.dtype == "resource"
        ]
        return any(
            (handle in names and ("stepped", handle) not in names) or handle in self.changing_tables
            for handle in handles
        )

    def is_picked_from(self, stage: DocumentStage) -> bool:
        return any(later.op in PICKING_OPS and stage in upstream_of(later) for later in self.builder.stages)

    def reason_for(self, stage: DocumentStage) -> str:
        given, definitions = stage.call.arguments, self.builder.definitions
        text = text_of(stage)
        text += " ".join(definitions.statements.get(word, "") for word in set(re.findall(r"\w+", text)))
        if re.search(r"[\"']\w+://", text):
            return "its data is remote"
        if stage.op == "shuffle" and "seed" not in given and given.get("reshuffle_each_iteration") is False:
            return "it keeps one order, which has no seed, so only TensorFlow knows it"
        if stage.op == "cache" and "filename" in given:
            return "it caches in a file, which other programs may read"
        if stage.op == "cache" and self.is_picked_from(stage):
            if any(each.draws or each.op in ("shuffle", "random") for each in upstream_of(stage)):
                return "it fixes a random order from which rows are picked, and another dataset may pick the rest"
        if self.reads_state(stage):
            return "it reads a variable or a table that may change"
        if stage.draws and "num_parallel_calls" not in given and has_seeded_draws(stage):
            return "its draws are seeded, and the engine would draw other numbers; num_parallel_calls allows that"
        return jpeg_caveat(stage)

# Written by join_capture.py from the modules in capture/. Edit those, and run it again.
"""Captures the tf.data pipelines of a training program, for Millrace to open.

    python millrace_capture.py --output job.millrace -- train.py --data-dir photos

runs the program until it would train, and writes its datasets as a document. That holds the program's functions, and
can hold its data: file names, labels, vocabularies and arrays, in the document and in the folder job.arrays.

    millrace_capture.profile(ds, "run.millprof")

records one dataset's graph and TensorFlow's timings. That file holds no data.
"""

from __future__ import annotations
import argparse
import ast
import base64
import builtins
import collections
import contextlib
import copy
import dis
import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import io
import itertools
import json
import keyword
import linecache
import math
import os
import pathlib
import platform
import random
import re
import runpy
import shutil
import signal
import statistics
import string
import sys
import sysconfig
import tempfile
import textwrap
import threading
import time
import tokenize
import traceback
import types
import warnings
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, NoReturn

__all__ = ["profile"]


# capture/lazy.py: Modules that load when first used, since a program may set up its environment before it imports TensorFlow.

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


# capture/dataset_graph.py: A dataset as TensorFlow serializes it, and copies of it that leave the user's as it is.

class Stage(NamedTuple):
    id: str
    name: str
    op: str
    enclosing_id: str = ""


class Graph:
    """A serialized dataset. Its dataset ops form a tree."""

    def __init__(self, definition: Any, element_spec: Any) -> None:
        self.definition = definition
        self.element_spec = element_spec
        self.ops = {op.name: op for op in definition.node}
        self.functions = {function.signature.name: function for function in definition.library.function}
        self.result = next(op for op in definition.node if op.op == "_Retval")

    @staticmethod
    def of(dataset: Any) -> Graph:
        if held_bytes(dataset) >= 2e9:
            raise ValueError("TensorFlow cannot copy a dataset that holds 2 GB of arrays; build it from a part of them")
        policy = tf.data.experimental.ExternalStatePolicy.IGNORE
        serialized = dataset._as_serialized_graph(external_state_policy=policy)
        return Graph(tf.compat.v1.GraphDef.FromString(serialized.numpy()), dataset.element_spec)

    def input(self, op: Any, index: int) -> Any:
        return self.ops[op.input[index].lstrip("^").split(":")[0]]

    def sources(self, op: Any) -> list[Any]:
        """The datasets that it reads, seen through with_options."""
        found = []
        for source in (self.input(op, index) for index in range(len(op.input))):
            if "Dataset" in source.op:
                found += self.sources(source) if source.op == "OptionsDataset" else [source]
        return found

    def scalars(self, op: Any) -> Json:
        """Its constant arguments that are one number, flag or string."""
        found, position = {}, 0
        for argument in op_def_registry.get(op.op).input_arg:
            if argument.type_list_attr:
                position += len(op.attr[argument.type_list_attr].list.type)
            elif argument.number_attr:
                position += op.attr[argument.number_attr].i
            else:
                source, position = self.input(op, position), position + 1
                if source.op == "Const" and argument.type in (tf.int64, tf.bool, tf.string):
                    if not (tensor := source.attr["value"].tensor).tensor_shape.dim:
                        found[argument.name] = tf.make_ndarray(tensor).item()
        return found

    def is_endless(self) -> bool:
        return any(op.op.endswith("RepeatDataset") and self.scalars(op)["count"] < 0 for op in self.ops.values())

    def detach(self, scratch: str) -> None:
        """Gives copies their own shuffle order, variables and caches, so that the user's stay as they are."""
        fresh = {"ShuffleDatasetV3": "DummySeedGenerator", "RandomDatasetV2": "DummySeedGenerator"}
        fresh["CacheDatasetV2"] = "DummyMemoryCache"
        for op in self.ops.values():
            if op.op in fresh:
                self.input(op, -1).op = fresh[op.op]
                self.input(op, -1).ClearField("attr")
            if op.op == "VarHandleOp":
                # Copies of two variables with one name would be one variable.
                op.attr["shared_name"].s = f"{Path(scratch).name}_{op.name}".encode()
            if op.op.startswith("CacheDataset"):
                file = self.scalars(op)["filename"]
                if file and not tf.io.gfile.exists(file + b".index"):
                    stand_in = os.fsencode(Path(scratch, op.name.replace("/", "")))
                    self.input(op, 1).attr["value"].tensor.CopyFrom(tf.make_tensor_proto(stand_in))

    def copy(self) -> Any:
        with tf.device("CPU"):
            variant = tf.raw_ops.DatasetFromGraph(graph_def=self.definition.SerializeToString())
            return tf.data.experimental.from_variant(variant, self.element_spec)


def held_bytes(dataset: Any) -> int:
    own = sum(tensor.dtype.size * (tensor.shape.num_elements() or 0) for tensor in getattr(dataset, "_tensors", []))
    return int(own + sum(map(held_bytes, dataset._inputs())))


def name_of(op: Any) -> str:
    """Its `name=`, or one like "MapDataset:7" from TensorFlow, or nothing."""
    return str(dataset_metadata_pb2.Metadata.FromString(op.attr["metadata"].s).name.decode()) if is_named(op) else ""


def is_named(op: Any) -> bool:
    return "metadata" in op.attr


def op_of(kind: str) -> str:
    """Millrace's word for one of TensorFlow's dataset ops or iterators."""
    words = re.sub(r"Dataset|V\d+$|^(Legacy)?Parallel|^Experimental", "", kind)
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", words).lower()
    return {
        "tensor_slice": "from_tensor_slices",
        "tensor": "from_tensors",
        "text_line": "text_lines",
        "fixed_length_record": "fixed_length_records",
        "directed_interleave": "choose_from_datasets",
        "dense_to_sparse_batch": "sparse_batch",
        "generator": "from_generator",
    }.get(plain, plain)


# capture/trace_events.py: Reads TensorFlow's profiler trace into Millrace's counters for each stage.

MOST_SPANS = 20_000
SHORTEST_SPAN_NS = 20_000
# Handing a function to the pool and back takes up to about this long. Any more was a wait for a free thread.
HAND_OVER_NS = 100_000
MOST_NS_PER_EVENT = 5000


class Trace(NamedTuple):
    data: bytes
    seconds: float
    cpu_seconds: float
    elements: int
    is_from_start: bool
    is_whole_pass: bool


@dataclass(eq=False)
class Event:
    """`kind` is iterator, produce (a background thread's turn), run (a function call), process (its ops on a pool
    thread), done (its callback there) or op. The function's kinds share an `id` for each call."""

    kind: str
    name: str
    start: int
    duration: int
    thread: int
    outer: Event | None
    stats: Json
    # Its duration less that of the events inside it, of which ops count only inside ops.
    own: int
    inner_events: int = 0
    node: Node | None = None


def kind_of(metadata: Any) -> str:
    name = metadata.name
    if name.startswith("Iterator::"):
        return "iterator"
    if name.endswith(("Produce", "InitializeInput")):
        return "produce"
    if name.startswith("InstantiatedCapturedFunction::Run"):
        return "run"
    if metadata.display_name and name.endswith(":" + metadata.display_name):
        return "op"
    return {"ExecutorState::Process": "process", "ExecutorDoneCallback": "done"}.get(name, "")


def events_of(plane: Any) -> Iterator[Event]:
    """Each thread's in order of their starts, in nanoseconds."""
    kinds = {key: (kind_of(metadata), metadata.name) for key, metadata in plane.event_metadata.items()}
    names = {key: metadata.name for key, metadata in plane.stat_metadata.items()}
    unused = {key for key, name in names.items() if name in ("shapes", "types", "iter_num") or name.startswith("_")}
    for thread, line in enumerate(plane.lines):
        stack: list[Event] = []
        wanted = [raw for raw in line.events if kinds[raw.metadata_id][0]]
        for raw in sorted(wanted, key=lambda raw: (raw.offset_ps, -raw.duration_ps)):
            (kind, name), duration = kinds[raw.metadata_id], raw.duration_ps // 1000
            start = line.timestamp_ns + raw.offset_ps // 1000
            while stack and stack[-1].start + stack[-1].duration <= start:
                stack.pop()
            outer = stack[-1] if stack else None
            if outer and kind in ("process", "done"):
                continue
            stats = {
                names[stat.metadata_id]: stat.int64_value
                or stat.uint64_value
                or stat.str_value
                or (names[stat.ref_value] if stat.ref_value else 0)
                for stat in (raw.stats if kind not in ("op", "produce") else ())
                if stat.metadata_id not in unused
            }
            stack.append(Event(kind, name, start, duration, thread, outer, stats, duration))
            if outer:
                outer.inner_events += 1
            if outer and (kind == "op") == (outer.kind == "op"):
                outer.own -= duration
            yield stack[-1]


def discount_tracing(events: list[Event], traced: Trace, untraced: Json) -> float:
    """Takes the CPU time that tracing added out of the events that paid it, or cheap stages would seem the slowest.

    Gives the factor that stretches the remaining work over the traced pass again, as far as tracing slowed that."""
    if not (events and traced.elements and untraced["elements"]):
        return 1.0
    part = traced.elements / untraced["elements"]
    # An iterator with no events inside it either waits for a background thread or is a source, which costs little.
    working = [e for e in events if e.kind == "process" or (e.kind == "iterator" and e.inner_events > 0)]
    before = sum(event.own for event in working) + 1
    added = max(1 - part * untraced["cpu_seconds"] / max(traced.cpu_seconds, 1e-9), 0)
    # On a busy machine, CPU time takes longer by the clock.
    per_event = min(added * max(traced.cpu_seconds * 1e9, before) / len(events), MOST_NS_PER_EVENT)
    for event in events:
        event.own = max(int(event.own - per_event * event.inner_events), event.own // 5)
    after = sum(event.own for event in working) + 1
    return float(max(min(before / after, traced.seconds / (part * untraced["seconds"])), 1))


@dataclass(eq=False)
class Node:
    """One stage at one place in the iterator tree, with Millrace's counters."""

    stage: Stage
    parent: Node | None
    # The stage on the canvas that is, or holds, this one.
    holder: Stage
    role: str = "SYNCHRONOUS"
    # The stages that share its iterator, upstream first. The first does the work, and the last gives the elements.
    fused: list[Node] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)
    # Each with its end.
    latencies: list[tuple[int, int]] = field(default_factory=list)
    op_ns: Counter[str] = field(default_factory=Counter)
    line_times: list[Json] = field(default_factory=list)
    index: int = 0
    graph_op: str = ""

    def __post_init__(self) -> None:
        self.fused = [self]

    def describe(self) -> Json:
        parent = self.parent
        return {
            **self.stage._asdict(),
            "parent": parent.index if parent else -1,
            "is_detached": bool(parent and parent.role != "SYNCHRONOUS" and self not in parent.fused),
            "role": self.role,
            "slowest": [{"latency_ns": ns, "end_ns": end} for ns, end in sorted(self.latencies, reverse=True)[:5]],
            "line_times": self.line_times,
        }

    def histogram(self) -> Json:
        buckets = Counter(
            8 * (ns.bit_length() - 1) + (ns << 4 >> ns.bit_length()) - 8 for ns, _ in self.latencies if ns > 0
        )
        return {"latency_buckets": sorted(buckets), "latency_counts": [buckets[key] for key in sorted(buckets)]}


class Tree:
    """Finds the node that each event of a trace belongs to, and adds up their times."""

    ROLES = {
        "Prefetch|DataService": "PREFETCH",
        "(Legacy)?ParallelInterleave": "INTERLEAVE",
        "Parallel|MapAndBatch|ParseExample": "POOL",
    }

    def __init__(self, graph: Graph, stages: dict[str, Stage]) -> None:
        """Renames the graph's ops, because the user's names may be missing or repeated."""
        # The trace holds the process's other pipelines too.
        self.prefix = f"millrace_{time.time_ns()}"
        self.all: list[Node] = []
        self.named: dict[str, Node] = {}
        # Ops that take no name, and iterators that functions make, by parent and kind.
        self.nameless: dict[tuple[Node | None, str], Node] = {}
        self.iterators: dict[int, Event] = {}
        self.found: dict[int, Node | None] = {}
        self.notes: list[str] = []
        pending: list[tuple[Any, Node | None]] = [(graph.sources(graph.result)[0], None)]
        for op, parent in pending:
            node = self.add(stages[op.name], parent, stages[op.name])
            node.graph_op = op.op
            if is_named(op):
                token = f"{self.prefix}_{len(self.all)}"
                op.attr["metadata"].s = dataset_metadata_pb2.Metadata(name=token.encode()).SerializeToString()
                self.named[token] = node
            else:
                self.nameless[parent, op_of(op.op)] = node
                # A rewrite drops such stages if they do nothing.
                while parent and op_of(parent.graph_op) in ("map", "take", "skip", "repeat", "shard"):
                    parent = parent.parent
                    self.nameless.setdefault((parent, op_of(op.op)), node)
            pending += [(source, node) for source in graph.sources(op)]
        self.output = self.all[0]

    def add(self, stage: Stage, parent: Node | None, holder: Stage) -> Node:
        self.all.append(Node(stage, parent, holder))
        return self.all[-1]

    def node_of(self, iterator_id: int) -> Node | None:
        if iterator_id not in self.found:
            self.found[iterator_id] = (
                self.locate(self.iterators[iterator_id]) if iterator_id in self.iterators else None
            )
        return self.found[iterator_id]

    def locate(self, event: Event) -> Node | None:
        kind, names = (
            event.name.rpartition("::")[2],
            re.findall(r"[\w:/]+(?![\w:/(])", str(event.stats.get("name", ""))),
        )
        role = next((role for pattern, role in self.ROLES.items() if re.match(pattern, kind)), "SYNCHRONOUS")
        if event.name == "Iterator::Root::Prefetch" and (name := "".join(names)).startswith("inject"):
            if self.prefix not in name and self.output in self.named.values():
                return None
            added = Stage("#inject_prefetch", "inject_prefetch", "prefetch")
            group = [Node(added, None, added)]
            self.output.parent = group[0]
            self.all.insert(0, group[0])
            self.notes.append("TensorFlow added a prefetch at the end.")
        elif not (group := [self.named[name] for name in names if name in self.named]):
            above = self.node_of(event.stats.get("parent_id", 0))
            parent = above.fused[0] if above else None
            given = next((name for name in names if ":" not in name), "")
            op = op_of(names[0].split(":")[0] if names and not given else kind)
            if above is self.output.parent and (None, op) in self.nameless:
                parent = None
            key = (parent, op + (f" {given}" if given else ""))
            if key not in self.nameless:
                if not parent:
                    return None
                holder = parent.holder
                inner = Stage(f"#{holder.id}/{given}", given, op, holder.id) if given else holder
                self.nameless[key] = self.add(inner, parent, holder)
            group = [self.nameless[key]]
        for node in group:
            node.fused = group
            node.role = "FUSED" if role == "POOL" and node is not group[-1] else role
        titles = list(dict.fromkeys(f"“{node.stage.name}”" for node in group))
        if len(titles) > 1:
            self.notes.append(f"TensorFlow fused {' and '.join(titles)}.")
        elif role == "POOL" and group[0].graph_op in ("MapDataset", "FilterDataset"):
            self.notes.append(f"TensorFlow made {titles[0]} parallel.")
        return group[-1]

    def account(self, traced: Trace, untraced: Json) -> Json:
        plane = next(plane for plane in xplane_pb2.XSpace.FromString(traced.data).planes if plane.name == "/host:CPU")
        events = list(events_of(plane))
        origin = min((event.start for event in events), default=0)
        calls = [event for event in events if event.kind == "iterator"]
        self.iterators = {event.stats["id"]: event for event in calls}
        for event in calls:
            event.node = self.node_of(event.stats["id"])
            if event.node and event.outer and event.outer.kind == "produce":
                event.outer.node = self.node_of(event.stats.get("parent_id", 0)) or event.node.parent
        stretch = discount_tracing(events, traced, untraced)
        functions: dict[int, Node | None] = {}
        pooled: Counter[int] = Counter()
        for event in events:
            if event.kind == "run":
                event.node = functions[event.stats["id"]] = event.outer.node if event.outer else None
            elif event.kind == "process":
                pooled[event.stats.get("id", 0)] += event.own
        for event in events:
            event.start -= origin
            if event.kind in ("process", "done"):
                event.node = functions.get(event.stats.get("id", 0))
            elif event.kind == "op" and event.outer:
                event.node = event.outer.node
        self.add_times(events, pooled)
        self.add_levels(calls, traced)
        for index, node in enumerate(self.all):
            node.index = index
            for name in ("exact_ns", "worker_ns", "helper_ns"):
                node.totals[name] = int(node.totals[name] * stretch)
        fields = sorted({name for node in self.all for name in node.totals})
        totals = [{"values": [node.totals[name] for name in fields], **node.histogram()} for node in self.all]
        roots = [event.stats["threadpool_size"] for event in calls if "threadpool_size" in event.stats]
        return {
            **({"pool_threads": roots[0]} if roots else {}),
            "node_fields": fields,
            "traced": {"seconds": traced.seconds, "elements": traced.elements, "nodes": totals},
            "trace": self.timeline(events, [line.name for line in plane.lines]),
            "rewrites": list(dict.fromkeys(self.notes)),
        }

    def add_times(self, events: list[Event], pooled: Counter[int]) -> None:
        spent: Counter[Event] = Counter()
        callbacks: dict[Node, list[int]] = defaultdict(list)
        idle_since: dict[tuple[Node, int], int] = {}
        for event in events:
            if not event.node:
                continue
            first, last, own = event.node.fused[0], event.node.fused[-1], max(event.own, 0)
            is_synchronous, end = last.role == "SYNCHRONOUS", event.start + event.duration
            work = "exact_ns" if is_synchronous else "worker_ns"
            if event.kind == "op":
                first.op_ns[event.name] += own
            elif event.kind == "iterator" and is_synchronous:
                first.totals[work] += own
                spent[event] += own
            elif event.kind == "iterator":
                last.totals["input_wait_ns"] += own
            elif event.kind == "done" and not is_synchronous:
                callbacks[last].append(own)
            elif event.kind == "produce":
                last.totals[work] += own
                if last.role == "PREFETCH":
                    last.totals["room_wait_ns"] += event.start - idle_since.get((last, event.thread), event.start)
                    idle_since[last, event.thread] = end
            elif event.kind == "run":
                on_pool = pooled[event.stats["id"]]
                first.totals["function_calls"] += 1
                if event.name.endswith("Async"):
                    busy = on_pool + min(own, HAND_OVER_NS) if on_pool else own
                    first.totals[work] += busy
                    first.latencies.append((busy, end))
                    continue
                busy = min(own, on_pool + HAND_OVER_NS) if on_pool else own
                first.totals.update({work: busy, "cpu_wait_ns": own - busy, "helper_ns": max(on_pool - own, 0)})
                if event.outer and event.outer in spent:
                    spent[event.outer] += busy
        for node, times in callbacks.items():
            # A callback wakes another thread, which often takes its core, so only the quicker ones show the cost.
            usual = sorted(times)[len(times) // 4]
            # A fused batch copies its elements there. If that is quick, what it costs is the map's calls.
            node.fused[-1 if usual > HAND_OVER_NS / 2 else 0].totals["worker_ns"] += usual * len(times)
        for event in reversed(spent):
            assert event.node
            # One stage may be several iterators, one inside the other.
            outer = event.outer
            if outer and outer.node and outer in spent and outer.node.fused[0].stage == event.node.stage:
                spent[outer] += spent[event]
            else:
                event.node.fused[0].latencies.append((spent[event], event.start + event.duration))

    def add_levels(self, calls: list[Event], traced: Trace) -> None:
        """Counts elements, and reads the settings that TensorFlow notes with each call."""
        by_node: dict[Node, list[Event]] = defaultdict(list)
        for event in calls:
            # A cache is two iterators.
            if event.node and not (event.outer and event.outer.node is event.node):
                by_node[event.node].append(event)
        for last, events in by_node.items():
            ends = len({event.stats["id"] for event in events}) if traced.is_whole_pass else 0
            for node in last.fused:
                is_map = node.stage.op == "map" and node is last.fused[0] and node.totals["function_calls"] > 0
                node.totals["elements"] = node.totals["function_calls"] if is_map else len(events) - ends
            if traced.is_whole_pass and "passed" in events[0].stats:
                # A filter notes how many have passed, from 0 again in each epoch.
                passed = [e.stats["passed"] for e in sorted(events, key=lambda e: (e.stats["id"], e.start))]
                last.totals["elements"] = sum(after > before for before, after in zip(passed, passed[1:]))
            # A setting is "unavailable" while its lock is held.
            latest = {
                key: value
                for e in sorted(events, key=lambda e: e.start)
                for key, value in e.stats.items()
                if value != "unavailable"
            }
            capacity = int(latest.get("buffer_limit", latest.get("buffer_size", 0)))
            last.totals["parallelism"] = max(int(latest.get("parallelism", 0)), int(last.role != "SYNCHRONOUS"))
            last.totals["is_autotuned"] = int(latest.get("autotune") == "true")
            if capacity > 0:
                levels = [level for e in events if isinstance(level := e.stats.get("buffered_elements"), int)]
                held = sum(levels) / max(len(levels), 1)
                last.fused[0].totals["buffer_capacity"] = capacity
                last.fused[0].totals["fill_ns"] = int(min(held / capacity, 1) * traced.seconds * 1e9)
        for node in self.all:
            node.totals.pop("function_calls", 0)
        self.output.totals["elements"] = self.all[0].totals["elements"] = traced.elements

    def timeline(self, events: list[Event], thread_names: list[str]) -> Json:
        shown = [e for e in events if e.node and e.kind in ("iterator", "process") and e.duration >= SHORTEST_SPAN_NS]
        kept = sorted(shown, key=lambda event: event.start + event.duration)[:MOST_SPANS]
        threads = {thread: index for index, thread in enumerate(sorted({event.thread for event in kept}))}
        spans, previous = [], 0
        for event in kept:
            assert event.node
            waits = event.kind == "iterator" and event.node.role != "SYNCHRONOUS"
            depth, outer = 0, event.outer
            while outer:
                depth, outer = depth + (outer.kind == "iterator" and outer.node is not None), outer.outer
            node = event.node if waits else event.node.fused[0]
            spans += [event.start - previous, event.duration, node.index, threads[event.thread], int(waits), depth]
            previous = event.start
        names = [thread_names[thread].split("/")[0] for thread in threads]
        names = [{"tf_data_iterator_resource": "driver", "tf_data_private_threadpool": "pool"}.get(n, n) for n in names]
        return {"has_stages": True, "thread_names": names, "dropped_spans": len(shown) - len(kept), "spans": spans}


# capture/timing.py: Times a dataset: untraced for its throughput, then briefly under the profiler for each stage's share.

HEADER = "MILLRACE CAPTURE\n"
ENDLESS_SECONDS = 10.0
TRIAL_TRACE_SECONDS = 0.15
TRACE_SECONDS = 2.0
TRACE_BYTES = 10e6


def element_taker(iterator: Any) -> Callable[[], Any]:
    """Its calls give the next element's flat tensors, or None. A compiled step never pays for their nesting."""
    kinds = {"output_types": iterator._flat_output_types, "output_shapes": iterator._flat_output_shapes}

    def take() -> Any:
        try:
            return tf.raw_ops.IteratorGetNext(iterator=iterator._iterator_resource, **kinds)
        except tf.errors.OutOfRangeError:
            return None

    return take


class Pass:
    """Reads a fresh copy of the dataset on a thread of its own, so that a call that never returns can be given up."""

    def __init__(self, graph: Graph, scratch: str, step_seconds: float, epochs: int) -> None:
        for stale in Path(scratch).glob("CacheDataset*"):
            stale.unlink()
        self.dataset = graph.copy()
        self.step_seconds = step_seconds
        self.epochs = epochs
        self.epoch_ends: list[float] = []
        self.elements = 0
        self.stepping_seconds = 0.0
        self.first: Json | None = None
        self.last: Json | None = None
        self.error: Exception | None = None
        self.ended = threading.Event()
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self.read, daemon=True)

    def start(self) -> None:
        self.start_time, self.start_cpu = time.perf_counter(), time.process_time()
        self.thread.start()

    def read(self) -> None:
        try:
            while len(self.epoch_ends) < self.epochs and self.read_epoch():
                self.epoch_ends.append(self.sample()["seconds"])
        except Exception as error:
            self.error = error
        self.last = self.sample()
        self.ended.set()

    def read_epoch(self) -> bool:
        """False if it was closed before the end."""
        take = element_taker(iter(self.dataset))
        while not self.closing.is_set():
            if take() is None:
                return True
            self.elements += 1
            self.first = self.first or self.sample()
            if self.step_seconds > 0:
                before = time.perf_counter()
                self.closing.wait(self.step_seconds)
                self.stepping_seconds += time.perf_counter() - before
        return False

    def sample(self) -> Json:
        return self.last or {
            "seconds": time.perf_counter() - self.start_time,
            "elements": self.elements,
            "cpu_seconds": time.process_time() - self.start_cpu,
            "stepping_seconds": self.stepping_seconds,
            "step_seconds": self.step_seconds,
        }

    def wait(self, seconds: float) -> bool:
        """Tells whether the data has ended."""
        has_ended = self.ended.wait(max(seconds, 0))
        if self.error:
            raise self.error
        return has_ended

    def close(self) -> None:
        self.closing.set()
        if self.ended.wait(2 if self.thread.ident else 0):
            self.thread.join()
        elif self.thread.ident:
            warnings.warn("TensorFlow cannot be interrupted, so it works on until its next element", stacklevel=4)
        self.dataset = None


def trace(run: Pass, seconds: float, scratch: str) -> Trace:
    """Starts the pass too, if it has not begun."""
    is_fresh = run.thread.ident is None
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        options = tf.profiler.experimental.ProfilerOptions(2, python_tracer_level=0, device_tracer_level=0)
        try:
            tf.profiler.experimental.start(folder, options)
        except tf.errors.AlreadyExistsError as error:
            raise RuntimeError("TensorFlow's profiler is in use; stop it before profiling a dataset") from error
        try:
            if is_fresh:
                run.start()
            before = run.sample()
            has_ended = run.wait(seconds)
            after = run.sample()
        finally:
            tf.profiler.experimental.stop()
        data = next(Path(folder).rglob("*.xplane.pb")).read_bytes()
    gained = gain(after, None if is_fresh else before)
    return Trace(data, gained["seconds"], gained["cpu_seconds"], gained["elements"], is_fresh, is_fresh and has_ended)


def gain(sample: Json, earlier: Json | None) -> Json:
    return {key: value - (earlier[key] if earlier else 0) for key, value in sample.items()}


def measure(
    graph: Graph,
    stages: dict[str, Stage],
    seconds: float,
    step_seconds: float,
    epochs: int = 1,
    on_progress: Callable[[Json], None] = lambda capture: None,
) -> tuple[Json, list[Node]]:
    """Gives a capture but for its nodes, and those. `stages` says which stage each of the graph's ops belongs to."""
    tree = Tree(graph, stages)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    samples: list[Json] = []
    capture: Json = {"format_version": 1, "tensorflow_version": tf.__version__, "taken_at": int(time.time())}
    capture.update(machine=describe_machine(), cores=cores, pool_threads=cores, samples=samples)
    with tempfile.TemporaryDirectory(prefix="millrace-") as scratch:
        graph.detach(scratch)
        run = Pass(graph, scratch, step_seconds, epochs)
        try:
            run.start()
            has_ended, elapsed, reported = False, 0.0, 0.0
            while not has_ended and elapsed < seconds:
                has_ended = run.wait(min(max(0.02, elapsed / 50), seconds - elapsed))
                samples.append(run.sample())
                elapsed = samples[-1]["seconds"]
                if run.first and "warm_up_seconds" not in capture and run.first["seconds"] <= elapsed:
                    capture["warm_up_seconds"] = run.first["seconds"]
                    samples[:] = sorted([*samples, run.first], key=lambda sample: sample["seconds"])
                if elapsed > reported + 0.2:
                    reported = elapsed
                    on_progress(capture)

            capture["epoch_ends"] = list(run.epoch_ends) if epochs > 1 else []
            first = run.first if "warm_up_seconds" in capture else None
            warm_up = capture.get("warm_up_seconds", elapsed)
            per_element = (elapsed - warm_up) / max(samples[-1]["elements"] - 1, 1)
            longest = max(min(max(TRACE_SECONDS, 8 * per_element), elapsed), min(seconds, TRACE_SECONDS))
            length, is_trial = min(TRIAL_TRACE_SECONDS, longest), True
            while True:
                if run.ended.is_set() or (has_ended and not is_trial):
                    run.close()
                    run = Pass(graph, scratch, step_seconds, epochs)
                    # Where the warm-up is most of a pass, or the pass is short, the trace must include it.
                    if warm_up < elapsed / 2 and elapsed > longest:
                        run.start()
                        while not (run.first or run.wait(0.005) or run.sample()["seconds"] > elapsed):
                            pass
                traced = trace(run, length, scratch)
                on_progress(capture)
                # The trial shows how fast the trace grows. The end of a pass only empties buffers, so it will not do.
                fitting = min(longest, traced.seconds * TRACE_BYTES / len(traced.data))
                ran_out = run.ended.is_set() and not has_ended
                if traced.is_whole_pass or not (ran_out or (is_trial and fitting > 1.5 * length)):
                    break
                has_ended, length, is_trial = has_ended or ran_out, max(fitting, length) if is_trial else length, False
        finally:
            run.close()
    untraced = gain(samples[-1], None if traced.is_from_start else first)
    capture.update(tree.account(traced, untraced), state="FINISHED")
    return capture, tree.all


def describe_machine() -> Json:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", cpus.read_text() if cpus.exists() else "", re.MULTILINE)
    return {
        "processor": model[1] if model else platform.processor(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0,
        "system": f"{platform.system()} {platform.release()}",
    }


def usual_seconds(dataset: Any, graph: Graph) -> float:
    """A profile with no limit takes one pass, unless the data never ends."""
    length = int(dataset.cardinality())
    is_endless = length == tf.data.INFINITE_CARDINALITY or (length < 0 and graph.is_endless())
    return ENDLESS_SECONDS if is_endless else float("inf")


def capture_text(capture: Json, nodes: list[Node]) -> str:
    """A header line, and Millrace's SavedProfile message as JSON."""
    return HEADER + json.dumps({**capture, "nodes": [node.describe() for node in nodes]}, separators=(",", ":")) + "\n"


# capture/profiling.py: The profile of one dataset, with a graph whose functions only list their ops, so that it holds no data.

def profile(dataset: Any, path: str | os.PathLike[str], *, seconds: float = 10.0, step_ms: float = 0.0) -> None:
    """Reads the dataset for one pass or `seconds`, traces it for a few seconds more, and writes the result to `path`.

    `step_ms` is a pause after each element, like a training step. The dataset's own errors are raised as they are.
    """
    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"expected a tf.data.Dataset, before it is distributed, but got a {type(dataset).__name__}")
    if not tf.executing_eagerly():
        raise RuntimeError("a dataset can only be profiled in eager mode, outside any tf.function")
    if not (seconds > 0 and step_ms >= 0):
        raise ValueError("seconds must be above 0, and step_ms at least 0")
    target = Path(path).absolute()
    if target.suffix in (".py", ".millrace") or target.is_dir():
        raise ValueError(f"{path} is a folder or would be taken for a pipeline; use a name that ends in .millprof")
    # Made first, so that a folder that cannot be written is found before the wait.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".millrace-") as folder:
        graph = Graph.of(dataset)
        canvas = Canvas(graph)
        capture, nodes = measure(graph, canvas.stages, seconds, step_ms / 1e3)
        capture["graph"] = canvas.document(nodes)
        capture["graph_options"] = base64.b64encode(dataset.options()._to_proto().SerializeToString()).decode()
        draft = Path(folder, "capture")
        draft.write_text(capture_text(capture, nodes), encoding="ascii")
        draft.replace(target)


class Canvas:
    """The graph as a Millrace document, whose functions list their raw ops."""

    READERS = ("tfrecord", "text_lines", "fixed_length_records", "from_generator")

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # By the op's name in the graph. Several ops may be one stage.
        self.stages: dict[str, Stage] = {}
        self.drawn: list[tuple[Stage, Any, list[str]]] = []
        self.output = self.draw(graph.sources(graph.result)[0])

    def draw(self, op: Any) -> str:
        kind, sources, parts = op_of(op.op), self.graph.sources(op), [op]
        if kind == "flat_map":
            # A reader or a generator is a flat_map over a list of its own.
            inner = [op_of(line.op) for line in self.function(op, "f").node_def if "Dataset" in line.op]
            if len(inner) == 1 and inner[0] in self.READERS:
                kind = inner[0]
                if sources[0].op in ("TensorSliceDataset", "TensorDataset"):
                    parts, sources = [op, sources[0]], []
        inputs = [self.draw(source) for source in sources]
        name = name_of(op)
        if not name or ":" in name:
            function = op.attr["f"].func.name if kind == "map" and "f" in op.attr else ""
            called = re.fullmatch(r"__inference_Dataset_map_(?!lambda|class_)(\w+)_\d+", function)
            name = called[1] if called else kind
        taken = {stage.name for stage, _, _ in self.drawn}
        unique = next(n for n in [name, *(f"{name}_{i + 2}" for i in range(len(taken)))] if n not in taken)
        stage = Stage(unique, unique, kind)
        self.drawn.append((stage, op, inputs))
        self.stages.update({part.name: stage for part in parts})
        return stage.id

    def function(self, op: Any, attribute: str) -> Any:
        return self.graph.functions[op.attr[attribute].func.name]

    def file_names(self, slices: Any) -> str:
        constant = self.graph.input(slices, 0).attr["value"].tensor
        files = [
            os.fsdecode(file)
            for file in tf.reshape(tf.io.parse_tensor(constant.SerializeToString(), tf.string), [-1]).numpy()
        ]
        return repr(files) if len(files) <= 2 else f"[{files[0]!r}, ...]  # {len(files)} files"

    def document(self, nodes: list[Node]) -> Json:
        """Also gives each node the cost of each line of its stage's listing."""
        stages = []
        for stage, op, inputs in self.drawn:
            arguments = {
                name: repr(os.fsdecode(value) if isinstance(value, bytes) else value)
                for name, value in self.graph.scalars(op).items()
                if not name.startswith("seed")
            }
            for name in {"num_parallel_calls", "cycle_length", "buffer_size"} & arguments.keys():
                arguments[name] = "tf.data.AUTOTUNE" if arguments[name] == "-1" else arguments[name]
            if stage.op in self.READERS[:3] and not inputs:
                arguments["filenames"] = self.file_names(self.graph.sources(op)[0])
            functions = [name for name in ("f", "predicate", "next_func", "key_func") if name in op.attr]
            if functions:
                own = [node for node in nodes if stage.id in (node.stage.id, node.stage.enclosing_id)]
                arguments["ops"] = self.listing(self.function(op, functions[0]), own)
            listed = [{"name": name, "source": source} for name, source in arguments.items()]
            stages.append({"id": stage.id, "name": stage.name, "op": stage.op, "inputs": inputs, "arguments": listed})
        return {"stages": stages, "output": self.output}

    def listing(self, function: Any, nodes: list[Node]) -> str:
        shown = [line for line in function.node_def if line.op not in ("Const", "Identity", "NoOp")]
        values = {argument.name: f"arg{index}" for index, argument in enumerate(function.signature.input_arg)}
        lines, places = [f"def raw_ops({', '.join(values.values())}):"], {}
        values.update({line.name: f"t{index}" for index, line in enumerate(shown)})

        def add(call: str, name: str, op: str) -> None:
            # A name scope tells which layer an op belongs to.
            lines.append(f"    {call}  # {name.rpartition('/')[0]}" if "/" in name else f"    {call}")
            places[f"{name}:{op}"] = len(lines)

        for line in shown:
            inputs = ", ".join(values[source] for name in line.input if (source := name.split(":")[0]) in values)
            add(f"{values[line.name]} = {line.op}({inputs})", line.name, line.op)
        others = sorted({name for node in nodes for name in node.op_ns} - places.keys())
        lines += ["    # In inner functions, or optimized:"] if others else []
        for name, _, op in (other.rpartition(":") for other in others):
            add(f"{op}()", name, op)
        for node in nodes:
            node.line_times = [{"line": places[name], "ns": ns} for name, ns in node.op_ns.items()]
        return "\n".join(lines if len(lines) > 1 else [*lines, "    pass"]) + "\n"


# capture/user_code.py: Tells the user's own code from that of libraries, and names places in it.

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


# capture/hooks.py: Wraps the functions of a library as soon as the program has imported it.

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


# capture/overlay.py: Lets the program run as a patch would leave it, and with the same draws each time. None of its files is written.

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


# capture/stage_calls.py: Notes on each dataset the call that made it, in the words of Millrace's stages.

METHODS = """batch bucket_by_sequence_length cache choose_from_datasets concatenate counter enumerate filter flat_map
from_generator from_tensor_slices from_tensors group_by_window ignore_errors interleave list_files map padded_batch
prefetch ragged_batch random range rebatch repeat sample_from_datasets scan shard shuffle skip sparse_batch take
take_while unbatch unique window with_options zip""".split()
# Below tensorflow.python.data, the classes that are called directly or by tf.data.experimental's transformations.
CLASSES = {
    "ops.readers": {
        "TFRecordDatasetV2": "tfrecord",
        "TextLineDatasetV2": "text_lines",
        "FixedLengthRecordDatasetV2": "fixed_length_records",
        "ParallelInterleaveDataset": "parallel_interleave",
    },
    "ops.dataset_ops": {"MapDataset": "map", "_DirectedInterleaveDataset": "directed_interleave"},
    "ops.map_op": {"_MapDataset": "map"},
    "ops.directed_interleave_op": {"_DirectedInterleaveDataset": "directed_interleave"},
    "experimental.ops.readers": {"CsvDatasetV2": "csv"},
    "experimental.ops.cardinality": {"_AssertCardinalityDataset": "assert_cardinality"},
    "experimental.ops.error_ops": {"_IgnoreErrorsDataset": "ignore_errors"},
    "experimental.ops.parsing_ops": {"_ParseExampleDataset": "parse_example"},
    "experimental.ops.shuffle_ops": {"_ShuffleAndRepeatDataset": "shuffle_and_repeat"},
    "experimental.ops.batching": {
        "_MapAndBatchDataset": "map_and_batch",
        "_DenseToRaggedDataset": "ragged_rows",
        "_DenseToSparseBatchDataset": "sparse_batch",
    },
}
OP_NAME_PREFIX = "millrace_call_"


@dataclass(eq=False)
class StageCall:
    op: str
    source: str = ""
    group: str = ""
    number: int = 0
    # By TensorFlow's names, those that were given.
    arguments: Json = field(default_factory=dict)
    global_seed: int | None = None
    # It had no seed, and got this one so that its order can be compared.
    lent_seed: int | None = None


def call_of(dataset: Any) -> StageCall | None:
    call: StageCall | None = vars(dataset).get("_millrace_call")
    return call


def given_arguments(function: Any, arguments: tuple[Any, ...], keywords: Json) -> Json:
    """Lists and arrays are copied, since the program may change them later."""
    signature = inspect.signature(function)
    given: Json = {}
    for name, value in signature.bind(*arguments, **keywords).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            given.update(value)
        elif value is not parameter.default:
            is_changeable = isinstance(value, (list, dict, np.ndarray)) and name != "tensors"
            given[name] = copy.copy(value) if is_changeable else value
    return given


class StageRecorder:
    """Sees the outermost calls of tf.data that are made outside any function."""

    def __init__(self, names_ops: bool) -> None:
        self.names_ops = names_ops
        self.numbers = itertools.count(1)
        # Its `call` is the one under way.
        self.thread = threading.local()
        self.chance: random.Random = random.SystemRandom()
        self.latest: Any = None

    def install(self, tensorflow: Any) -> None:
        def module(name: str) -> Any:
            return importlib.import_module("tensorflow.python." + name)

        datasets = module("data.ops.dataset_ops")
        for owner, name in itertools.product((datasets.DatasetV2, datasets.DatasetV1), METHODS):
            wrap(owner, name, self.hook_for(name))
        for path, classes in CLASSES.items():
            for name, op in classes.items():
                if importlib.util.find_spec("tensorflow.python.data." + path) and hasattr(module("data." + path), name):
                    wrap(getattr(module("data." + path), name), "__init__", self.hook_for(op, is_class=True))
        wrap(tensorflow.data.experimental, "make_csv_dataset", self.on_csv_table)
        wrap(module("framework.random_seed"), "get_seed", self.on_seed)
        if self.names_ops:
            usual = datasets.DatasetV2._metadata.fget
            datasets.DatasetV2._metadata = property(lambda dataset: self.op_metadata() or usual(dataset))

    def current(self) -> StageCall | None:
        return getattr(self.thread, "call", None) if tf.executing_eagerly() else None

    def op_metadata(self) -> Any:
        """A name by which a profile finds the call that an op belongs to."""
        call = self.current()
        return call and dataset_metadata_pb2.Metadata(name=f"{OP_NAME_PREFIX}{call.number}".encode())

    def hook_for(self, op: str, is_class: bool = False) -> Hook:
        return functools.partial(self.record, op, is_class)

    def record(self, op: str, is_class: bool, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not tf.executing_eagerly() or self.current():
            return original(*arguments, **keywords)
        if op == "sample_from_datasets":
            # No one stage takes its weights from a dataset, so the stages that TensorFlow makes of it are taken.
            if isinstance(given_arguments(original, arguments, keywords).get("weights"), tf.data.Dataset):
                return original(*arguments, **keywords)
        call = self.thread.call = StageCall(op, *calling_place(), next(self.numbers))
        call.global_seed = eager_context.global_seed()
        try:
            result = original(*arguments, **keywords)
        finally:
            self.thread.call = None
        call.arguments = {**given_arguments(original, arguments, keywords), **call.arguments}
        dataset = call.arguments.pop("self") if is_class else result
        if op == "with_options":
            call.arguments["options"] = call.arguments["options"]._to_proto()
        if not any(
            dataset is given for given in tf.nest.flatten([call.arguments.get("self"), call.arguments.get("datasets")])
        ):
            dataset.__dict__["_millrace_call"] = call
        self.latest = dataset
        return result

    def on_csv_table(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        given = given_arguments(original, arguments, keywords)
        # Its two shuffles would draw two seeds from the global one, which its one argument cannot say.
        if eager_context.global_seed() is not None and given.get("shuffle", True) and "shuffle_seed" not in given:
            return original(*arguments, **keywords)
        return self.record("make_csv_dataset", False, original, *arguments, **keywords)

    def on_seed(self, original: Any, /, op_seed: Any) -> Any:
        """A seed that is drawn from the global one depends on all the draws before it, so it is written out."""
        call, pair = self.current(), original(op_seed)
        if call is None or op_seed is not None:
            return pair
        if pair[0] is None:
            call.lent_seed = call.lent_seed or self.chance.randrange(1, 2**31 - 1)
            return original(call.lent_seed)
        call.arguments["seed"] = pair[1]
        return pair


# capture/training.py: Notices when the program begins to train, and finds the datasets that it has by then.

class CaptureError(Exception):
    """Ends the capture with a message and no traceback."""


@dataclass
class Training:
    # By name; the one that is trained on comes first.
    outputs: Json
    # The fields of the document's Training message.
    figures: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class StepTimer:
    """Times a loop from its requests for elements."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        # When each element was asked for, and when it came.
        self.fetches: list[tuple[float, float]] = []

    def fetch(self, request: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        element = request()
        self.fetches.append((start, time.perf_counter()))
        return element

    def is_done(self) -> bool:
        return len(self.fetches) >= self.steps

    def figures(self) -> Json:
        """Call it when the last step has ended. The first step compiles the model and fills buffers."""
        later = [start for start, _ in self.fetches[1:]] + [time.perf_counter()]
        steps = [after - came for (_, came), after in zip(self.fetches, later)]
        waits = [came - start for start, came in self.fetches]
        step, wait = statistics.median_low(steps[1:] or steps), statistics.mean(waits[1:] or waits)
        return {"measured_steps": len(steps), "step_ms": round(step * 1e3, 3), "wait_ms": round(wait * 1e3, 3)}


def dataset_behind(value: Any) -> Any:
    """The dataset that a value is, or distributes; None for anything else."""
    if "tensorflow" not in sys.modules:
        return None
    if issubclass(type(value), tf.data.Dataset):
        return value
    is_distributed = "DistributedDataset" in type(value).__name__
    return vars(value).get("_millrace_source") if is_distributed else None


def sources_of(dataset: Any) -> list[Any]:
    """All the datasets that it reads."""
    found = {id(dataset): dataset}
    pending = [dataset]
    for reader in pending:
        call = call_of(reader)
        given = [value for name, value in call.arguments.items() if name != "tensors"] if call else []
        for source in [*reader._inputs(), getattr(reader, "_dataset", None), *given]:
            if dataset_behind(source) is not None and id(source) not in found:
                found[id(source)] = source
                pending.append(source)
    return pending[1:]


def ancestors_of(dataset: Any) -> set[int]:
    return set(map(id, sources_of(dataset)))


def members_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A variable, and what it holds if it is a small container or one of the user's objects."""
    yield name, value
    kind = type(value)
    if kind in (list, tuple, dict) and len(value) <= 16:
        for key, item in value.items() if kind is dict else enumerate(value):
            yield key if isinstance(key, str) else f"{name}_{key}", item
    elif is_users(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<built in>"):
        yield from getattr(value, "__dict__", {}).items()


def named_datasets() -> Json:
    """Those in the variables of the program's running functions and of its main module."""
    scopes = [frame.f_locals for frame in calling_frames() if is_users(frame.f_code.co_filename)]
    found: Json = {}
    for scope in [vars(sys.modules["__main__"]), *reversed(scopes)]:
        variables = list(scope.items())
        for name, value in [*variables, *(member for variable in variables for member in members_of(*variable))]:
            dataset = dataset_behind(value)
            is_new = dataset is not None and not any(dataset is other for other in found.values())
            if dataset is not None and not name.startswith("__") and (is_new or name == "ds"):
                found.setdefault(name, dataset)
    return found


def epochs_of_loop() -> int:
    """From the `for … in range(…)` around the running loop over a dataset, whose counter says "epoch"; else 0."""
    for frame in calling_frames():
        if is_users(frame.f_code.co_filename):
            for loop in ast.walk(parsed_file(frame.f_code.co_filename)[1]):
                if isinstance(loop, ast.For) and loop.lineno < frame.f_lineno <= (loop.end_lineno or 0):
                    counts = [node for node in ast.walk(loop.iter) if re.match(r"(\w+\.)?t?range\(", ast.unparse(node))]
                    if (
                        counts
                        and isinstance(counts[0], ast.Call)
                        and "epoch" in (ast.unparse(loop.target) + ast.unparse(loop.iter)).lower()
                    ):
                        return count_of(counts[0].args, frame)
    return 0


def count_of(bounds: list[ast.expr], frame: FrameType) -> int:
    """0 if a bound makes a call, which must not be made twice."""
    if any(isinstance(node, ast.Call) for bound in bounds for node in ast.walk(bound)):
        return 0
    try:
        return len(range(*(int(eval(ast.unparse(bound), frame.f_globals, frame.f_locals)) for bound in bounds)))
    except Exception:
        return 0


class TrainingWatcher:
    """Calls `finish`, which does not return, with the datasets when training would begin."""

    def __init__(
        self, recorder: StageRecorder, steps: int, finish: Callable[[Callable[[], Training]], NoReturn]
    ) -> None:
        self.recorder = recorder
        self.steps = steps
        self.finish = finish
        self.is_watching = True
        # The latest last: each dataset that is being read, with its iterator and the times of its last element.
        self.readings: collections.deque[tuple[Any, Callable[[], Any], StepTimer]] = collections.deque(maxlen=64)
        self.adapted: list[Any] = []
        # All that were read to the end or in part, such as for a look at the first batch.
        self.opened: list[Any] = []
        self.evaluated: Json = {}
        # While the steps of a written-out loop are timed.
        self.timed: tuple[Training, StepTimer] | None = None

    def watch_tensorflow(self, tensorflow: Any) -> None:
        def module(name: str) -> Any:
            return importlib.import_module("tensorflow.python." + name)

        for name in ("__iter__", "reduce", "scan"):
            wrap(module("data.ops.dataset_ops").DatasetV2, name, self.on_reading)
        wrap(module("data.ops.iterator_ops").OwnedIterator, "_next_internal", self.on_element)
        for owner in classes_of(module("distribute.input_lib")):
            if owner.__name__.startswith("DistributedDataset"):
                wrap(owner, "__iter__", self.on_reading)
            elif owner.__name__.startswith("DistributedIterator"):
                wrap(owner, "__next__", self.on_element)
        strategy = module("distribute.distribute_lib").StrategyBase
        wrap(strategy, "experimental_distribute_dataset", self.on_distribution)
        wrap(strategy, "distribute_datasets_from_function", self.on_distribution)
        wrap(tensorflow.GradientTape, "gradient", self.on_update)

    def watch_models(self, module: Any) -> None:
        for owner in classes_of(module):
            wrap(owner, "fit", self.on_fit)
            wrap(owner, "evaluate", self.on_evaluation)
            wrap(owner, "predict", self.on_evaluation)

    def watch_optimizers(self, module: Any) -> None:
        for owner, name in itertools.product(classes_of(module), ("apply", "apply_gradients")):
            wrap(owner, name, self.on_update)

    @contextlib.contextmanager
    def looking_away(self) -> Iterator[None]:
        was_watching, self.is_watching = self.is_watching, False
        try:
            yield
        finally:
            self.is_watching = was_watching

    def on_distribution(self, original: Any, strategy: Any, /, *arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(original).bind(strategy, *arguments, **keywords)
        sources = [given.arguments.get("dataset")]
        if function := given.arguments.get("dataset_fn"):

            def build(context: Any) -> Any:
                sources.append(function(context))
                return sources[-1]

            given.arguments["dataset_fn"] = build
        with self.looking_away():
            distributed = original(*given.args, **given.kwargs)
        vars(distributed)["_millrace_source"] = sources[-1]
        return distributed

    def on_reading(self, original: Any, read: Any, /, *arguments: Any, **keywords: Any) -> Any:
        dataset = dataset_behind(read)
        # In a tf.function, a loop over a dataset is one of these calls. Elsewhere `scan` only makes a stage.
        if not self.is_watching or dataset is None or (original.__name__ != "__iter__" and tf.executing_eagerly()):
            return original(read, *arguments, **keywords)
        self.adapted += [frame.f_locals.get("data") for frame in calling_frames() if frame.f_code.co_name == "adapt"]
        self.opened.append(dataset)
        timer = StepTimer(self.steps)
        if original.__name__ != "__iter__":
            self.readings.append((dataset, lambda: True, timer))
            return original(read, *arguments, **keywords)
        with self.looking_away():
            iterator = original(read, *arguments, **keywords)
        self.readings.append((dataset, weakref.ref(iterator), timer))
        return iterator

    def on_element(self, original: Any, iterator: Any, /) -> Any:
        is_eager = self.is_watching and tf.executing_eagerly()
        reading = next((each for each in reversed(self.readings) if each[1]() is iterator), None) if is_eager else None
        if reading is None:
            return original(iterator)
        dataset, _, timer = reading
        if self.timed and dataset is next(iter(self.timed[0].outputs.values())):
            timer = self.timed[1]
            if timer.is_done():
                self.end()
        elif not self.timed:
            timer.fetches.clear()
        with self.looking_away():
            return timer.fetch(lambda: original(iterator))

    def on_update(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        # A layer may take a gradient within a stage's function.
        if self.is_watching and not self.timed and not getattr(self.recorder.thread, "call", None):
            alive = [reading for reading in self.readings if reading[1]() is not None]
            if alive:
                self.begin_loop(max(reversed(alive), key=lambda reading: reading[2].fetches[-1:]))
        return original(*arguments, **keywords)

    def begin_loop(self, reading: tuple[Any, Any, StepTimer]) -> None:
        dataset, _, timer = reading
        named = named_datasets()
        name = next((name for name, other in named.items() if other is dataset), "train")
        # One reading is the loop's own.
        del self.opened[max(index for index, other in enumerate(self.opened) if other is dataset)]
        training = self.training_of({name: dataset}, named)
        training.figures["epochs"] = epochs_of_loop()
        if self.steps and timer.fetches:
            self.timed = (training, timer)
            return
        if self.steps:
            training.notes.append("No step was timed, because the loop takes its elements inside a tf.function.")
        self.is_watching = False
        self.finish(lambda: training)

    def on_evaluation(self, original: Any, model: Any, /, *arguments: Any, **keywords: Any) -> Any:
        dataset = dataset_behind(arguments[0] if arguments else keywords.get("x"))
        if dataset is not None and self.is_watching:
            self.evaluated = {**self.evaluated, **named_datasets()}
            if not any(dataset is other for other in self.evaluated.values()):
                self.evaluated["test" if original.__name__ == "evaluate" else "predict"] = dataset
        with self.looking_away():
            return original(model, *arguments, **keywords)

    def on_fit(self, original: Any, model: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not self.is_watching:
            return original(model, *arguments, **keywords)
        self.is_watching = False
        given = inspect.signature(original).bind(model, *arguments, **keywords).arguments
        fitted = {"train": dataset_behind(given.get("x")), "validation": dataset_behind(given.get("validation_data"))}
        if fitted["train"] is None:
            self.end(f"fit is given a {type(given.get('x')).__name__}, and not a tf.data.Dataset")
        outputs = {name: dataset for name, dataset in fitted.items() if dataset is not None}
        training = self.training_of(outputs, named_datasets())
        training.figures["epochs"] = max(int(given.get("epochs") or 1) - int(given.get("initial_epoch") or 0), 1)
        training.figures["steps_per_epoch"] = max(int(given.get("steps_per_epoch") or 0), 0)
        if self.steps:
            training.figures.update(self.time_fit(original, model, fitted["train"], given.get("class_weight")))
        self.finish(lambda: training)

    def time_fit(self, fit: Any, model: Any, dataset: Any, class_weight: Any) -> Json:
        """Without the program's callbacks, which might save the barely trained model over a good one."""
        timer = StepTimer(self.steps)
        iterators = [iter(dataset)]

        def take() -> Any:
            try:
                return next(iterators[0])
            except StopIteration:
                iterators[0] = iter(dataset)
                return next(iterators[0])

        def elements() -> Iterator[Any]:
            while not timer.is_done():
                yield timer.fetch(take)

        # A prefetch after the generator would hide the waits.
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        timed = tf.data.Dataset.from_generator(elements, output_signature=dataset.element_spec).with_options(options)
        fit(model, timed, epochs=1, steps_per_epoch=self.steps, class_weight=class_weight, verbose=0)
        return timer.figures()

    def training_of(self, outputs: Json, named: Json) -> Training:
        training = Training(self.with_others(outputs, named))
        if others := [name for name in training.outputs if name not in outputs]:
            training.notes.append(
                f"The code after training has not run, so what it adds to {', '.join(others)} is missing."
            )
        opened = {id(each): each for dataset in self.opened for each in [dataset, *sources_of(dataset)]}
        for dataset in {id(each): each for last in outputs.values() for each in [last, *sources_of(last)]}.values():
            call = call_of(dataset)
            is_seeded = call and not call.lent_seed and call.op in ("shuffle", "list_files", "make_csv_dataset")
            given = call.arguments if call else {}
            if (
                call
                and is_seeded
                and id(dataset) in opened
                and given.get("reshuffle_each_iteration") is not False
                and given.get("shuffle") is not False
            ):
                training.notes.append(
                    f"The program reads the shuffle of {call.source} before it trains, so its first epoch has a later "
                    "one of that seed's orders. The document starts with the first."
                )
        return training

    def with_others(self, outputs: Json, named: Json) -> Json:
        """Adds the datasets that feed no other, and are not made from one of `outputs`."""
        candidates = {**self.evaluated, **named}
        sources = {name: ancestors_of(dataset) for name, dataset in candidates.items()}
        taken = {id(dataset) for dataset in outputs.values()}
        read = set().union(*map(ancestors_of, outputs.values()), *sources.values(), map(id, self.adapted))
        found = dict(outputs)
        for name, dataset in candidates.items():
            if id(dataset) not in read | set(map(id, found.values())) and not taken & sources[name]:
                found.setdefault(name, dataset)
        return found

    def end(self, reason: str = "") -> NoReturn:
        """For a program that ends, or gives up on datasets, before it has trained on one."""
        self.is_watching = False
        if self.timed:
            timed, timer = self.timed
            timed.figures.update(timer.figures())
            self.finish(lambda: timed)
        named = {**self.evaluated, **named_datasets()}

        def untrained() -> Training:
            if self.recorder.latest is None:
                raise CaptureError(reason or "the program made no tf.data dataset in eager mode")
            numbers = {name: getattr(call_of(dataset), "number", 0) for name, dataset in named.items()}
            name = "ds" if "ds" in named else max(numbers, key=numbers.__getitem__, default="ds")
            outputs = self.with_others({name: named.get(name, self.recorder.latest)}, named)
            return Training(outputs, notes=[f"Nothing was trained on: {reason}."] if reason else [])

        self.finish(untrained)


# capture/literals.py: Python source for the program's values. Arrays go to files, and what stages share to the document's definitions.

MOST_INLINE_ITEMS = 16
MOST_INLINE_TEXT = 400
MODULE_IMPORTS = {
    "collections": "import collections",
    "functools": "import functools",
    "pathlib": "import pathlib",
    "types": "import types",
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
}


class Unprintable(Exception):
    """There is no source for something. The message names it."""


def quoted(text: str | bytes) -> str:
    """In double quotes where that needs no escapes, as Millrace itself writes them."""
    written = repr(text)
    start = written.index(written[-1])
    return written if '"' in written[start + 1 : -1] else f'{written[:start]}"{written[start + 1 : -1]}"'


def not_imported(reason: str) -> str:
    """Marks a stage, which Millrace then refuses to run or export."""
    return f"not_imported({quoted(reason)})"


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or "value"
    stem = "value_" + stem if stem[0].isdigit() else stem
    name, number = stem, 1
    while is_taken(name) or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    return name


def sequence_text(items: list[str], is_tuple: bool = False) -> str:
    text = ", ".join(items)
    return f"({text}{',' if len(items) == 1 else ''})" if is_tuple else f"[{text}]"


def plain_text(value: Any) -> str:
    """Of a number, a string, or an array of them. A float32 gets the few digits that tell it from its neighbours."""
    if isinstance(value, np.ndarray):
        return sequence_text([plain_text(item) for item in value]) if value.ndim else plain_text(value[()])
    if isinstance(value, bytes):
        return quoted(value.decode()) if value.isascii() else quoted(bytes(value))
    if isinstance(value, str):
        return quoted(str(value))
    if isinstance(value, (float, np.floating)):
        shortest = float(str(value))
        exact = shortest if type(value)(shortest) == value else float(value)
        return repr(exact) if math.isfinite(value) else f'float("{value}")'
    return str(value)


def shape_text(shape: Any) -> str:
    return "None" if shape.rank is None else str(shape.as_list())


def dtype_text(dtype: Any) -> str:
    return f"tf.{dtype.base_dtype.name}"


def is_small(array: Any) -> bool:
    is_text = array.dtype.kind in "OSU"
    return bool(array.size <= MOST_INLINE_ITEMS and (not is_text or sum(map(len, array.flat)) <= MOST_INLINE_TEXT))


def library_path(value: Any) -> str | None:
    """Such as "tf.io.FixedLenFeature", for a function or class that TensorFlow exports."""
    names = getattr(value, "__dict__", {}).get("_tf_api_names") if callable(value) else None
    return f"tf.{names[0]}" if names else None


class Definitions:
    """The document's shared names, and the files beside it."""

    def __init__(self, arrays_folder: str) -> None:
        # As the definitions spell it.
        self.arrays_folder = arrays_folder
        self.statements: dict[str, str] = {}
        # What each name stands for in this process.
        self.objects: Json = {}
        self.names: dict[Hashable, str] = {}
        # By the name of its file, the writer of each array.
        self.files: dict[str, Callable[[Any], Any]] = {}
        # A definition must not be hidden by a local variable, nor hide one of these.
        self.reserved = {*MODULE_IMPORTS, *vars(builtins), "inputs", "like"}
        self.notes: dict[str, str] = {}

    def is_taken(self, name: str) -> bool:
        return name in self.statements or name in MODULE_IMPORTS or name in vars(builtins)

    def define(self, key: Hashable, wanted: str, expression: Callable[[], str], live: Any) -> str:
        if key not in self.names:
            text = expression()
            name = self.names[key] = free_name(wanted, lambda name: name in self.reserved or name in self.statements)
            self.statements[name], self.objects[name] = f"{name} = {text}", live
        return self.names[key]

    def store(self, wanted: str, content: Any, suffix: str, write: Callable[[Any], Any]) -> str:
        """Files are named by their content, so a new capture changes none that an older document reads."""
        name = f"{free_name(wanted, lambda _: False)}-{hashlib.sha1(content).hexdigest()[:12]}{suffix}"
        self.files[name] = write
        return quoted(f"{self.arrays_folder}/{name}")

    def loading(self, array: Any, wanted: str) -> str:
        """The expression that loads a NumPy array."""
        array = np.ascontiguousarray(array).reshape(array.shape)
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
        digest = hashlib.sha1(array.reshape(-1).view(np.uint8)).digest() + header.getvalue()
        return f"np.load({self.store(wanted, digest, '.npy', lambda file: np.save(file, array))})"

    def loading_strings(self, array: Any, wanted: str) -> str:
        texts = list(array.flat)
        folder = os.path.commonprefix(texts).rpartition(b"/")[0] if texts else b""
        # The folder stays in sight, where an export can anchor it and a path mapping can find it.
        if folder.isascii() and b"\0" not in folder and (b"://" in folder or os.path.isdir(folder)):
            names = np.array([text[len(folder) + 1 :] for text in texts], object).reshape(array.shape)
            return f"tf.strings.join([{plain_text(folder + b'/')}, {self.loading_plain_strings(names, wanted)}])"
        return self.loading_plain_strings(array, wanted)

    def loading_plain_strings(self, array: Any, wanted: str) -> str:
        lengths = [len(text) for text in array.flat]
        # NumPy pads all strings to the longest, with zeros that it then strips.
        if max(lengths, default=0) * len(lengths) < 8 * sum(lengths) + 1e6 and not any(
            text.endswith(b"\0") for text in array.flat
        ):
            return f"tf.constant({self.loading(array.astype(bytes), wanted)})"
        content = tf.io.serialize_tensor(tf.constant(array, tf.string)).numpy()
        path = self.store(wanted, content, ".tensor", lambda file: file.write(content))
        return f"tf.reshape(tf.io.parse_tensor(tf.io.read_file({path}), tf.string), {list(array.shape)})"

    def tensor(self, tensor: Any, wanted: str = "values", is_data: bool = False) -> str:
        """An expression that gives a tensor. Data goes to a file whatever its size, so that no profile holds it."""
        if tensor.dtype in (tf.variant, tf.resource):
            raise Unprintable(f"a tensor of type {tensor.dtype.name} that was made outside the function")
        array = np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)
        if tensor.dtype.is_complex:
            return (
                f"tf.complex({self.tensor(tf.math.real(tensor), wanted)}, {self.tensor(tf.math.imag(tensor), wanted)})"
            )
        if array.size == 0:
            return f"tf.zeros({list(array.shape)}, {dtype_text(tensor.dtype)})"
        if is_small(array) and not is_data:
            return f"tf.constant({plain_text(array)}, {dtype_text(tensor.dtype)})"
        text = (
            self.loading_strings(array, wanted)
            if array.dtype == object
            else f"tf.constant({self.loading(array, wanted)})"
        )
        wanted = "paths" if wanted == "values" and text.startswith("tf.strings.join") else wanted
        return self.define(re.sub(r"/\w+-(?=\w{12}\.)", "", text), wanted, lambda: text, tensor)

    def composite(self, value: Any, wanted: str, is_data: bool = False) -> str:
        """Of a dense, ragged or sparse tensor."""
        if isinstance(value, tf.RaggedTensor):
            parts = [self.composite(part, wanted, is_data) for part in (value.values, value.row_splits)]
            return f"tf.RaggedTensor.from_row_splits({', '.join(parts)})"
        if isinstance(value, tf.SparseTensor):
            parts = [self.tensor(part, wanted, is_data) for part in (value.indices, value.values)]
            return f"tf.SparseTensor({', '.join(parts)}, {self.tensor(value.dense_shape)})"
        if not isinstance(value, tf.Tensor):
            raise Unprintable(f"a {type(value).__name__} in an element")
        return self.tensor(value, wanted, is_data)

    def nested(self, structure: Any, leaf: Callable[[Any, str], str], name: str = "values") -> str:
        """Tuples and dicts, with `leaf(value, its key)` for each leaf in TensorFlow's order."""
        if isinstance(structure, Mapping):
            parts = {key: self.nested(structure[key], leaf, str(key)) for key in sorted(structure)}
            return "{" + ", ".join(f"{self.value(key)}: {parts[key]}" for key in structure) + "}"
        if not isinstance(structure, tuple):
            return (
                "None" if structure is None or type(structure).__name__ == "NoneTensorSpec" else leaf(structure, name)
            )
        items = [self.nested(item, leaf, name) for item in structure]
        return (
            self.record_type(type(structure)) + f"({', '.join(items)})"
            if hasattr(structure, "_fields")
            else sequence_text(items, True)
        )

    def record_type(self, kind: Any) -> str:
        made = f"collections.namedtuple({quoted(kind.__name__)}, {self.value(list(kind._fields))})"
        return library_path(kind) or self.define(kind, kind.__name__, lambda: made, kind)

    def table_contents(self, handle: Any, key_type: Any, value_type: Any) -> str:
        keys, values = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=key_type, Tvalues=value_type)
        if values.shape.rank != 1:
            raise Unprintable("a table of vectors")
        order = np.argsort(keys.numpy(), kind="stable")
        columns = [self.tensor(tf.gather(part, order), name, True) for part, name in ((keys, "keys"), (values, "ids"))]
        return f"tf.lookup.KeyValueTensorInitializer({', '.join(columns)})"

    def table(self, handle: Any, key_type: Any, default: Any, wanted: str = "table") -> str:
        def expression() -> str:
            contents = self.table_contents(handle, key_type, default.dtype)
            return f"tf.lookup.StaticHashTable({contents}, {self.tensor(default)})"

        return self.define((id(handle), self.tensor(default)), wanted, expression, handle)

    def value(self, value: Any, wanted: str = "values") -> str:
        """Of plain data, with the same Python type."""
        if value is None or type(value) in (bool, int, float, str):
            return plain_text(value)
        if type(value) is bytes:
            return quoted(value)
        if isinstance(value, (np.ndarray, np.generic)):
            return self.array(value, wanted)
        if type(value) in (list, tuple) or type(value).__name__ in ("ListWrapper", "_TupleWrapper"):
            return self.sequence(value, wanted)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return f"{self.record_type(type(value))}({', '.join(self.value(item, wanted) for item in value)})"
        if isinstance(value, dict):
            items = [f"{self.value(key)}: {self.value(item, str(key))}" for key, item in value.items()]
            return "{" + ", ".join(items) + "}" if len(items) < 4 else "{\n    " + ",\n    ".join(items) + ",\n}"
        if isinstance(value, pathlib.PurePath):
            return f"pathlib.Path({quoted(str(value))})"
        if isinstance(value, tf.DType):
            return dtype_text(value)
        if isinstance(value, tf.TensorShape):
            return f"tf.TensorShape({shape_text(value)})"
        if type(value) is tf.TensorSpec:
            return f"tf.TensorSpec({shape_text(value.shape)}, {dtype_text(value.dtype)})"
        if isinstance(value, (tf.Tensor, tf.RaggedTensor, tf.SparseTensor)):
            return self.composite(value, wanted)
        if path := library_path(value):
            return path
        raise Unprintable(f"a value of type {type(value).__name__}")

    def sequence(self, items: Any, wanted: str) -> str:
        kinds = set(map(type, items))
        if len(items) > 4 * MOST_INLINE_ITEMS and len(kinds) == 1 and kinds < {int, float, str}:
            array = np.array(items)
            if array.dtype != object and array.tolist() == list(items):
                loaded = self.loading(array, wanted) + ".tolist()"
                return self.define(
                    loaded, wanted, lambda: f"tuple({loaded})" if isinstance(items, tuple) else loaded, items
                )
        if len(items) > 256 * MOST_INLINE_ITEMS:
            raise Unprintable(f"a list of {len(items)} mixed values")
        return sequence_text([self.value(item, wanted) for item in items], isinstance(items, tuple))

    def array(self, array: Any, wanted: str) -> str:
        if array.dtype.kind not in "biufSU":
            raise Unprintable(f"an array of type {array.dtype}")
        if not is_small(array) or array.size == 0:
            loaded = self.loading(array, wanted)
            return self.define(loaded, wanted, lambda: loaded, array)
        if array.dtype.kind in "SU":
            return f"np.array({self.value(array.tolist())})"
        text = plain_text(np.asarray(array))
        return (
            f'np.array({text}, dtype="{array.dtype}")' if isinstance(array, np.ndarray) else f"np.{array.dtype}({text})"
        )

    def text(self, sources: list[str]) -> str:
        """The imports and statements that the sources need. Files that none of them reads are dropped."""
        words = set(re.findall(r"\w+", " ".join(sources)))
        needed: list[str] = []
        for name, statement in reversed(self.statements.items()):
            if name in words:
                needed.insert(0, statement)
                words.update(re.findall(r"\w+", statement))
        self.notes = {name: note for name, note in self.notes.items() if name in words}
        everything = " ".join(sources + needed)
        self.files = {name: write for name, write in self.files.items() if name in everything}
        imports = [
            line for name, line in MODULE_IMPORTS.items() if name == "tf" or re.search(rf"\b{name}\.", everything)
        ]
        return "\n".join(imports + [""] * bool(needed) + needed) + "\n"


# capture/statements.py: The statements of a function that is being printed, and how they become short, readable Python.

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


# capture/op_templates.py: The ordinary call that means the same as each of TensorFlow's ops, where one line says it.

def each(template: str, names: str) -> dict[str, str]:
    """`names` has Op=function pairs, and the template has @ for the function."""
    return {pair.split("=", 1)[0]: template.replace("@", pair.split("=", 1)[1]) for pair in names.split()}


TEMPLATES = {
    **each("{x:o} @ {y:o}", "Add=+ AddV2=+ Sub=- Mul=* RealDiv=/ FloorDiv=// FloorMod=% Less=< Greater=>"),
    **each("{x:o} @ {y:o}", "LessEqual=<= GreaterEqual=>="),
    **each(
        "tf.@({x}, {y})",
        """Equal=equal NotEqual=not_equal Maximum=maximum Minimum=minimum Pow=pow DivNoNan=math.divide_no_nan
        SquaredDifference=math.squared_difference LogicalAnd=logical_and LogicalOr=logical_or
        BitwiseAnd=bitwise.bitwise_and BitwiseOr=bitwise.bitwise_or BitwiseXor=bitwise.bitwise_xor
        LeftShift=bitwise.left_shift RightShift=bitwise.right_shift""",
    ),
    **each(
        "tf.@({x})",
        """Abs=abs ComplexAbs=abs Neg=negative Sign=sign Square=square Sqrt=sqrt Rsqrt=math.rsqrt Exp=exp
        Expm1=math.expm1 Log=math.log Log1p=math.log1p Reciprocal=math.reciprocal Inv=math.reciprocal Sin=sin Cos=cos
        Tan=tan Asin=asin Acos=acos Atan=atan Tanh=tanh Erf=math.erf Sigmoid=sigmoid Floor=floor Ceil=math.ceil
        Rint=math.rint Round=round IsNan=math.is_nan IsInf=math.is_inf IsFinite=math.is_finite LogicalNot=logical_not
        Invert=bitwise.invert ZerosLike=zeros_like OnesLike=ones_like""",
    ),
    **each(
        "tf.@({input})",
        """Real=math.real Imag=math.imag Conj=math.conj Angle=math.angle FFT=signal.fft IFFT=signal.ifft
        FFT2D=signal.fft2d IFFT2D=signal.ifft2d Rank=rank Where=where StringStrip=strings.strip
        DecodeBase64=io.decode_base64""",
    ),
    **each("tf.signal.@({input}, {fft_length:c})", "RFFT=rfft IRFFT=irfft RFFT2D=rfft2d IRFFT2D=irfft2d"),
    **each(
        "tf.reduce_@({input}, {reduction_indices:c}, keepdims={keep_dims})",
        "Sum=sum Mean=mean Prod=prod Min=min Max=max All=all Any=any",
    ),
    **each("tf.@({input}, {dimension:c}, {dtype0})", "ArgMax=argmax ArgMin=argmin"),
    **each("tf.@({x}, {axis:c}, {exclusive}, {reverse})", "Cumsum=cumsum Cumprod=math.cumprod"),
    **each(
        "tf.math.unsorted_segment_@({data}, {segment_ids}, {num_segments})",
        "UnsortedSegmentSum=sum UnsortedSegmentMax=max UnsortedSegmentMin=min UnsortedSegmentProd=prod",
    ),
    **each("tf.nn.@({features})", "Relu=relu Softplus=softplus"),
    **each("tf.@({input}, {dtype0})", "Shape=shape Size=size Bitcast=bitcast"),
    **each("tf.@({x}, {dtype0})", "Unique=unique UniqueWithCounts=unique_with_counts"),
    **each("tf.searchsorted({sorted_inputs}, {values}, @, {dtype0})", 'LowerBound="left" UpperBound="right"'),
    **each("tf.matmul({x}, {y}, {adj_x}, {adj_y})@", "BatchMatMul= BatchMatMulV2= BatchMatMulV3="),
    **each("tf.tensor_scatter_nd_@({tensor}, {indices}, {updates})", "TensorScatterUpdate=update TensorScatterAdd=add"),
    **each("tf.image.@({images})", "RGBToHSV=rgb_to_hsv HSVToRGB=hsv_to_rgb"),
    **each("tf.strings.@({input}, {encoding})", "StringLower=lower StringUpper=upper"),
    **each("tf.strings.regex_full_match({input}, {pattern@})", "StaticRegexFullMatch= RegexFullMatch=:c"),
    "AddN": "tf.add_n({inputs})",
    "Atan2": "tf.atan2({y}, {x})",
    "BiasAdd": "{value:o} + {bias:o}",
    "Cast": "tf.cast({x}, {dtype0})",
    "CheckNumerics": "tf.debugging.check_numerics({tensor}, {message})",
    "ClipByValue": "tf.clip_by_value({t}, {clip_value_min}, {clip_value_max})",
    "Complex": "tf.complex({real}, {imag})",
    "MatMul": "tf.matmul({a}, {b}, {transpose_a}, {transpose_b})",
    "Relu6": "tf.clip_by_value({features}, 0, 6)",
    "Softmax": "tf.nn.softmax({logits})",
    "TopKV2": "tf.math.top_k({input}, {k}, {sorted})",
    "SegmentSum": "tf.math.unsorted_segment_sum({data}, {segment_ids}, "
    "tf.maximum(tf.reduce_max({segment_ids}), -1) + 1)",
    # Shapes
    "BroadcastArgs": "tf.shape(tf.logical_or(tf.zeros({s0}, tf.bool), tf.zeros({s1}, tf.bool)), {dtype0})",
    "BroadcastTo": "tf.broadcast_to({input}, {shape})",
    "ConcatV2": "tf.concat({values}, {axis:c})",
    "EnsureShape": "tf.ensure_shape({input}, {shape})",
    "ExpandDims": "tf.expand_dims({input}, {dim:c})",
    "Fill": "tf.fill({dims}, {value})",
    "Gather": "tf.gather({params}, {indices})",
    "GatherNd": "tf.gather_nd({params}, {indices})",
    "GatherV2": "tf.gather({params}, {indices}, axis={axis:c}, batch_dims={batch_dims})",
    "InvertPermutation": "tf.cast(tf.argsort({x}), {dtype0})",
    "MirrorPad": "tf.pad({input}, {paddings}, {mode})",
    "OneHot": "tf.one_hot({indices}, {depth}, {on_value:t}, {off_value:t}, {axis})",
    "Pack": "tf.stack({values}, {axis})",
    "Pad": "tf.pad({input}, {paddings})",
    "PadV2": "tf.pad({input}, {paddings}, constant_values={constant_values:t})",
    "Range": "tf.range({start}, {limit}, {delta})",
    "Reshape": "tf.reshape({tensor}, {shape})",
    "ReverseV2": "tf.reverse({tensor}, {axis:c})",
    "Roll": "tf.roll({input}, {shift}, {axis:c})",
    "ScatterNd": "tf.scatter_nd({indices}, {updates}, {shape})",
    "SelectV2": "tf.where({condition}, {t}, {e})",
    "Slice": "tf.slice({input}, {begin}, {size})",
    "Split": "tf.split({value}, {num_split}, {split_dim:c})",
    "SplitV": "tf.split({value}, {size_splits:t}, {split_dim:c}, {num_split})",
    "Squeeze": "tf.squeeze({input}, {squeeze_dims:n})",
    "Tile": "tf.tile({input}, {multiples})",
    "Transpose": "tf.transpose({x}, {perm:c})",
    "Unpack": "tf.unstack({value}, {num}, {axis})",
    # Strings and files
    "AsString": "tf.as_string({input}, {precision}, {scientific}, {shortest}, {width}, {fill})",
    "DecodeRaw": "tf.io.decode_raw({bytes}, {dtype0}, {little_endian})",
    "DecodePaddedRaw": "tf.io.decode_raw({input_bytes}, {dtype0}, {little_endian}, {fixed_length:c})",
    "DecodeCSV": "tf.io.decode_csv({records}, {record_defaults:t}, {field_delim}, {use_quote_delim}, "
    "na_value={na_value}, select_cols={select_cols:n})",
    "DecodeWav": "tf.audio.decode_wav({contents}, {desired_channels}, {desired_samples})",
    "EncodeBase64": "tf.io.encode_base64({input}, {pad})",
    "ParseTensor": "tf.io.parse_tensor({serialized}, {dtype0})",
    "ReadFile": "tf.io.read_file({filename})",
    "ReduceJoin": "tf.strings.reduce_join({inputs}, {reduction_indices:c}, {keep_dims}, {separator})",
    "RegexReplace": "tf.strings.regex_replace({input}, {pattern:c}, {rewrite:c}, {replace_global})",
    "SerializeTensor": "tf.io.serialize_tensor({tensor})",
    "StaticRegexReplace": "tf.strings.regex_replace({input}, {pattern}, {rewrite}, {replace_global})",
    "StringJoin": "tf.strings.join({inputs}, {separator})",
    "StringLength": "tf.strings.length({input}, {unit})",
    "StringToHashBucket": "tf.strings.to_hash_bucket({string_tensor}, {num_buckets})",
    "StringToHashBucketFast": "tf.strings.to_hash_bucket_fast({input}, {num_buckets})",
    "StringToHashBucketStrong": "tf.strings.to_hash_bucket_strong({input}, {num_buckets}, {key})",
    "StringToNumber": "tf.strings.to_number({string_tensor}, {dtype0})",
    "Substr": "tf.strings.substr({input}, {pos}, {len}, {unit})",
    "UnsortedSegmentJoin": "tf.strings.unsorted_segment_join({inputs}, {segment_ids}, {num_segments}, {separator})",
    # Images
    "AdjustContrastv2": "tf.image.adjust_contrast({images}, {contrast_factor})",
    "AdjustHue": "tf.image.adjust_hue({images}, {delta})",
    "AdjustSaturation": "tf.image.adjust_saturation({images}, {scale})",
    "CropAndResize": "tf.image.crop_and_resize({image}, {boxes}, {box_ind}, {crop_size}, "
    "{method}, {extrapolation_value})",
    "DecodeAndCropJpeg": "tf.io.decode_and_crop_jpeg({contents}, {crop_window}, {channels}, {ratio}, "
    "{fancy_upscaling}, {try_recover_truncated}, {acceptable_fraction}, {dct_method})",
    "DecodeBmp": "tf.io.decode_bmp({contents}, {channels})",
    "DecodeGif": "tf.io.decode_gif({contents})",
    "DecodeImage": "tf.io.decode_image({contents}, {channels}, {dtype0}, expand_animations={expand_animations})",
    "DecodePng": "tf.io.decode_png({contents}, {channels}, {dtype0})",
    "ExtractImagePatches": "tf.image.extract_patches({images}, {ksizes}, {strides}, {rates}, {padding})",
    "ExtractJpegShape": "tf.io.extract_jpeg_shape({contents}, {dtype0})",
    "ImageProjectiveTransformV3": "tf.raw_ops.ImageProjectiveTransformV3(images={images}, transforms={transforms}, "
    "output_shape={output_shape}, fill_value={fill_value}, interpolation={interpolation}, fill_mode={fill_mode})",
    "ResizeArea": 'tf.image.resize({images}, {size}, "area")',
    # Draws. `key` stands for the seed that it was made from.
    "Multinomial": "tf.random.categorical({logits}, {num_samples}, {dtype0}{seeded})",
    "RandomGamma": "tf.random.gamma({shape}, {alpha:t}, dtype={dtype0}{seeded})",
    "RandomShuffle": "tf.random.shuffle({value}{seeded})",
    "RandomUniformInt": "tf.random.uniform({shape}, {minval}, {maxval}, {dtype0}{seeded})",
    **each(
        "tf.random.@({shape}, dtype={dtype0}{seeded})",
        "RandomUniform=uniform RandomStandardNormal=normal TruncatedNormal=truncated_normal",
    ),
    **each(
        "tf.random.stateless_@({shape}, {seed}, dtype={dtype0})",
        "StatelessRandomUniform=uniform StatelessRandomNormal=normal StatelessTruncatedNormal=truncated_normal",
    ),
    **each(
        "tf.random.stateless_@({shape}, {key:k}, dtype={dtype0})",
        "StatelessRandomUniformV2=uniform StatelessRandomNormalV2=normal StatelessTruncatedNormalV2=truncated_normal",
    ),
    "StatelessMultinomial": "tf.random.stateless_categorical({logits}, {num_samples}, {seed}, {dtype0})",
    "StatelessRandomGammaV2": "tf.random.stateless_gamma({shape}, {seed}, {alpha:t}, dtype={dtype0})",
    "StatelessRandomGammaV3": "tf.random.stateless_gamma({shape}, {key:k}, {alpha:t}, dtype={dtype0})",
    "StatelessRandomUniformFullIntV2": "tf.random.stateless_uniform({shape}, {key:k}, None, None, {dtype0})",
    "StatelessRandomUniformInt": "tf.random.stateless_uniform({shape}, {seed}, {minval}, {maxval}, {dtype0})",
    "StatelessRandomUniformIntV2": "tf.random.stateless_uniform({shape}, {key:k}, {minval}, {maxval}, {dtype0})",
    **each(
        "tf.image.@{min_object_covered:c}, {aspect_ratio_range}, {area_range}, {max_attempts}, "
        "{use_image_if_no_bounding_boxes})",
        "SampleDistortedBoundingBoxV2=sample_distorted_bounding_box({image_size},{bounding_boxes},{seed2}, "
        "StatelessSampleDistortedBoundingBox=stateless_sample_distorted_bounding_box({image_size},{bounding_boxes},{seed},",
    ),
    # Lists. They all grow, since TensorFlow resizes one just before it writes past its end.
    "TensorListGetItem": "{input_handle}.read({index})",
    "TensorListLength": "{input_handle}.size()",
    "TensorListPushBack": "{input_handle}.write({input_handle}.size(), {tensor:t})",
    "TensorListSetItem": "{input_handle}.write({index}, {item:t})",
    "TensorListStack": "{input_handle}.stack()",
}
# Their input passes through.
PASSING = {
    "Identity",
    "Snapshot",
    "StopGradient",
    "PreventGradient",
    "DeepCopy",
    "TensorListResize",
    "OptionsDataset",
    "Print",
}
# They compute nothing that a stage gives.
IGNORED = {"NoOp", "PrintV2", "DummyMemoryCache", "DummySeedGenerator", "StatelessRandomGetAlg"}
# The static shape of their result may have been set by hand, which leaves no op.
SHAPELESS = (
    "DecodeImage",
    "DecodeJpeg",
    "DecodePng",
    "DecodeRaw",
    "ParseTensor",
    "PyFunc",
    "EagerPyFunc",
    "TensorList",
)
# A template has no place for these attributes, so each must have its usual value.
USUAL_ATTRIBUTES = {
    "data_format": b"NHWC",
    "adjoint": False,
    "Truncate": False,
    "align_corners": False,
    "errors": b"replace",
    "replacement_char": 65533,
    "replace_control_characters": False,
    "input_encoding": b"UTF-8",
    "output_encoding": b"UTF-8",
}


# capture/op_view.py: A tensor and an op while their function is printed.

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


# capture/op_rules.py: The ops on plain tensors that take more than a template.

def item_text(vector: Printed, index: int) -> str:
    if (known := vector.known()) is not None:
        return plain_text(known[index])
    if vector.maker and vector.maker.op.type == "Pack":
        return vector.maker.flat_inputs[index].spelt("c")
    return f"{vector.text}[{index}]"


@rule("StridedSlice")
def print_indexing(view: OpView) -> str:
    def has(mask: str, index: int) -> bool:
        return bool(view.attribute(f"{mask}_mask") >> index & 1)

    items = []
    for index in range(view.op.inputs[1].shape[0]):
        start, stop, step = (item_text(view.inputs[name], index) for name in ("begin", "end", "strides"))
        bounds = f"{'' if has('begin', index) else start}:{'' if has('end', index) else stop}"
        special = {"ellipsis": "...", "new_axis": "tf.newaxis", "shrink_axis": start}
        usual = bounds if step == "1" else f"{bounds}:{step}"
        items.append(next((text for mask, text in special.items() if has(mask, index)), usual))
    return f"{view.inputs['input'].text}[{', '.join(items) or '...'}]"


@rule("Select")
def print_row_choice(view: OpView) -> str:
    """A vector of conditions chooses whole rows."""
    ranks = [view.op.inputs[index].shape.rank for index in (0, 1)]
    if ranks[0] is None or (ranks[0] == 1 and ranks[1] is None):
        raise Unprintable("the op Select on tensors of unknown rank")
    rows = "[:" + ", tf.newaxis" * (ranks[1] - 1) + "]" if ranks[0] == 1 and ranks[1] > 1 else ""
    return view.fill("tf.where({condition:t}" + rows + ", {t}, {e})")


@rule("ShapeN")
def print_shapes(view: OpView) -> list[str]:
    return [f"tf.shape({value.text}, {view.fill('{dtype0}')})" for value in view.flat_inputs]


@rule("Assert")
def print_assertion(view: OpView) -> str:
    known = [value.known() for value in view.inputs["data"]]
    words = [plain_text(text) for text in known if text is not None and text.dtype == object and text.ndim == 0]
    message = words[:1] or [quoted(view.op.name.split("/")[-2:][0])]
    return f"tf.Assert({view.fill('{condition}')}, {sequence_text(message)})"


@rule("MatrixSolve MatrixInverse Conv2D DepthwiseConv2dNative")
def print_plain_only(view: OpView) -> str:
    if view.op.type.startswith("Matrix"):
        return view.fill("tf.linalg.solve({matrix}, {rhs})" if "rhs" in view.inputs else "tf.linalg.inv({input})")
    if set(view.attribute("dilations")) != {1}:
        raise Unprintable("a dilated convolution")
    name = "conv2d" if view.op.type == "Conv2D" else "depthwise_conv2d"
    return view.fill("tf.nn." + name + "({input}, {filter:t}, {strides}, {padding})")


@rule("ResizeBilinear ResizeNearestNeighbor ResizeBicubic")
def print_resizing(view: OpView) -> str:
    method = quoted(view.op.type.removeprefix("Resize").removesuffix("Neighbor").lower())
    version = "tf" if view.attribute("half_pixel_centers") else "tf.compat.v1"
    if view.attribute("half_pixel_centers") and view.attribute("align_corners"):
        raise Unprintable("a resize with both half_pixel_centers and align_corners")
    corners = ", align_corners=True" if view.attribute("align_corners") else ""
    return view.fill(version + ".image.resize({images}, {size}, " + method + corners + ")")


@rule("ScaleAndTranslate")
def print_kernel_resizing(view: OpView) -> str:
    if not any(frame.name == "resize_with_scale_and_translate" for frame in view.op.traceback):
        raise Unprintable("the op ScaleAndTranslate outside tf.image.resize")
    kernel = view.attribute("kernel_type").decode()
    method = {"triangle": "bilinear", "keyscubic": "bicubic"}.get(kernel, kernel)
    return view.fill("tf.image.resize({images}, {size}, " + quoted(method) + ", antialias={antialias})")


@rule("DecodeJpeg")
def print_jpeg_decoding(view: OpView) -> str:
    encoder = view.inputs["contents"].maker
    if encoder and encoder.op.type == "EncodeJpegVariableQuality":
        method = ", dct_method={dct_method}" if view.attribute("dct_method") else ""
        start: str = encoder.fill("tf.image.adjust_jpeg_quality({images}, {quality}")
        return start + view.fill(method + ")")
    unusual = {
        "ratio": 1,
        "fancy_upscaling": True,
        "try_recover_truncated": False,
        "acceptable_fraction": 1,
        "dct_method": b"",
    }
    settings = "".join(f", {name}={{{name}}}" for name, usual in unusual.items() if view.attribute(name) != usual)
    return view.fill("tf.io.decode_jpeg({contents}, {channels}" + settings + ")")


@rule("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")
def print_key(view: OpView) -> list[Printed]:
    def refuse() -> str:
        raise Unprintable("the key of a random op, used as a number")

    return [Printed(refuse, seed=view.fill("{seed:t}"))] * len(view.op.outputs)


@rule("StatelessShuffle")
def print_stateless_shuffle(view: OpView) -> str:
    if not view.inputs["key"].is_stepped:
        raise Unprintable("the op StatelessShuffle")
    return view.fill("tf.gather({value}, tf.argsort(tf.random.stateless_uniform(tf.shape({value})[:1], {key:k})))")


@rule("LookupTableFindV2")
def print_lookup(view: OpView) -> str:
    handle, default = view.inputs["table_handle"].constant, view.inputs["default_value"].constant
    if handle is None or default is None:
        raise Unprintable("a table that is made inside a function")
    return f"{view.definitions.table(handle, view.attribute('Tin'), default)}.lookup({view.fill('{keys:t}')})"


@rule("LookupTableSizeV2")
def print_table_size(view: OpView) -> str:
    if view.inputs["table_handle"].constant is None:
        raise Unprintable("a table that is made inside a function")
    return view.definitions.tensor(tf.raw_ops.LookupTableSizeV2(table_handle=view.inputs["table_handle"].constant))


@rule("TensorListReserve EmptyTensorList TensorListFromTensor")
def print_new_list(view: OpView) -> str:
    shape = view.inputs["element_shape"].known()
    dims = "None" if shape is None or shape.ndim == 0 else str([None if dim < 0 else dim for dim in shape.tolist()])
    size = "{num_elements}" if "num_elements" in view.inputs else "0"
    made = "tf.TensorArray({element_dtype}, " + size + ", True, False, infer_shape=False, element_shape=" + dims + ")"
    return view.fill(made + (".unstack({tensor:t})" if "tensor" in view.inputs else ""))


@rule("TensorListConcatV2")
def print_list_joining(view: OpView) -> list[str]:
    return [view.fill("{input_handle}.concat()"), "None"]


@rule("Bucketize")
def print_buckets(view: OpView) -> str:
    dtype = tf.float64 if view.op.inputs[0].dtype == tf.float64 else tf.float32
    bounds = view.definitions.tensor(
        tf.cast(tf.constant(view.attribute("boundaries"), tf.float32), dtype), "boundaries"
    )
    values = view.variable("tf.reshape(tf.cast({input}, " + dtype_text(dtype) + "), [-1])", "values")
    return f'tf.reshape(tf.searchsorted({bounds}, {values}, "right"), tf.shape({view.inputs["input"].text}))'


# capture/composite_rules.py: Ragged and sparse values are whole tensors between functions, and their components inside one.

def sparse_parts(value: str) -> list[str]:
    return [f"{value}.indices", f"{value}.values", f"{value}.dense_shape"]


def ragged_text(splits: list[Printed], values: Printed) -> str:
    text = values.text
    for level in reversed(splits):
        text = f"tf.RaggedTensor.from_row_splits({text}, {level.text})"
    return text


@rule("RaggedTensorFromVariant")
def print_ragged_parts(view: OpView) -> list[str]:
    value, levels = view.flat_inputs[0].text, len(view.op.outputs) - 1
    splits = [view.splits(f"{value}{'.values' * level}.row_splits", level) for level in range(levels)]
    return [*splits, f"{value}.flat_values" if levels else value]


@rule("RaggedTensorToVariant")
def print_ragged(view: OpView) -> str:
    return ragged_text(view.inputs["rt_nested_splits"], view.inputs["rt_dense_values"])


@rule("DeserializeSparse DeserializeManySparse")
def print_sparse_parts(view: OpView) -> list[str]:
    return sparse_parts(view.flat_inputs[0].text)


@rule("SerializeSparse SerializeManySparse")
def print_sparse(view: OpView) -> str:
    if view.op.outputs[0].dtype != tf.variant:
        raise Unprintable("a sparse tensor that is serialized to strings")
    return view.fill("tf.SparseTensor({sparse_indices:t}, {sparse_values:t}, {sparse_shape:t})")


@rule("RaggedTensorToSparse")
def print_ragged_to_sparse(view: OpView) -> list[str]:
    return sparse_parts(view.emit(print_ragged(view) + ".to_sparse()", "sparse", 1)[0])


@rule("RaggedTensorToTensor")
def print_padding(view: OpView) -> str:
    text, counts, levels = view.inputs["values"].text, "None", []
    for kind, part in zip(view.attribute("row_partition_types"), view.inputs["row_partition_tensors"]):
        if kind == b"ROW_SPLITS":
            levels.append(f"from_row_splits(@, {part.text})")
        elif kind == b"VALUE_ROWIDS":
            levels.append(f"from_value_rowids(@, {part.text}, {counts})")
        counts = {b"ROW_SPLITS": f"{part.text}[-1]", b"VALUE_ROWIDS": f"tf.size({part.text}, tf.int64)"}.get(
            kind, part.text
        )
    for level in reversed(levels):
        text = view.emit("tf.RaggedTensor." + level.replace("@", text, 1), "rows", 1)[0]
    known = view.inputs["shape"].known()
    dims = view.inputs["shape"].text if known is None else "None"
    if known is not None and known.ndim:
        dims = str([None if dim < 0 else dim for dim in known.tolist()])
    return f"{text}.to_tensor({view.fill('{default_value:t}')}, shape={dims})"


def runs_of(view: OpView, starts: str, lengths: str, steps: str, dtype: Any) -> tuple[str, str]:
    """The splits and the values of a row of numbers for each start."""
    splits = view.emit(f"tf.pad(tf.cumsum({lengths}), [[1, 0]])", "splits", 1)[0]
    places = view.emit(f"tf.range({splits}[-1]) - tf.repeat({splits}[:-1], {lengths})", "places", 1)[0]
    scale = "" if steps == "1" else f" * tf.repeat({steps}, {lengths})"
    return splits, view.emit(
        f"tf.repeat({starts}, {lengths}) + tf.cast({places}, {dtype_text(dtype)}){scale}", "values", 1
    )[0]


@rule("RaggedRange")
def print_ragged_range(view: OpView) -> list[str]:
    zeros = view.variable("tf.reshape(tf.zeros_like({starts:t} + {limits:t} + {deltas:t}), [-1])", "zeros")
    starts, limits, steps = (view.variable(f"{zeros} + {{{name}:t}}", name) for name in ("starts", "limits", "deltas"))
    lengths = view.emit(
        f"tf.cast(tf.maximum(tf.math.ceil(({limits} - {starts}) / {steps}), 0), tf.int64)", "lengths", 1
    )[0]
    splits, values = runs_of(view, starts, lengths, steps, view.op.outputs[1].dtype)
    return [view.splits(splits, 0), values]


@rule("RaggedGather")
def print_ragged_gather(view: OpView) -> list[str]:
    if view.op.inputs[-1].shape.rank != 1:
        raise Unprintable("the op RaggedGather with indices that are no vector")
    rows, outputs = view.inputs["indices"].text, []
    for level in view.inputs["params_nested_splits"]:
        starts = view.emit(f"tf.cast(tf.gather({level.text}, {rows}), tf.int64)", "starts", 1)[0]
        lengths = view.emit(f"tf.cast(tf.gather({level.text}, {rows} + 1), tf.int64) - {starts}", "lengths", 1)[0]
        splits, rows = runs_of(view, starts, lengths, "1", tf.int64)
        outputs.append(view.splits(splits, 0))
    return [*outputs, f"tf.gather({view.inputs['params_dense_values'].text}, {rows})"]


@rule("SparseToDense")
def print_sparse_to_dense(view: OpView) -> str:
    indices = "{sparse_indices:t}" if view.op.inputs[0].shape.rank == 2 else "tf.reshape({sparse_indices:t}, [-1, 1])"
    values = "{sparse_values:t}"
    if view.op.inputs[2].shape.rank == 0:
        values = "tf.fill(tf.shape(" + indices + ")[:1], {sparse_values:t})"
    return view.fill(
        "tf.tensor_scatter_nd_update(tf.fill({output_shape}, {default_value:t}), " + f"{indices}, {values})"
    )


@rule("SparseReorder")
def print_sparse_order(view: OpView) -> list[str]:
    ordered = view.variable(
        "tf.sparse.reorder(tf.SparseTensor({input_indices:t}, {input_values:t}, {input_shape:t}))", "sparse"
    )
    return sparse_parts(ordered)[:2]


@rule("SparseReshape")
def print_sparse_reshaping(view: OpView) -> list[str]:
    missing = "tf.reduce_prod({input_shape:t}) // tf.abs(tf.reduce_prod({new_shape:t}))"
    shape = view.variable("tf.where({new_shape:t} < 0, " + missing + ", {new_shape:t})", "shape")
    steps = "tf.math.cumprod({input_shape:t}, exclusive=True, reverse=True)"
    places = view.variable("tf.reduce_sum({input_indices:t} * " + steps + ", 1, keepdims=True)", "places")
    return [f"{places} // tf.math.cumprod({shape}, exclusive=True, reverse=True) % {shape}", shape]


@rule("SparseCross")
def print_cross(view: OpView) -> list[str]:
    if view.inputs["indices"] or not view.attribute("hashed_output"):
        raise Unprintable("the op SparseCross on sparse inputs, or without hashing")
    return sparse_parts(view.variable("tf.sparse.cross_hashed({dense_inputs:t}, {num_buckets}, {hash_key})", "crossed"))


@rule("Bincount DenseBincount RaggedBincount SparseBincount RaggedCountSparseOutput DenseCountSparseOutput")
def print_counts(view: OpView) -> Any:
    kind, weights = view.op.type, view.inputs["weights"]
    is_by_row = kind.startswith("Ragged") or view.op.inputs[0].shape.rank == 2
    rows = "@"
    if kind.startswith("Ragged"):
        rows = "tf.RaggedTensor.from_row_splits(@, {splits:t})"
    elif kind.startswith("Sparse"):
        is_by_row = view.op.inputs[0].shape[1] == 2
        rows = "tf.RaggedTensor.from_value_rowids(@, {indices:t}[:, 0], {dense_shape:t}[0])" if is_by_row else "@"
    name = next(name for name in ("arr", "input", "values") if name in view.inputs)
    counted = rows.replace("@", "{" + name + ":t}")
    if weights.constant is None or weights.constant.shape.num_elements():
        counted += ", " + rows.replace("@", "{weights:t}")
    flags = (", axis=-1" if is_by_row and kind != "Bincount" else "") + (
        ", binary_output={binary_output}" if kind != "Bincount" else ""
    )
    if "size" in view.inputs:
        return view.fill(
            "tf.math.bincount(" + counted + ", minlength={size}, maxlength={size}, dtype={dtype0}" + flags + ")"
        )
    bounds = "".join(f", {bound}={{{bound}}}" for bound in ("minlength", "maxlength") if view.attribute(bound) >= 0)
    dense = view.variable("tf.math.bincount(" + counted + bounds + ", dtype={output_type}" + flags + ")", "counts")
    return sparse_parts(view.emit(f"tf.sparse.from_dense({dense})", "counts", 1)[0])


@rule("StringSplitV2 StringSplit")
def print_splitting(view: OpView) -> list[str]:
    if view.op.type == "StringSplit":
        return sparse_parts(view.variable("tf.compat.v1.string_split({input:t}, {delimiter:c}, {skip_empty})", "words"))
    separator = "{sep:c}" if view.constant("sep") else "None"
    return sparse_parts(
        view.variable("tf.strings.split({input:t}, " + separator + ", {maxsplit}).to_sparse()", "words")
    )


@rule("StringNGrams")
def print_ngrams(view: OpView) -> list[str]:
    width = view.attribute("pad_width")
    padding = (", ({left_pad}, {right_pad})" if width else "") + (", {pad_width}" if width > 0 else "")
    words = view.variable("tf.RaggedTensor.from_row_splits({data:t}, {data_splits:t})", "words")
    call = "tf.strings.ngrams(" + words + ", {ngram_widths}, {separator}" + padding
    grams = view.variable(call + ", preserve_short_sequences={preserve_short_sequences})", "ngrams")
    return [f"{grams}.values", view.splits(f"{grams}.row_splits", 1)]


@rule("UnicodeDecode")
def print_code_points(view: OpView) -> list[str]:
    codes = view.variable('tf.strings.unicode_decode(tf.reshape({input:t}, [-1]), "UTF-8")', "codes")
    return [view.splits(f"{codes}.row_splits", 0), f"{codes}.values"]


@rule("UnicodeEncode")
def print_characters(view: OpView) -> str:
    return view.fill(
        'tf.strings.unicode_encode(tf.RaggedTensor.from_row_splits({input_values:t}, {input_splits:t}), "UTF-8")'
    )


# capture/parsing_rules.py: The ops that parse Examples.

def dense_feature(dtype: Any, shape: Any, default: Printed) -> str:
    dims = tf.TensorShape(shape).as_list()
    has_default = default.constant is None or default.constant.shape.num_elements()
    fallback = f", default_value={default.text}" if has_default else ""
    if dims[:1] == [None]:
        return f"tf.io.FixedLenSequenceFeature({dims[1:]}, {dtype_text(dtype)}, allow_missing=True{fallback})"
    return f"tf.io.FixedLenFeature({dims}, {dtype_text(dtype)}{fallback})"


def requested_features(view: OpView, prefix: str, attributes: str) -> tuple[str, list[list[str]]]:
    """A dict of features, and its sparse, dense and ragged keys. `attributes` name their types and the dense shapes."""
    sparse, dense, ragged = (
        [plain_text(key) for key in view.constant(f"{prefix}{kind}_keys")] for kind in ("sparse", "dense", "ragged")
    )
    sparse_types, dense_types, ragged_types, shapes = map(view.attribute, attributes.split())
    if set(sparse) & set(dense):
        raise Unprintable("a feature that is parsed in two ways")
    features = {key: f"tf.io.VarLenFeature({dtype_text(dtype)})" for key, dtype in zip(sparse, sparse_types)}
    for index, (key, dtype, shape) in enumerate(zip(dense, dense_types, shapes)):
        if prefix == "feature_list_":
            may_lack = view.constant("feature_list_dense_missing_assumed_empty")[index]
            features[key] = f"tf.io.FixedLenSequenceFeature({attribute_text(shape)}, {dtype_text(dtype)}, {may_lack})"
        else:
            features[key] = dense_feature(dtype, shape, view.inputs[f"{prefix}dense_defaults"][index])
    rows = [quoted(f"ragged {index}") for index in range(len(ragged))]
    for name, key, dtype in zip(rows, ragged, ragged_types):
        features[name] = f"tf.io.RaggedFeature({dtype_text(dtype)}, {key}, row_splits_dtype=tf.int64)"
    listed = "".join(f"    {key}: {feature},\n" for key, feature in features.items())
    return f"{{\n{listed}}}", [sparse, dense, rows]


def parsed_parts(parsed: str, keys: list[list[str]]) -> list[str]:
    """Of the sparse and the dense features."""
    sparse = [f"{parsed}[{key}].{part}" for part in ("indices", "values", "dense_shape") for key in keys[0]]
    return sparse + [f"{parsed}[{key}]" for key in keys[1]]


@rule("ParseExampleV2")
def print_parsing(view: OpView) -> list[str]:
    features, keys = requested_features(view, "", "sparse_types Tdense ragged_value_types dense_shapes")
    is_single = view.op.inputs[0].shape.rank == 0
    call = f"tf.io.parse_{'single_' if is_single else ''}example({view.inputs['serialized'].text}, {features})"
    parsed = view.emit(call, "features", 1)[0]
    rows = [f"{parsed}[{key}]" for key in keys[2]]
    splits = [f"tf.stack([0, tf.size({each}, tf.int64)])" if is_single else f"{each}.row_splits" for each in rows]
    values = [each if is_single else f"{each}.values" for each in rows]
    return parsed_parts(parsed, keys) + values + [view.splits(each, -1) for each in splits]


@rule("ParseSequenceExampleV2")
def print_sequence_parsing(view: OpView) -> list[str]:
    context, context_keys = requested_features(
        view, "context_", "context_sparse_types Tcontext_dense context_ragged_value_types context_dense_shapes"
    )
    names = " ".join(
        f"feature_list_{name}" for name in ("sparse_types", "dense_types", "ragged_value_types", "dense_shapes")
    )
    lists, list_keys = requested_features(view, "feature_list_", names)
    if context_keys[2] or list_keys[2]:
        raise Unprintable("a ragged feature of a SequenceExample")
    is_single = view.op.inputs[0].shape.rank == 0
    function = f"tf.io.parse_{'single_' if is_single else ''}sequence_example"
    call = f"{function}({view.inputs['serialized'].text}, {context}, {lists})"
    parsed = view.emit(call, "features", 1)[0]
    lengths = [
        f"tf.shape({parsed}[1][{key}], tf.int64)[0]" if is_single else f"{parsed}[2][{key}]" for key in list_keys[1]
    ]
    return parsed_parts(f"{parsed}[0]", context_keys) + parsed_parts(f"{parsed}[1]", list_keys) + lengths


# capture/dataset_ops.py: The datasets that a function builds. A graph knows no structure, so their elements are printed as flat tuples.

PARALLEL = "num_parallel_calls={num_parallel_calls:c}, deterministic={order}"
# In the notation of the op templates. {function} is the op's function, and {order} its `deterministic`.
DATASET_TEMPLATES = {
    "RangeDataset": "tf.data.Dataset.range({start:c}, {stop:c}, {step:c}, output_type={type})",
    "TensorDataset": "tf.data.Dataset.from_tensors({element})",
    "TensorSliceDataset": "tf.data.Dataset.from_tensor_slices({element})",
    "TFRecordDataset": "tf.data.TFRecordDataset({filenames}, {compression_type:c})",
    "TextLineDataset": "tf.data.TextLineDataset({filenames}, {compression_type:c})",
    "FixedLengthRecordDatasetV2": "tf.data.FixedLengthRecordDataset({filenames}, {record_bytes:c}, {header_bytes:c}, "
    "{footer_bytes:c}, compression_type={compression_type:c})",
    **dict.fromkeys(
        ("CSVDataset", "CSVDatasetV2"),
        "tf.data.experimental.CsvDataset({filenames}, {record_defaults:t}, {compression_type:c}, None, {header:c}, "
        "{field_delim:c}, {use_quote_delim:c}, {na_value:c}{columns})",
    ),
    "MapDataset": "{input_dataset}.map({function})",
    "ParallelMapDatasetV2": "{input_dataset}.map({function}, " + PARALLEL + ")",
    "FilterDataset": "{input_dataset}.filter({function})",
    "TakeWhileDataset": "{input_dataset}.take_while({function})",
    "FlatMapDataset": "{input_dataset}.flat_map({function})",
    "InterleaveDataset": "{input_dataset}.interleave({function}, {cycle_length:c}, {block_length:c})",
    "ParallelInterleaveDatasetV4": "{input_dataset}.interleave({function}, {cycle_length:c}, {block_length:c}, "
    + PARALLEL
    + ")",
    "BatchDatasetV2": "{input_dataset}.batch({batch_size:c}, {drop_remainder:c})",
    "ParallelBatchDataset": "{input_dataset}.batch({batch_size:c}, {drop_remainder:c}, " + PARALLEL + ")",
    "PaddedBatchDatasetV2": "{input_dataset}.padded_batch({batch_size:c}, {shapes}, {paddings}, {drop_remainder:c})",
    "WindowDataset": "{input_dataset}.window({size:c}, {shift:c}, {stride:c}, {drop_remainder:c})",
    "UnbatchDataset": "{input_dataset}.unbatch()",
    "TakeDataset": "{input_dataset}.take({count:c})",
    "SkipDataset": "{input_dataset}.skip({count:c})",
    "RepeatDataset": "{input_dataset}.repeat({count:c})",
    "ShardDataset": "{input_dataset}.shard({num_shards:c}, {index:c})",
    "PrefetchDataset": "{input_dataset}.prefetch({buffer_size:c})",
    "ConcatenateDataset": "{input_dataset}.concatenate({another_dataset})",
    "DatasetCardinality": "{input_dataset}.cardinality()",
    "IgnoreErrorsDataset": "{input_dataset}.apply(tf.data.experimental.ignore_errors())",
    "AssertCardinalityDataset": "{input_dataset}.apply(tf.data.experimental.assert_cardinality({cardinality:c}))",
    **dict.fromkeys(("CacheDataset", "CacheDatasetV2"), "{input_dataset}.cache({filename:c})"),
    **dict.fromkeys(
        ("ShuffleDataset", "ShuffleDatasetV3"),
        "{input_dataset}.shuffle({buffer_size:c}, {own_seed}, {reshuffle_each_iteration})",
    ),
}
FLATTENING = ".map(lambda *parts: tuple(tf.nest.flatten(parts)))"


def flat_element(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else sequence_text(parts, True)


def print_dataset(view: OpView, function: str) -> str:
    def element(name: str, style: str) -> str:
        return flat_element([part.spelt(style) for part in view.inputs[name]])

    def columns() -> str:
        names = [name for name in ("select_cols", "exclude_cols") if name in view.inputs and view.constant(name).size]
        return "".join(f", {name}={view.constant(name).tolist()}" for name in names)

    def seed() -> str:
        known = [view.inputs[name].known() for name in ("seed", "seed2")]
        return "None" if all(part is not None and part == 0 for part in known) else view.fill("{seed2:c}")

    fields = {
        "function": lambda: function,
        "order": lambda: {b"true": "True", b"false": "False"}.get(view.attribute("deterministic"), "None"),
        "type": lambda: view.fill("{output_types}")[1:-1],
        "element": lambda: element("components", "t"),
        "shapes": lambda: element("padded_shapes", "c"),
        "paddings": lambda: element("padding_values", "t"),
        "columns": columns,
        "own_seed": seed,
    }
    template = DATASET_TEMPLATES[view.op.type]
    for name, text in fields.items():
        if f"{{{name}}}" in template:
            template = template.replace(f"{{{name}}}", text().replace("{", "{{").replace("}", "}}"))
    return view.fill(template)


@rule("ZipDataset")
def print_zip(view: OpView) -> str:
    zipped = f"tf.data.Dataset.zip({flat_element([dataset.text for dataset in view.flat_inputs])})"
    return zipped if len(view.attribute("output_types")) == len(view.flat_inputs) else zipped + FLATTENING


# capture/graph_text.py: Prints a traced function's graph as Python that Millrace and TensorFlow both run.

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


# capture/row_layers.py: Keras layers that treat each row by itself, as functions that the user's own text can call on a row or on a batch.

ROW_LAYERS = """CategoryEncoding CenterCrop Discretization Hashing IntegerLookup Normalization Rescaling Resizing
StringLookup TextVectorization""".split()


def trace_function(function: Any, input_structure: Any) -> Any:
    return structured_function.StructuredFunctionWrapper(function, "capture", input_structure=input_structure)


def is_row_layer(value: Any) -> bool:
    kind = type(value)
    if not re.match(r"(tf_)?keras\.", kind.__module__):
        return False
    return kind.__name__ in ROW_LAYERS or (kind.__name__ == "Sequential" and all(map(is_row_layer, value.layers)))


class RowLayer:
    def __init__(self, layer: Any) -> None:
        self.layer = layer
        # What it has been given, and what it gave.
        self.calls: set[tuple[Any, Any]] = set()

    def watched(self) -> Any:
        def call(inputs: Any) -> Any:
            outputs = self.layer(inputs)
            self.calls.add((tf.TensorSpec(inputs.shape, inputs.dtype), tf.TensorSpec(outputs.shape, outputs.dtype)))
            return outputs

        return tf.autograph.experimental.do_not_convert(call)

    def definition(self, name: str, definitions: Definitions) -> str:
        """Printed from its graph for a batch, which must give a row of the same shape for each."""
        ((row, result),) = self.calls
        traced = trace_function(lambda inputs: self.layer(inputs), row._batch(None))
        printed = print_graph(traced, name, definitions)
        is_fixed = row.shape.is_fully_defined() and result.shape.is_fully_defined()
        if not is_fixed or traced.output_structure != result._batch(None) or printed.needs_python or printed.draws:
            raise Unprintable(f"the layer {name}")
        heading, *body = (line for line in printed.text.split("\n") if not line.lstrip().startswith("# From"))
        inputs = heading[heading.index("(") + 1 : -2]
        lines = [
            f"def {name}({inputs}):",
            f'    """The Keras layer {type(self.layer).__name__}, which treats each row by itself."""',
            f"    if {inputs}.shape.rank == {row.shape.rank}:",
            f"        return {name}({inputs}[tf.newaxis])[0]",
        ]
        return "\n".join(lines + body)


# capture/own_text.py: Takes a stage's function out of the program as the user wrote it, with the values and helpers that it uses.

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


# capture/document.py: Makes a Millrace document of the recorded calls.

DOCUMENT_VERSION = 2
FUNCTIONS = "map_func predicate scan_func key_func reduce_func window_size_func element_length_func".split()
TUNABLES = ("num_parallel_calls", "num_parallel_reads", "cycle_length", "prefetch_buffer_size")
# They cannot change the elements, or the document has them elsewhere.
DROPPED = "name use_unbounded_threadpool use_legacy_function use_inter_op_parallelism preserve_cardinality".split()
# TensorFlow's own wrappers, which pass their input on.
PASSING_DATASETS = ("_CopyToDeviceDataset",)


@dataclass(eq=False)
class DocumentStage:
    call: StageCall
    # None for the first of two stages that TensorFlow makes as one.
    dataset: Any
    inputs: list[DocumentStage] = field(default_factory=list)
    # Within its group, if it has one.
    title: str = ""
    op: str = ""
    # Each has a name, a source and perhaps a graph_source.
    arguments: list[Json] = field(default_factory=list)
    needs_python: bool = False
    draws: bool = False
    # By op, its line in the function's printed graph, if that is the text which stays.
    lines: dict[str, int] = field(default_factory=dict)
    stand_in: Json = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"{self.call.group}.{self.title}" if self.call.group else self.title

    @property
    def name(self) -> str:
        return f"{self.title} in {self.call.group}" if self.call.group else self.title


def upstream_of(stage: DocumentStage) -> set[DocumentStage]:
    return {stage}.union(*map(upstream_of, stage.inputs))


def proto_text(message: Json, indentation: str = "") -> str:
    """Protobuf's text format. A list is a repeated field, and an empty value is left out."""
    lines = []
    for name, field_value in message.items():
        for value in field_value if isinstance(field_value, list) else [field_value] if field_value else []:
            if isinstance(value, dict):
                lines.append(f"{indentation}{name} {{\n{proto_text(value, indentation + '  ')}{indentation}}}\n")
            elif isinstance(value, str):
                escaped = [
                    re.sub(r'[\0-\t\x0b-\x1f"\\\x7f]', lambda match: f"\\{ord(match[0]):03o}", line).replace(
                        "\n", "\\n"
                    )
                    for line in re.findall(r"[^\n]*\n|[^\n]+|^$", value)
                ]
                literals = (line.replace("\\042", '\\"') for line in escaped)
                lines.append(
                    f"{indentation}{name}: " + f"\n{indentation}    ".join(f'"{line}"' for line in literals) + "\n"
                )
            else:
                lines.append(f"{indentation}{name}: {value}\n")
    return "".join(lines)


def as_stages(call: StageCall) -> list[StageCall]:
    """The one or two stages that a call stands for. The second reads the first."""

    def made(op: str, names: str, **more: Any) -> StageCall:
        kept = {name: value for name, value in call.arguments.items() if name in names.split()}
        return replace(call, op=op, arguments={**kept, **more})

    given, source = call.arguments, {"self": call.arguments.get("input_dataset")}
    if call.op == "range":
        bounds = given.get("args", ())
        return [
            made(
                "range",
                "output_type name",
                **dict(zip(["stop"] if len(bounds) == 1 else ["start", "stop", "step"], bounds)),
            )
        ]
    if call.op == "zip" and "args" in given:
        return [made("zip", "name", datasets=given["args"][0] if len(given["args"]) == 1 else given["args"])]
    if call.op == "map_and_batch":
        return [made("map", "map_func num_parallel_calls", **source), made("batch", "batch_size drop_remainder")]
    if call.op == "shuffle_and_repeat":
        return [made("shuffle", "buffer_size seed", **source), made("repeat", "count")]
    if call.op == "parallel_interleave":
        order = {} if given.get("sloppy") is None else {"deterministic": not given["sloppy"]}
        return [
            made(
                "interleave",
                "map_func cycle_length block_length",
                num_parallel_calls=given["cycle_length"],
                **source,
                **order,
            )
        ]
    if call.op == "parse_example":
        parse = functools.partial(tf.io.parse_example, features=given["features"])
        return [made("map", "num_parallel_calls deterministic", map_func=parse, **source)]
    if call.op == "directed_interleave":
        wires = {"datasets": given["data_inputs"], "choice_dataset": given["selector_input"]}
        return [
            made("choose_from_datasets", "", stop_on_empty_dataset=given.get("stop_on_empty_dataset", False), **wires)
        ]
    if call.op == "ragged_rows":
        return [made("map", "", map_func=None, **source)]
    if "input_dataset" in given:
        return [made(call.op, " ".join(given.keys() - {"input_dataset"}), **source)]
    return [call]


def settings_in(message: Any) -> Any:
    """Clears the empty parts of an Options message, and what only says which library made the dataset."""
    for field_descriptor, value in message.ListFields():
        if field_descriptor.name == "framework_type" or (
            hasattr(value, "ListFields") and not settings_in(value).ListFields()
        ):
            message.ClearField(field_descriptor.name)
    return message


def option_lines(options: Any, path: str) -> Iterator[str]:
    for name in options._options:
        value = getattr(options, name)
        if hasattr(value, "_options"):
            yield from option_lines(value, f"{path}.{name}")
        elif value != getattr(type(options)(), name) and name != "framework_type":
            is_choice = hasattr(value, "name")
            yield f"    {path}.{name} = " + (
                f"tf.data.experimental.{type(value).__name__}.{value.name}" if is_choice else repr(value)
            )


def function_name(function: Any) -> str:
    """A lambda is known by the first of the program's own things that it calls."""
    while isinstance(function, functools.partial) or hasattr(type(function), "get_concrete_function"):
        function = getattr(function, "func", None) or function.python_function
    name = getattr(function, "__name__", None) or getattr(function, "name", None)
    if name != "<lambda>":
        return name.strip("_") if isinstance(name, str) else ""
    try:
        calls = [node.func for node in ast.walk(node_of(function)) if isinstance(node, ast.Call)]
    except (Unprintable, SyntaxError, AttributeError):
        return ""
    paths = [ast.unparse(callee) for callee in sorted(calls, key=lambda node: (node.lineno, node.col_offset))]
    own = [path for path in paths if not re.match(r"(tf|np|ops|\w+_ops)\.|(dict|tuple|list|len|int|float)$", path)]
    return re.split(r"\W+", (own or paths or [""])[0])[-1].strip("_")


class DocumentBuilder:
    def __init__(
        self, training: Training, arrays_folder: str, find_call: Callable[[Any], StageCall | None] = call_of
    ) -> None:
        self.training, self.find_call = training, find_call
        self.definitions = Definitions(arrays_folder)
        self.stages: list[DocumentStage] = []
        self.by_dataset: dict[int, DocumentStage] = {}
        options = [settings_in(dataset.options()._to_proto()) for dataset in training.outputs.values()]
        # The document's options are those of all its outputs; other options stay stages.
        self.options = options[0] if all(each == options[0] for each in options) else None
        self.outputs: dict[str, DocumentStage] = {}
        for name, dataset in training.outputs.items():
            self.outputs[name] = self.stage_of(dataset)
        self.global_seed = next(iter(self.outputs.values())).call.global_seed

    def stage_of(self, dataset: Any, near: StageCall | None = None) -> DocumentStage:
        if id(dataset) not in self.by_dataset:
            call, kind = self.find_call(dataset), type(dataset).__name__
            inner = getattr(dataset, "_dataset", None) if kind.endswith(("V1", "V1Adapter")) else None
            if call is None and (inner is not None or kind in PASSING_DATASETS):
                return self.stage_of(dataset._inputs()[0] if inner is None else inner, near)
            unknown = StageCall(kind, near.source if near else "", arguments={"self": list(dataset._inputs())[:1]})
            self.by_dataset[id(dataset)] = self.add_stages(call or unknown, dataset)
        return self.by_dataset[id(dataset)]

    def add_stages(self, whole: StageCall, dataset: Any) -> DocumentStage:
        before: list[DocumentStage] = []
        calls = as_stages(whole)
        for call in calls:
            stage = DocumentStage(call, dataset if call is calls[-1] else None, before, op=call.op)
            wired = [
                name
                for name in ("self", "dataset", "datasets", "choice_dataset", "filenames")
                if self.holds_datasets(call, name)
            ]
            stage.inputs += [
                self.stage_of(each, call) for name in wired for each in tf.nest.flatten(call.arguments[name])
            ]
            # Options between a shuffle and a repeat keep the two from being fused, which gives other orders.
            if call.op == "with_options" and self.options is not None and stage.inputs[0].op != "shuffle":
                return stage.inputs[0]
            function = next((call.arguments[name] for name in FUNCTIONS if name in call.arguments), None)
            own_name = call.arguments.get("name") or (function_name(function) if call.op in ("map", "filter") else "")
            is_unnamed_filter = call.op == "filter" and getattr(function, "__name__", "") == "<lambda>"
            wanted = call.arguments.get("name") or call.op if is_unnamed_filter else own_name or call.op
            taken = {other.title for other in self.stages if other.call.group == call.group}
            if self.outputs and wanted in taken:
                wanted += "_" + list(self.training.outputs)[len(self.outputs)]
            stage.title = free_name(wanted, taken.__contains__)
            self.write_call(stage, dataset, wired)
            self.stages.append(stage)
            before = [stage]
        return before[0]

    @staticmethod
    def holds_datasets(call: StageCall, name: str) -> bool:
        given = call.arguments.get(name)
        return isinstance(given, tf.data.Dataset) or (name in ("self", "datasets") and given is not None)

    def write_call(self, stage: DocumentStage, dataset: Any, wired: list[str]) -> None:
        call = stage.call

        def add(name: str, source: str) -> None:
            stage.arguments.append({"name": name, "source": source})

        if call.op == "with_options":
            options = tf.data.Options()
            options._from_proto(call.arguments["options"])
            lines = list(option_lines(options, "options"))
            stage.op = "apply"
            add(
                "transformation_func",
                "\n".join(
                    [
                        "def with_options(dataset):",
                        "    options = tf.data.Options()",
                        *lines,
                        "    return dataset.with_options(options)",
                    ]
                ),
            )
        elif call.op == "from_generator" or not call.number:
            stage.op, stage.needs_python = "apply" if stage.inputs else "expression", True
            source = self.generator_source(call, dataset) if call.number else not_imported(f"TensorFlow's {call.op}")
            add(*(("transformation_func", f"lambda dataset: {source}") if stage.inputs else ("dataset", source)))
        else:
            if "datasets" in wired and call.op == "zip":
                places = iter(range(len(stage.inputs)))
                nesting = self.definitions.nested(call.arguments["datasets"], lambda *_: f"inputs[{next(places)}]")
                if not re.fullmatch(r"\((inputs\[\d+\](, |,\)|\)))+", nesting):
                    add("datasets", nesting)
            for name, value in call.arguments.items():
                if name not in wired and name not in DROPPED and (value is not None or name in FUNCTIONS[:1]):
                    stage.arguments.append({"name": name, **self.argument(stage, dataset, name, value)})

    def generator_source(self, call: StageCall, dataset: Any) -> str:
        signature = self.definitions.nested(dataset.element_spec, lambda spec, _: spec_text(spec))
        arguments = (
            ""
            if call.arguments.get("args") is None
            else ", args=" + self.safely(lambda: self.definitions.value(call.arguments["args"]))
        )
        *statements, generator = [not_imported(f"the generator of {call.source}")]
        try:
            own = OwnText(self.definitions)
            generator = own.whole(call.arguments["generator"], "generator")
            statements = own.lines
        except Unprintable:
            pass
        return "\n".join(
            [*statements, f"tf.data.Dataset.from_generator({generator}{arguments}, output_signature={signature})"]
        )

    @staticmethod
    def safely(write: Any) -> str:
        try:
            return str(write())
        except Unprintable as reason:
            return not_imported(str(reason))

    def argument(self, stage: DocumentStage, dataset: Any, name: str, value: Any) -> Json:
        try:
            if name in FUNCTIONS:
                return self.function(stage, dataset, name, value)
            if name == "record_defaults":
                value = dataset._record_defaults
            return {
                "source": self.data(stage.call, dataset) if name == "tensors" else self.setting(stage.op, name, value)
            }
        except Unprintable as reason:
            stage.needs_python = True
            source = not_imported(str(reason))
            return {"source": f"lambda *parts: {source}" if name in FUNCTIONS else source}

    def setting(self, op: str, name: str, value: Any) -> str:
        if name in ("filenames", "file_pattern", "filename"):
            paths = np.asarray(value.numpy() if isinstance(value, tf.Tensor) else value, object)
            texts = np.array([os.fsencode(path) for path in paths.flat], object).reshape(paths.shape)
            if 0 < texts.size <= 4:
                return self.definitions.value(np.vectorize(os.fsdecode, [object])(texts).tolist())
            return self.definitions.tensor(tf.constant(texts, tf.string), "files")
        is_count = (
            isinstance(value, (np.generic, tf.Tensor))
            and not np.shape(value)
            and name not in ("padding_values", "initial_state")
        )
        text = plain_text(np.asarray(value)) if is_count else self.definitions.value(value, name)
        return "tf.data.AUTOTUNE" if text == "-1" and (name in TUNABLES or op == "prefetch") else text

    def data(self, call: StageCall, dataset: Any) -> str:
        """As the dataset holds it, since the program may have changed its own arrays since."""
        while not hasattr(dataset, "_tensors"):
            dataset = dataset._dataset
        if all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(dataset.element_spec)):
            held = iter(dataset._tensors)
            return self.definitions.nested(
                dataset.element_spec, lambda _, key: self.definitions.tensor(next(held), key, True)
            )
        element = element_structure.normalize_element(call.arguments["tensors"])
        return self.definitions.nested(element, lambda value, key: self.definitions.composite(value, key, True))

    def function(self, stage: DocumentStage, dataset: Any, name: str, function: Any) -> Json:
        holder = getattr(dataset, "_dataset", dataset)
        traced = getattr(holder, "_" + name, None) or getattr(holder, "_mapped_dataset", holder).__dict__.get(
            "_map_func"
        )
        if traced is None or stage.op == "bucket_by_sequence_length":
            traced = trace_function(function, stage.inputs[0].dataset.element_spec)
        title = function_name(function) or name
        printed = print_graph(traced, title, self.definitions)
        stage.needs_python |= printed.needs_python
        stage.draws |= printed.draws
        is_users_own = not stage.call.group or is_own(function)
        takes_rows = not any("batch" in each.op or each.op == "make_csv_dataset" for each in upstream_of(stage))
        own = (
            own_text_of(function, traced, printed, title, self.definitions, takes_rows)
            if is_users_own and function
            else None
        )
        stage.lines = {} if own else printed.lines
        return {"source": own, "graph_source": printed.text} if own else {"source": printed.text}

    def stand_in_text(self, stage: DocumentStage, sample: Any) -> str:
        """One element with the stage's static shapes: the sample, or else zeros."""
        values = iter(tf.nest.flatten(sample)) if sample is not None else None

        def leaf(spec: Any, key: str) -> str:
            value = next(values) if values else None
            if not isinstance(spec, tf.TensorSpec):
                if isinstance(spec, tf.data.DatasetSpec):
                    return (
                        f"tf.data.Dataset.from_tensors({self.definitions.nested(spec.element_spec, leaf)})"
                        if values is None
                        else "None"
                    )
                dims = [1] * (spec.shape.rank or 1)
                dense = f"like(tf.ones({dims}, {dtype_text(spec.dtype)}), {[None] * len(dims)})"
                maker = "sparse.from_dense" if isinstance(spec, tf.SparseTensorSpec) else "RaggedTensor.from_tensor"
                return f"tf.{maker}({dense})"
            dims = [1 if dim is None else dim for dim in spec.shape] if spec.shape.rank else []
            zeros = f"tf.zeros({dims}, {dtype_text(spec.dtype)})"
            text = zeros if value is None else self.definitions.tensor(value, "sample", True)
            return f"like({text}, {shape_text(spec.shape)})"

        dataset = stage.dataset if stage.dataset is not None else stage.inputs[0].dataset
        return self.safely(lambda: self.definitions.nested(dataset.element_spec, leaf))

    def text(self, base_directory: str, command: Json) -> str:
        stages: list[Json] = []
        for stage in self.stages:
            call = stage.call
            stages.append(
                {
                    "id": stage.id,
                    "name": stage.name,
                    "op": stage.op,
                    "inputs": [source.id for source in stage.inputs],
                    "arguments": stage.arguments,
                    "global_seed": ""
                    if call.global_seed == self.global_seed or not call.number
                    else str(call.global_seed),
                    "source": call.source,
                    "group": call.group,
                    "stand_in": stage.stand_in or {"element": self.stand_in_text(stage, None)},
                }
            )
        sources = [
            text
            for each in stages
            for part in [*each["arguments"], each["stand_in"]]
            for text in part.values()
            if isinstance(text, str)
        ]
        definitions = self.definitions.text(sources)
        (first, last), *others = self.outputs.items()
        step = self.training.figures.get("step_ms")
        options = "" if self.options is None else self.options.SerializeToString().hex()
        return proto_text(
            {
                "format_version": DOCUMENT_VERSION,
                "base_directory": "" if base_directory == "." else base_directory,
                "definitions": definitions
                + ("" if self.global_seed is None else f"tf.random.set_seed({self.global_seed})\n"),
                "stages": stages,
                "output": last.id,
                # In wire format, since TensorFlow may have fields that Millrace cannot name.
                "options": [{}] * bool(options),
                "unknown_fields": options and {"path": "options", "data": options},
                "simulation": step and {"step_ms": step, "seconds": 15},
                "output_name": "" if first == "train" else first,
                "other_outputs": [{"name": name, "stage": stage.id} for name, stage in others],
                "training": self.training.figures,
                "command": {**command, "arrays_folder": self.definitions.arrays_folder},
            }
        )


def spec_text(spec: Any) -> str:
    ragged = f", {spec.ragged_rank}" if isinstance(spec, tf.RaggedTensorSpec) else ""
    return f"tf.{type(spec).__name__}({shape_text(spec.shape)}, {dtype_text(spec.dtype)}{ragged})"


# capture/sampling.py: Reads copies of the captured datasets: a few elements for Millrace to compare, and a profile if one is wanted.

SAMPLING_SECONDS = 1.5
MOST_SAMPLES = 8
MOST_SAMPLE_BYTES = 8e6
MOST_COPIED_BYTES = 5e8
LONGEST_NESTED_DATASET = 1000


def plain_parts(element: Any) -> Iterator[Any]:
    for leaf in tf.nest.flatten(element):
        if isinstance(leaf, tf.SparseTensor):
            yield from (leaf.indices, leaf.values, leaf.dense_shape)
        elif isinstance(leaf, tf.RaggedTensor):
            yield leaf.flat_values
            yield from (tf.cast(splits, tf.int64) for splits in leaf.nested_row_splits)
        elif isinstance(leaf, tf.data.Dataset):
            for member in leaf.take(LONGEST_NESTED_DATASET):
                yield from plain_parts(member)
        elif leaf is not None:
            yield leaf


def serialized_parts(element: Any) -> list[bytes]:
    """In the order in which Millrace flattens an element."""
    return [tf.io.serialize_tensor(part).numpy() for part in plain_parts(element)]


@dataclass
class Sample:
    first: Any = None
    elements: list[list[bytes]] = field(default_factory=list)
    # From the first element to the last.
    seconds: float = 0.0
    is_whole: bool = False
    error: str = ""

    def read(self, dataset: Any, scratch: str) -> None:
        try:
            graph = Graph.of(dataset)
            graph.detach(tempfile.mkdtemp(dir=scratch))
            # Without it, the elements would be made ahead, and their time would not show.
            options = tf.data.Options()
            options.autotune.enabled = False
            iterator = iter(graph.copy().with_options(options))
            while (
                len(self.elements) < MOST_SAMPLES
                and sum(len(part) for each in self.elements for part in each) < MOST_SAMPLE_BYTES
            ):
                start = time.perf_counter()
                element = next(iterator)
                self.seconds += time.perf_counter() - start if self.elements else 0
                self.first = self.first if self.elements else element
                self.elements.append(serialized_parts(element))
        except StopIteration:
            self.is_whole = True
        except Exception as error:
            self.error = f"{type(error).__name__}: {getattr(error, 'message', error)}"

    def seconds_each(self) -> float:
        return self.seconds / max(len(self.elements) - 1, 1)


def stages_to_sample(builder: DocumentBuilder, compares: bool) -> list[DocumentStage]:
    """Each Python stage, each output, and what comes before chance or before a buffer that takes long to fill."""
    wanted = set(builder.outputs.values()) if compares else set()
    for stage in builder.stages:
        is_first_draw = stage.draws and not any(each.draws for source in stage.inputs for each in upstream_of(source))
        fills_slowly = stage.op == "shuffle" and any(each.op in ("map", "interleave") for each in upstream_of(stage))
        if stage.needs_python or (compares and (is_first_draw or fills_slowly)):
            wanted.update(stage.inputs)
    blocked = {stage for stage in wanted if any(each.needs_python for each in upstream_of(stage))}
    wanted = wanted - blocked | {stage for stage in builder.stages if stage.needs_python}
    return [stage for stage in builder.stages if stage in wanted and stage.dataset is not None]


def take_samples(builder: DocumentBuilder, compares: bool, scratch: str) -> dict[DocumentStage, Sample]:
    """What has not come in time is done without. A Python stage gets its first element as its stand-in."""
    samples = {
        stage: Sample()
        for stage in stages_to_sample(builder, compares)
        if held_bytes(stage.dataset) < MOST_COPIED_BYTES
    }
    deadline = time.perf_counter() + SAMPLING_SECONDS
    for index, (stage, sample) in enumerate(samples.items()):
        reader = threading.Thread(target=sample.read, args=(stage.dataset, scratch), daemon=True)
        reader.start()
        reader.join(max(deadline - time.perf_counter(), 0) * 2 / (len(samples) - index + 1) + 0.1)
    for stage, sample in samples.items():
        if stage.needs_python and sample.elements:
            earlier = sum(samples[source].seconds_each() for source in stage.inputs if source in samples)
            seconds = round(max(sample.seconds_each() - earlier, 0), 6)
            stage.stand_in = {"element": builder.stand_in_text(stage, sample.first), "seconds": seconds}
    return samples


def jpeg_caveat(stage: DocumentStage) -> str:
    """Some builds of TensorFlow decode with IJG's libjpeg, whose colours differ from those of libjpeg-turbo."""
    texts = " ".join(text for each in upstream_of(stage) for argument in each.arguments for text in argument.values())
    maps = Path("/proc/self/maps")
    if "decode_jpeg" in texts or "decode_image" in texts:
        if maps.exists() and b"/libjpeg.so.9" in maps.read_bytes():
            return "your TensorFlow is built with another JPEG library than usual, which gives slightly other pixels"
    return ""


def write_samples(samples: dict[DocumentStage, Sample], folder: Path) -> list[Json]:
    written = []
    for number, (stage, sample) in enumerate(samples.items()):
        is_whole, elements = sample.is_whole, list(sample.elements)
        names = [
            [f"sample-{number}-{index}-{place}" for place in range(len(parts))] for index, parts in enumerate(elements)
        ]
        for name, content in zip(tf.nest.flatten(names), tf.nest.flatten(elements)):
            (folder / name).write_bytes(content)
        if elements or is_whole or sample.error:
            facts = {"is_whole": is_whole, "error": sample.error, "caveat": jpeg_caveat(stage)}
            written.append({"stage": stage.id, "elements": names, **facts})
    return written


def profile_text(
    builder: DocumentBuilder, name: str, seconds: float | None, step_ms: float, epochs: int, document: Json
) -> str:
    """Of one output, under the document's stages."""
    last = builder.outputs[name]
    dataset = builder.training.outputs[name]
    graph = Graph.of(dataset)
    by_name = {f"{OP_NAME_PREFIX}{stage.call.number}": stage for stage in builder.stages}
    owners: dict[str, Stage] = {}
    pending = [(graph.sources(graph.result)[0], last)]
    for op, reader in pending:
        # Some ops take no name.
        likely = next((stage for stage in [reader, *reader.inputs] if stage.op == op_of(op.op)), reader)
        stage = by_name.get(name_of(op), likely)
        owners[op.name] = Stage(stage.id, stage.name, stage.op)
        pending += [(source, stage) for source in graph.sources(op)]
    capture, nodes = measure(graph, owners, seconds or min(usual_seconds(dataset, graph), 60), step_ms / 1e3, epochs)
    stages = {stage.id: stage for stage in builder.stages}
    for node in nodes:
        if (holder := stages.get(node.holder.id)) and holder.lines:
            source = f"{holder.name}.{holder.arguments[0]['name']}".encode()
            lines: dict[int, int] = {}
            for op_name, ns in node.op_ns.items():
                if line := holder.lines.get(op_name):
                    lines[line] = lines.get(line, 0) + ns
            node.line_times = [
                {"source": base64.b64encode(source).decode(), "line": line, "ns": ns} for line, ns in lines.items()
            ]
    return capture_text({**capture, **document}, nodes)


# capture/proof.py: Reads an output for up to two epochs, for Millrace to compare a patched program with the original.

EPOCH_SECONDS = 3.0
MOST_DIGESTED = 32


def digest_of(part: Any) -> Any:
    """Floats may be rounded otherwise, so they give a sum in which each place has a weight of its own."""
    array = np.asarray(part.numpy())
    if array.dtype.kind not in "fc":
        return hashlib.sha1(tf.io.serialize_tensor(part).numpy()).hexdigest()
    values = array.real.astype(np.float64).reshape(-1)
    is_finite = np.isfinite(values)
    terms = np.where(is_finite, values, 0) * np.cos(np.arange(values.size))
    odd = int(np.flatnonzero(~is_finite).sum() + (~is_finite).sum())
    return {"shape": array.shape, "odd": odd, "sum": terms.sum(), "scale": float(np.abs(terms).sum())}


def read_epoch(dataset: Any, is_brief: bool = False) -> Json:
    kept: list[Any] = []
    size = count = 0
    start, cpu_start = time.perf_counter(), time.process_time()
    take = element_taker(iter(dataset))
    while (tensors := take()) is not None:
        count += 1
        if len(kept) == count - 1 < MOST_DIGESTED and size < 8 * MOST_SAMPLE_BYTES:
            kept.append(tensors)
            size += sum(4 * tensor.shape.num_elements() for tensor in tensors)
        if time.perf_counter() - start > EPOCH_SECONDS or (is_brief and count > len(kept)):
            break
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}
    elements = [list(plain_parts(element_structure.from_tensor_list(dataset.element_spec, each))) for each in kept]
    return {**times, "count": count, "is_whole": tensors is None, "elements": elements}


def read_for_proof(dataset: Any, draws: bool, epochs: int, scratch: str) -> Json:
    """With `draws`, a part counts as random if it holds floats or pictures, or if a second reading gives another."""

    def fresh() -> Any:
        graph = Graph.of(dataset)
        graph.detach(tempfile.mkdtemp(dir=scratch))
        return graph.copy()

    # It also warms the files and the functions up.
    trial, copy = read_epoch(fresh(), is_brief=True), fresh()
    readings = [read_epoch(copy)]
    readings += [read_epoch(copy)] if readings[0]["is_whole"] else []
    random_places = {
        place
        for one, other in zip(trial["elements"], readings[0]["elements"])
        for place, (part, again) in enumerate(zip(one, other))
        if digest_of(part) != digest_of(again) or (draws and (part.dtype.is_floating or part.shape.rank > 2))
    }
    for reading in readings:
        reading["elements"] = [
            [None if place in random_places else digest_of(part) for place, part in enumerate(parts)]
            for parts in reading["elements"]
        ]
    length = int(dataset.cardinality())
    facts = {"spec": str(dataset.element_spec), "cardinality": length, "count_varies": draws and length < 0}
    return {**facts, "repeats": epochs, "epochs": readings}


# capture/program_run.py: Runs a script, a module or a notebook as the main program, and ends it.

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


# capture/command.py: The command: runs the user's program, and writes what it has captured.

def checksum_line(content: bytes) -> bytes:
    """With the masked CRC-32C by which Millrace knows that nobody has edited a document."""
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ 0x82F63B78 * (entry & 1) for entry in table]
    crc = 0xFFFFFFFF
    for byte in content:
        crc = crc >> 8 ^ table[(crc ^ byte) & 255]
    crc ^= 0xFFFFFFFF
    masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
    return b"# Millrace replaces this file only while it has the checksum %08x.\n" % masked


def require_replaceable(path: Path, is_document: bool) -> None:
    if not path.parent.is_dir():
        raise CaptureError(f"the folder {path.parent} does not exist")
    if path.suffix in (".py", ".ipynb") or path.is_dir():
        raise CaptureError(f"{path} is a folder or would be taken for a program")
    if path.exists():
        old, size = path.read_bytes(), len(checksum_line(b""))
        is_ours = old[-size:] == checksum_line(old[:-size]) if is_document else old.startswith(b"MILLRACE ")
        if not is_ours or not path.stat().st_mode & 0o222:
            raise CaptureError(
                f"{path} is read-only, has been edited, or is another kind of file; pass --force to replace it"
            )


def write_whole(path: Path, write: Callable[[Any], Any]) -> None:
    """A failure leaves any old file as it was."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            write(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def describe(training: Training, builder: DocumentBuilder) -> list[str]:
    figures = training.figures
    counts = [
        f"{figures[key]} {words}"
        for key, words in (("epochs", "epochs"), ("steps_per_epoch", "steps each"))
        if figures.get(key, 0) > 1
    ]
    listed = ", ".join(f"{name} ({stage.call.source})" for name, stage in builder.outputs.items())
    lines = [f"Captured {listed}, in {len(builder.stages)} stages{''.join(', ' + each for each in counts)}."]
    if "step_ms" in figures:
        share = figures["wait_ms"] / max(figures["wait_ms"] + figures["step_ms"], 1e-9)
        lines.append(
            f"Over {figures['measured_steps']} real steps, a step took {figures['step_ms']:.1f} ms, and the model "
            f"waited {figures['wait_ms']:.1f} ms for each: {share:.0%} of the time."
        )
    return lines + training.notes + list(builder.definitions.notes.values())


class Capture:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.directory = os.getcwd()

    def finish(self, find_training: Callable[[], Training]) -> NoReturn:
        """On a new thread, which is outside any graph or strategy that the program is in."""

        def work() -> None:
            try:
                with tempfile.TemporaryDirectory(prefix="millrace-", dir=self.options.results) as scratch:
                    self.write(find_training(), scratch)
            except BaseException as error:
                fail_with(error)
            end_process(0)

        threading.Thread(target=work).start()
        while True:
            try:
                threading.Event().wait()
            except KeyboardInterrupt as error:
                fail_with(error)

    def write(self, training: Training, scratch: str) -> None:
        options, output = self.options, self.options.output
        arrays = output.with_suffix(".arrays")
        builder = DocumentBuilder(training, os.path.relpath(arrays))
        if options.dataset and options.dataset not in builder.outputs:
            raise CaptureError(
                f"the program has no dataset {options.dataset}; its datasets are: {', '.join(builder.outputs)}"
            )
        sources = [each["source"] for stage in builder.stages for each in stage.arguments]
        is_remote = re.search(r"[\"']\w+://", " ".join([*sources, *builder.definitions.statements.values()]))
        samples = {} if is_remote or options.no_samples else take_samples(builder, bool(options.results), scratch)
        directory = os.path.relpath(self.directory)
        command = {"words": [sys.executable, *options.command], "directory": "" if directory == "." else directory}

        def document_in(folder: Path) -> bytes:
            return builder.text(os.path.relpath(os.getcwd(), folder), command).encode(errors="backslashreplace")

        document = document_in(output.parent)
        if options.profile:
            name = options.dataset or next(iter(builder.outputs))
            step = training.figures.get("step_ms", 0) if options.step_ms is None else options.step_ms
            kept = {"document": base64.b64encode(document_in(options.profile.parent)).decode()}
            profile = profile_text(builder, name, options.seconds, step, options.epochs, kept).encode()
            write_whole(options.profile, lambda file: file.write(profile))
        for name, write in builder.definitions.files.items():
            write_whole(arrays / name, write)
        findings = describe(training, builder)
        failures = [
            f"In TensorFlow, “{stage.name}” fails: {each.error}" for stage, each in samples.items() if each.error
        ]
        findings += failures[:1]
        findings += ["No element was read, because the data is remote."] * bool(is_remote)
        beside = f" and the folder {arrays.name} beside it, which belongs with it," if builder.definitions.files else ""
        findings.append(
            f"{output.name}{beside} can hold your code and your data, such as file names, labels and vocabularies."
        )
        if options.results:
            seeds = {stage.id: stage.call.lent_seed for stage in builder.stages if stage.call.lent_seed}
            results: dict[str, Any] = {
                "findings": findings,
                "seeds": seeds,
                "samples": write_samples(samples, options.results),
            }
            if options.proof:
                if is_remote:
                    raise CaptureError("the data is remote, and Millrace opens no connection")
                results["proof"] = {
                    name: read_for_proof(
                        training.outputs[name], any(each.draws for each in upstream_of(last)), options.epochs, scratch
                    )
                    for name, last in builder.outputs.items()
                }
            (options.results / "capture.millrace").write_bytes(document)
            (options.results / "results.json").write_bytes(
                json.dumps(results, ensure_ascii=False).encode(errors="replace")
            )
        else:
            write_whole(output, lambda file: file.write(document + checksum_line(document)))
            print(
                *findings,
                f"To compare its elements with TensorFlow's, run: millrace-cli verify {output.name}",
                sep="\n",
                file=sys.__stdout__,
            )


def fail_with(error: BaseException) -> NoReturn:
    if isinstance(error, CaptureError):
        print(f"millrace_capture: {error}", file=sys.__stderr__)
    elif isinstance(error, KeyboardInterrupt):
        print("millrace_capture: stopped; nothing was written", file=sys.__stderr__)
    elif isinstance(error, SystemExit):
        if not isinstance(error.code, int):
            print(error.code, file=sys.__stderr__)
        end_process(error.code if isinstance(error.code, int) else 1)
    else:
        frames = error.__traceback__
        while (
            frames
            and frames.tb_next
            and frames.tb_frame.f_code.co_filename == __file__
            and threading.current_thread() is threading.main_thread()
        ):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.__stderr__)
    end_process(130 if isinstance(error, KeyboardInterrupt) else 1)


def parse_options() -> argparse.Namespace:
    def absolute(text: str) -> Path:
        return Path(os.path.realpath(text))

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=absolute, required=True, help="the document to write")
    parser.add_argument("--profile", type=absolute, help="also profile the training data, and save that here")
    parser.add_argument("--steps", type=int, default=0, help="let this many real steps run, and time them")
    parser.add_argument("--dataset", help="the dataset to profile, if not the one that is trained on")
    parser.add_argument(
        "--seconds", type=float, help="end the profile after this long; else after one pass or a minute"
    )
    parser.add_argument("--epochs", type=int, default=1, help="the passes that the profile makes")
    parser.add_argument("--step-ms", type=float, help="the training step that the profile simulates")
    parser.add_argument("--force", action="store_true", help="replace a file that would otherwise be spared")
    # Millrace itself takes the document, with elements to compare, from this folder.
    parser.add_argument("--results", type=absolute, help=argparse.SUPPRESS)
    parser.add_argument("--no-samples", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--overlay", nargs=2, action="append", help=argparse.SUPPRESS)
    parser.add_argument("--pinned", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--proof", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs="+", help="after --, a script, -m MODULE or a notebook, with its flags")
    words = sys.argv[1:]
    words = words[1:] if words[:1] == ["capture"] else words
    # Only the first -- is ours.
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split] + ["program"] * (split + 1 < len(words)))
    options.command = words[split + 1 :] or options.command
    options.own_words = words[:split]
    if options.steps < 0 or options.command == ["-m"]:
        parser.error("--steps must not be negative, and -m needs a module")
    return options


def start_in_named_python(options: argparse.Namespace) -> None:
    """For a command that begins with an interpreter."""
    words = options.command
    if words[0] == "-m" or words[0].endswith((".py", ".ipynb")) or not shutil.which(words[0]):
        return
    start = next((index for index, word in enumerate(words) if word == "-m" or word.endswith((".py", ".ipynb"))), 1)
    if os.path.basename(words[0]).startswith("python") or start > 1:
        os.execvp(words[0], [*words[:start], __file__, *options.own_words, "--", *words[start:]])


def main() -> NoReturn:
    options = parse_options()
    capture = Capture(options)
    recorder = StageRecorder(names_ops=bool(options.profile))
    watcher = TrainingWatcher(recorder, options.steps, capture.finish)

    def on_tensorflow(tensorflow: Any) -> None:
        recorder.install(tensorflow)
        watcher.watch_tensorflow(tensorflow)

    try:
        start_in_named_python(options)
        for path, is_document in ((options.output, True), (options.profile, False)):
            if path and not (options.force or options.results):
                require_replaceable(path, is_document)
        ImportWatcher(
            {
                "tensorflow": on_tensorflow,
                r"numpy\.random": pin_draws if options.pinned else lambda _: None,
                r"keras\.src\.random\.seed_generator": watch_seed_generators,
                r"(tf_)?keras\..*(\.trainer|engine\.training)": watcher.watch_models,
                r"(tf_)?keras\..*\.(base_)?optimizer(_v2)?": watcher.watch_optimizers,
            }
        )
        if options.overlay:
            lay_over(options.overlay)
        if options.pinned:
            random.seed(1)
            recorder.chance = random.Random(1)
        run_program(options.command)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            fail_with(error)
    watcher.end()


if __name__ == "__main__":
    main()

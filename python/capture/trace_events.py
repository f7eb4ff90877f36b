"""Reads TensorFlow's profiler trace into Millrace's counters for each stage."""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .dataset_graph import Graph, Stage, is_named, op_of
from .lazy import Json, dataset_metadata_pb2, xplane_pb2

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

"""Records a tf.data pipeline's graph and TensorFlow's timings, for Millrace to open.

    millrace_capture.profile(ds, "run.millprof")

A copy of the dataset is read twice: untraced for its throughput, then briefly under TensorFlow's profiler for each
stage's share of the time. The file is a header line and Millrace's SavedProfile message as JSON.
"""

from __future__ import annotations

import base64
import json
import os
import platform
import re
import tempfile
import threading
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.core.framework import dataset_metadata_pb2
from tensorflow.python.framework import op_def_registry
from tensorflow.tsl.profiler.protobuf import xplane_pb2

__all__ = ["profile"]

Json = dict[str, Any]

HEADER = "MILLRACE CAPTURE\n"
ENDLESS_SECONDS = 10.0
TRIAL_TRACE_SECONDS = 0.15
TRACE_SECONDS = 2.0
TRACE_BYTES = 10e6
MOST_SPANS = 20_000
SHORTEST_SPAN_NS = 20_000
# Handing a function to the pool and back takes up to about this long. Any more was a wait for a free thread.
HAND_OVER_NS = 100_000
MOST_NS_PER_EVENT = 5000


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
        capture["nodes"] = [node.describe() for node in nodes]
        draft = Path(folder, "capture")
        draft.write_text(HEADER + json.dumps(capture, separators=(",", ":")) + "\n", encoding="ascii")
        draft.replace(target)


# The graph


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
        def held_bytes(part: Any) -> int:
            tensors = getattr(part, "_tensors", [])
            own = sum(tensor.dtype.size * (tensor.shape.num_elements() or 0) for tensor in tensors)
            return int(own + sum(map(held_bytes, part._inputs())))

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


# Running


class Pass:
    """Reads a fresh copy of the dataset on a thread of its own, so that a call that never returns can be given up."""

    def __init__(self, graph: Graph, scratch: str, step_seconds: float) -> None:
        for stale in Path(scratch).glob("CacheDataset*"):
            stale.unlink()
        self.dataset = graph.copy()
        self.step_seconds = step_seconds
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
            iterator: Any = iter(self.dataset)
            # The raw op spares Python the nesting of each element, which a compiled training step never pays for.
            call = {"iterator": iterator._iterator_resource, "output_types": iterator._flat_output_types}
            call["output_shapes"] = iterator._flat_output_shapes
            while not self.closing.is_set():
                tf.raw_ops.IteratorGetNext(**call)
                self.elements += 1
                self.first = self.first or self.sample()
                if self.step_seconds > 0:
                    before = time.perf_counter()
                    self.closing.wait(self.step_seconds)
                    self.stepping_seconds += time.perf_counter() - before
        except tf.errors.OutOfRangeError:
            pass
        except Exception as error:
            self.error = error
        self.last = self.sample()
        self.ended.set()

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


class Trace(NamedTuple):
    data: bytes
    seconds: float
    cpu_seconds: float
    elements: int
    is_from_start: bool
    is_whole_pass: bool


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
        run = Pass(graph, scratch, step_seconds)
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

            first = run.first if "warm_up_seconds" in capture else None
            warm_up = capture.get("warm_up_seconds", elapsed)
            per_element = (elapsed - warm_up) / max(samples[-1]["elements"] - 1, 1)
            longest = max(min(max(TRACE_SECONDS, 8 * per_element), elapsed), min(seconds, TRACE_SECONDS))
            length, is_trial = min(TRIAL_TRACE_SECONDS, longest), True
            while True:
                if run.ended.is_set() or (has_ended and not is_trial):
                    run.close()
                    run = Pass(graph, scratch, step_seconds)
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


# The trace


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

"""Times a dataset: untraced for its throughput, then briefly under the profiler for each stage's share."""

from __future__ import annotations

import json
import os
import platform
import re
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .dataset_graph import Graph, Stage
from .lazy import Json, tf
from .trace_events import Node, Trace, Tree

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

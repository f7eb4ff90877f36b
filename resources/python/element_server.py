"""Runs exported pipelines and scripts in TensorFlow for Millrace, which starts it with a socket as standard input.

A request is one line of JSON. A reply is a frame of JSON, then as many frames of serialized TensorProtos as its
"tensors" says; the replies to "profile" are those of export_profiler.py. A frame is its length in eight little-endian
bytes, then its bytes.
"""

# Annotations stay unevaluated, so that any Python that can have TensorFlow 2 runs this.
from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import json
import os
import random
import socket
import sys
import tempfile
import time
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock


def send(channel: socket.socket, frame: bytes) -> None:
    channel.sendall(len(frame).to_bytes(8, "little") + frame)


def reply(channel: socket.socket, message: dict[str, Any], tensors: Sequence[bytes] = ()) -> None:
    for frame in [json.dumps({**message, "tensors": len(tensors)}).encode(), *tensors]:
        send(channel, frame)


def describe(tf: Any, spec: Any) -> Any:
    if isinstance(spec, dict):
        return {key: describe(tf, item) for key, item in spec.items()}
    if isinstance(spec, tuple):
        return [describe(tf, item) for item in spec]
    if isinstance(spec, tf.data.DatasetSpec):
        return {"class": "Dataset", "element": describe(tf, spec.element_spec)}
    if not hasattr(spec, "dtype"):
        return None
    shape = None if spec.shape.rank is None else spec.shape.as_list()
    return {"class": type(spec).__name__[: -len("Spec")], "dtype": spec.dtype.name, "shape": shape}


def busy_seconds() -> float:
    """What all programs have used of the cores that this one may use."""
    cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    ticks = sum(int(row[column]) for row in rows if row and row[0] in cores for column in (1, 2, 3, 6, 7, 8))
    return ticks / os.sysconf("SC_CLK_TCK")


def measure(tf: Any, dataset: Any, seconds: float) -> dict[str, Any]:
    """Times a stretch of the first pass or, if that ends too soon, whole later passes with their start-up."""

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def discard(iterator: Any, wanted: Any) -> Any:
        def step(count: Any, _: Any) -> Any:
            found = iterator.get_next_as_optional().has_value()
            return count + tf.cast(found, tf.int64), found

        start = (tf.constant(0, tf.int64), True)
        return tf.while_loop(lambda count, found: found & (count < wanted), step, start, parallel_iterations=1)[0]

    def read(iterator: Any, duration: float, unit: int = 1) -> tuple[dict[str, Any], bool]:
        """Reads a multiple of `unit` elements, and tells whether the data ended."""
        start, cpu_start = time.perf_counter(), time.process_time()
        count, units = 0, 1
        while True:
            found = int(discard(iterator, tf.constant(units * unit, tf.int64)))
            count += found
            elapsed = time.perf_counter() - start
            has_ended = found < units * unit
            if has_ended or elapsed + elapsed / (count // unit) / 2 >= duration:
                return {
                    "elements": count,
                    "seconds": elapsed,
                    "cpu_seconds": time.process_time() - cpu_start,
                }, has_ended
            # Elements that waited in a buffer come quickly, so the rate so far is trusted only for a doubling.
            units = max(1, int(count // unit * min(1.0, (duration - elapsed) / elapsed)))

    def timed(iterator: Any, unit: int) -> tuple[dict[str, Any], bool]:
        busy = busy_seconds()
        halves, ends = zip(*(read(iterator, seconds / 2, unit) for _ in range(2)))
        both = {key: sum(half[key] for half in halves) for key in halves[0]}
        least, most = sorted(half["elements"] / half["seconds"] for half in halves)
        room = both["seconds"] * len(os.sched_getaffinity(0))
        busy = busy_seconds() - busy
        was_busy = busy > 0.75 * room and busy - both["cpu_seconds"] > 0.25 * room
        return {**both, "least_rate": least, "most_rate": most, "was_busy": was_busy}, any(ends)

    iterator = iter(dataset)
    length = 0
    # The first element fills the shuffle buffers, and the warm-up lets AUTOTUNE settle.
    for duration in (0.0, seconds / 4, seconds):
        stretch, has_ended = read(iterator, duration) if duration < seconds else timed(iterator, 1)
        length += stretch["elements"]
        if has_ended:
            break
    if not has_ended or length == 0:
        return stretch
    iterator = iter(dataset.repeat())
    read(iterator, 0.0)
    stretch, _ = timed(iterator, length)
    return {**stretch, "passes": stretch["elements"] // length}


@contextlib.contextmanager
def leaving_no_trace(tf: Any) -> Iterator[None]:
    """Gives each cache a new file among the temporary ones, and passes by snapshots and the tf.data service."""
    cache = tf.data.Dataset.cache
    service = importlib.import_module("tensorflow.python.data.experimental.ops.data_service_ops")

    def cache_aside(self: Any, filename: Any = "", name: str | None = None) -> Any:
        # The datasets that a function makes would all share one file.
        is_on_disk = tf.executing_eagerly() and bool(filename != "")
        return cache(self, os.path.join(tempfile.mkdtemp(), "cache") if is_on_disk else "", name=name)

    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(tf.data.Dataset, "cache", cache_aside))
        patches.enter_context(mock.patch.object(tf.data.Dataset, "snapshot", lambda self, *_, **__: self))
        patches.enter_context(mock.patch.object(service, "_distribute", lambda *_, **__: lambda ds: ds))
        yield


@contextlib.contextmanager
def without_chance(tf: Any) -> Iterator[None]:
    """Gives one seed to all that has none, and keeps parallel stages in order."""
    seeds = importlib.import_module("tensorflow.python.framework.random_seed")
    get_seed = seeds.get_seed

    def seeded(op_seed: Any) -> Any:
        pair = get_seed(op_seed)
        return get_seed(1) if pair[0] is None else pair

    def ordered(method: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(method)

        def call(*arguments: Any, **keywords: Any) -> Any:
            bound = signature.bind(*arguments, **keywords)
            if bound.arguments.get("deterministic") is False:
                bound.arguments["deterministic"] = True
            return method(*bound.args, **bound.kwargs)

        return call

    random.seed(1)
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(seeds, "get_seed", seeded))
        for name in ("map", "interleave", "batch"):
            patches.enter_context(mock.patch.object(tf.data.Dataset, name, ordered(getattr(tf.data.Dataset, name))))
        yield


def in_order(tf: Any, dataset: Any) -> Iterator[Any]:
    options = tf.data.Options()
    options.deterministic = True
    return iter(dataset.with_options(options) if dataset.options().deterministic is False else dataset)


class DatasetMade(BaseException):
    """Ends a script before it trains."""


def stop_after_last_assignment(block: list[ast.stmt], variable: str) -> None:
    def assigns(statement: ast.AST) -> bool:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef, ast.Lambda)):
            return False
        if isinstance(statement, ast.Name):
            return statement.id == variable and isinstance(statement.ctx, ast.Store)
        return any(map(assigns, ast.iter_child_nodes(statement)))

    places = [place for place, statement in enumerate(block) if assigns(statement)]
    if places:
        last = block[places[-1]]
        if isinstance(last, (ast.If, ast.With)):
            stop_after_last_assignment(last.body, variable)
            stop_after_last_assignment(getattr(last, "orelse", []), variable)
        block.insert(places[-1] + 1, ast.parse(f"__made__(lambda: {variable})").body[0])


def run_script(tf: Any, order: dict[str, Any]) -> Any:
    """Runs the script as the main program, with no flags, until its variable has its last value."""
    variable = order["variable"]
    tree = ast.parse(Path(order["copy"]).read_text(encoding="utf-8-sig"), order["name"])
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.FunctionDef) and node.body[0].lineno == order["function_line"]:
            stop_after_last_assignment(node.body, variable)
            node.body.insert(0, ast.parse("__calls__.append(None)").body[0])
    if not order["function_line"] and not any(
        isinstance(node, ast.Global) and variable in node.names for node in ast.walk(tree)
    ):
        stop_after_last_assignment(tree.body, variable)
    calls: list[None] = []
    found = []

    def made(value: Callable[[], Any]) -> None:
        if not order["function_line"] or len(calls) > order["earlier_calls"]:
            found.append(value())
            raise DatasetMade

    module = types.ModuleType("__main__")
    vars(module).update(__file__=order["name"], __made__=made, __calls__=calls)
    tf.random.set_seed(None)
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(sys, "argv", [order["name"]]))
        patches.enter_context(
            mock.patch.object(sys, "path", [os.path.dirname(os.path.abspath(order["name"])), *sys.path])
        )
        patches.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = module
        with contextlib.suppress(DatasetMade, SystemExit):
            exec(compile(tree, order["copy"], "exec", dont_inherit=True), vars(module))
        if not found and variable not in vars(module):
            raise RuntimeError(f"it ended before it had made {variable}")
        value = found[0] if found else vars(module)[variable]
        return value() if order["is_called"] else value


def build(tf: Any, path: str) -> Any:
    tf.random.set_seed(None)
    # AutoGraph converts only the functions of a module that it can find, so the file is imported and not just run.
    file = Path(path)
    sys.path.insert(0, str(file.parent))
    try:
        importlib.invalidate_caches()
        sys.modules.pop(file.stem, None)
        return importlib.import_module(file.stem).build_dataset()
    finally:
        sys.path.remove(str(file.parent))


def serve(tf: Any, channel: socket.socket) -> None:
    with leaving_no_trace(tf):
        answer_requests(tf, channel)


def answer_requests(tf: Any, channel: socket.socket) -> None:
    elements: Iterator[Any] = iter(())
    of_script: Iterator[Any] = iter(())
    for request in map(json.loads, channel.makefile(encoding="utf-8")):
        try:
            if "open" not in request:
                element = next(of_script if "of_script" in request else elements)
                reply(channel, {}, importlib.import_module("millrace_capture").serialized_parts(element))
                continue
            elements = of_script = iter(())
            if "measure" in request:
                reply(channel, measure(tf, build(tf, request["open"]), request["measure"]))
            elif "profile" in request:
                profiler = importlib.import_module("export_profiler")
                order = {**request["profile"], "file": request["open"]}
                profiler.report(tf, order, lambda capture: send(channel, json.dumps(capture).encode()))
            elif "script" in request:
                os.chdir(request["script"]["directory"])
                with without_chance(tf):
                    elements = in_order(tf, build(tf, request["open"]))
                with without_chance(tf):
                    dataset = run_script(tf, request["script"])
                of_script = in_order(tf, dataset)
                reply(channel, {"element": describe(tf, dataset.element_spec)})
            else:
                dataset = build(tf, request["open"])
                elements = iter(dataset)
                reply(channel, {"element": describe(tf, dataset.element_spec)})
        except StopIteration:
            reply(channel, {"end": True})
        except ModuleNotFoundError as error:
            reply(
                channel, {"error": f"ModuleNotFoundError: {error}", "missing_module": error.name or "that it imports"}
            )
        except Exception as error:
            reply(channel, {"error": f"{type(error).__name__}: {getattr(error, 'message', error)}"})


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # An input pipeline needs no accelerator, and a training job may be using it.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # Millrace removes this folder, however the run ends.
    os.environ["TMPDIR"] = os.path.dirname(os.path.abspath(__file__))
    sys.path.append(os.environ["TMPDIR"])
    try:
        import tensorflow

        version = tensorflow.__version__
    except Exception as error:
        reply(channel, {"missing": str(error)})
        return
    reply(channel, {"version": version})
    serve(tensorflow, channel)


if __name__ == "__main__":
    main()

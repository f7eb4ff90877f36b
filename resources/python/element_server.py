"""Runs exported pipelines in TensorFlow for Millrace, which starts it with a socket as standard input.

A request is one line of JSON. A reply is a frame of JSON, then as many frames of serialized TensorProtos as its
"tensors" says. A frame is its length in eight little-endian bytes, then its bytes.
"""

# Annotations stay unevaluated, so that any Python that can have TensorFlow 2 runs this.
from __future__ import annotations

import contextlib
import glob
import importlib
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

LONGEST_NESTED_DATASET = 1000


def reply(channel: socket.socket, message: dict[str, Any], tensors: Sequence[bytes] = ()) -> None:
    for frame in [json.dumps({**message, "tensors": len(tensors)}).encode(), *tensors]:
        channel.sendall(len(frame).to_bytes(8, "little") + frame)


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


def flatten(tf: Any, element: Any) -> Iterator[Any]:
    for leaf in tf.nest.flatten(element):
        if isinstance(leaf, tf.SparseTensor):
            yield from (leaf.indices, leaf.values, leaf.dense_shape)
        elif isinstance(leaf, tf.RaggedTensor):
            yield leaf.flat_values
            yield from (tf.cast(splits, tf.int64) for splits in leaf.nested_row_splits)
        elif isinstance(leaf, tf.data.Dataset):
            for member in leaf.take(LONGEST_NESTED_DATASET):
                yield from flatten(tf, member)
        elif leaf is not None:
            yield leaf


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

    iterator = iter(dataset)
    length = 0
    # The first element fills the shuffle buffers, and the warm-up lets AUTOTUNE settle.
    for duration in (0.0, seconds / 4, seconds):
        stretch, has_ended = read(iterator, duration)
        length += stretch["elements"]
        if has_ended:
            break
    if not has_ended or length == 0:
        return stretch
    iterator = iter(dataset.repeat())
    read(iterator, 0.0)
    stretch, _ = read(iterator, seconds, length)
    return {**stretch, "passes": stretch["elements"] // length}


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


@contextlib.contextmanager
def sorted_listings(tf: Any) -> Iterator[set[str]]:
    """Lists files in Millrace's order instead of the file system's. Gives the functions for which that mattered."""
    reordered: set[str] = set()

    def sorting(function: Callable[..., Any], title: str) -> Callable[..., Any]:
        def listing(*arguments: Any, **keywords: Any) -> Any:
            found = function(*arguments, **keywords)
            paths = list(found)
            if paths != sorted(paths):
                reordered.add(title)
            return sorted(paths) if isinstance(found, list) else iter(sorted(paths))

        return listing

    listers = [
        (tf.io.gfile, "tf.io.gfile", ["glob", "listdir"]),
        (glob, "glob", ["glob"]),
        (os, "os", ["listdir"]),
        (Path, "Path", ["glob", "rglob", "iterdir"]),
    ]
    with contextlib.ExitStack() as patches:
        for owner, title, names in listers:
            for name in names:
                patches.enter_context(mock.patch.object(owner, name, sorting(getattr(owner, name), f"{title}.{name}")))
        yield reordered


def serve(tf: Any, channel: socket.socket) -> None:
    elements: Iterator[Any] = iter(())
    for request in map(json.loads, channel.makefile(encoding="utf-8")):
        try:
            if "open" not in request:
                reply(channel, {}, [tf.io.serialize_tensor(part).numpy() for part in flatten(tf, next(elements))])
                continue
            elements = iter(())
            if "measure" in request:
                reply(channel, measure(tf, build(tf, request["open"]), request["measure"]))
            else:
                with sorted_listings(tf) as reordered:
                    dataset = build(tf, request["open"])
                elements = iter(dataset)
                reply(
                    channel, {"element": describe(tf, dataset.element_spec), "reordered": ", ".join(sorted(reordered))}
                )
        except StopIteration:
            reply(channel, {"end": True})
        except Exception as error:
            reply(channel, {"error": f"{type(error).__name__}: {getattr(error, 'message', error)}"})


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # An input pipeline needs no accelerator, and a training job may be using it.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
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

"""A document's or a script's elements as NumPy arrays, for PyTorch, JAX or plain Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .engine import Feed, Packing, Pass, Pipeline, is_leaf


class Ragged(NamedTuple):
    """Row i is `values[row_splits[i]:row_splits[i + 1]]`. The values may be ragged in turn."""

    values: Any
    row_splits: Any


class Sparse(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


def assembled(element: Any, leaves: Iterator[list[str]], arrays: Iterator[Any]) -> Any:
    if is_leaf(element):
        values, *more = (next(arrays) for _ in next(leaves))
        if element["class"] == "SparseTensor":
            return Sparse(values, *more)
        for splits in reversed(more):
            values = Ragged(values, splits)
        return values
    if isinstance(element, dict):
        return {key: assembled(child, leaves, arrays) for key, child in element.items()}
    return None if element is None else tuple(assembled(child, leaves, arrays) for child in element)


class Epoch(Iterator[Any]):
    """One pass. After an element's error it goes on with the next element."""

    def __init__(self, feed: Feed, position: bytes | None = None) -> None:
        self.feed, self.number = feed, feed.passes
        self.reader = Pass(feed, Packing.SINGLE, position)
        self.has_ended = False

    def __next__(self) -> Any:
        count = 0
        try:
            while not count:
                count, arrays = self.reader.poll()
        except StopIteration:
            self.has_ended = True
            raise
        return assembled(self.feed.element, iter(self.feed.leaves), iter(arrays))


class Loader:
    """Each loop over it is an epoch: caches stay, and shuffles take their next order."""

    def __init__(self, pipeline: Pipeline, workers: int, worker_index: int) -> None:
        self._pipeline, self._shard = pipeline, (workers, worker_index)
        self._feed = Feed(pipeline, "", *self._shard)
        self._epoch: Epoch | None = None
        self._is_resumed = False

    def __iter__(self) -> Iterator[Any]:
        if not self._is_resumed or self._epoch is None:
            self._epoch = Epoch(self._feed)
        self._is_resumed = False
        return self._epoch

    def __len__(self) -> int:
        if self._feed.cardinality < 0:
            state = "never ends" if self._feed.cardinality == -1 else "has a length that only reading it can tell"
            raise TypeError(f"the dataset {state}; take, or assert_cardinality, gives it a known length")
        return self._feed.cardinality

    def __bool__(self) -> bool:
        return True

    def state_dict(self) -> dict[str, Any]:
        """The position in the latest epoch, with shuffle buffers and caches, as plain values."""
        if self._epoch is None:
            return {"epoch": 0, "position": None, "has_ended": False}
        epoch = self._epoch
        return {"epoch": epoch.number, "position": epoch.reader.position(), "has_ended": epoch.has_ended}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next loop goes on from there. If the state is refused, the loader stays as it was."""
        feed = Feed(self._pipeline, "", *self._shard)
        feed.passes = state["epoch"]
        epoch = None if state["position"] is None else Epoch(feed, state["position"])
        if epoch is not None:
            epoch.has_ended = state["has_ended"]
        self._feed, self._epoch, self._is_resumed = feed, epoch, not state["has_ended"]

    def save_profile(self, path: str | os.PathLike[str]) -> None:
        """Of the job so far, with its real step time, for Millrace's window or `millrace-cli report`."""
        self._feed.save_profile(path)


def load(file: str | os.PathLike[str], dataset: str = "", *, workers: int = 1, worker_index: int = 0) -> Loader:
    """Opens a `.millrace` document or a script. `dataset` names an output; the default is the one that is trained on.

    With `workers`, it gives one worker's share, as TensorFlow's auto-sharding does.
    """
    if not 0 <= worker_index < workers:
        raise ValueError(f"worker_index must be from 0 to workers - 1, not {worker_index} of {workers}")
    return Loader(Pipeline(file, dataset), workers, worker_index)

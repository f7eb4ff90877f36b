"""A tf.data.Dataset whose elements come from the engine."""

from __future__ import annotations

import atexit
import logging
import math
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from millrace_capture import LazyModule, tf

from .engine import Error, Feed, Packing, Pass, library

dataset_ops: Any = LazyModule("tensorflow.python.data.ops.dataset_ops")
deprecation: Any = LazyModule("tensorflow.python.util.deprecation")

# Taking a row out of a stack copies it, and is otherwise cheaper than cutting it out of joined values.
LARGEST_STACKED_BYTES = 256 << 10
PROFILE_INTERVAL_SECONDS = 30
INTERRUPT_GRACE_POLLS = 3


def leaves_in(element_spec: Any) -> list[Any]:
    return [spec for spec in tf.nest.flatten(element_spec) if spec._flat_tensor_specs]


def can_hand_over(element_spec: Any) -> bool:
    leaves = leaves_in(element_spec)
    return bool(leaves) and all(
        spec.ragged_rank > 0
        if type(spec) is tf.RaggedTensorSpec
        else type(spec) in (tf.TensorSpec, tf.SparseTensorSpec)
        for spec in leaves
    )


def suits_stacking(element_spec: Any, batch_size: int | None) -> bool:
    """Whether nearly all elements have one small shape."""
    size = 0
    for spec in tf.nest.flatten(element_spec):
        if type(spec) is not tf.TensorSpec or spec.shape.rank is None:
            return False
        dims = [batch_size if axis == 0 and dim is None else dim for axis, dim in enumerate(spec.shape)]
        if None in dims:
            return False
        size += math.prod(dim or 0 for dim in dims) * spec.dtype.size
    return size <= LARGEST_STACKED_BYTES


class Parcels(Iterator[tuple[Any, ...]]):
    """One pass, for `from_generator`. It is no generator, since that would end at an element's error."""

    def __init__(self, source: Source) -> None:
        self.source, self.count = source, 0
        self.reader = Pass(source.feed, source.packing)

    def wait(self) -> tuple[int, list[Any]]:
        interrupts, polls_since = library().millraceInterrupts(), 0
        while not (parcel := self.reader.poll())[0]:
            polls_since += library().millraceInterrupts() != interrupts
            if polls_since >= INTERRUPT_GRACE_POLLS and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                raise KeyboardInterrupt
        return parcel

    def __next__(self) -> tuple[Any, ...]:
        try:
            count, arrays = self.wait()
        except StopIteration:
            self.source.save_profile()
            raise
        self.count += count
        # TensorFlow will not ask for the end, and a cache is complete only once that is reached.
        if self.count == self.source.length and next(self, None) or 0 <= self.source.length < self.count:
            raise RuntimeError(f"the engine gave more than the dataset's {self.source.length} elements")
        if time.monotonic() > self.source.next_profile_time:
            self.source.save_profile()
        return tuple(arrays)


class Source:
    def __init__(self, feed: Feed, original: Any, batch_size: int | None, profile: Path | None) -> None:
        self.feed, self.spec, self.length = feed, original.element_spec, int(original.cardinality())
        self.profile, self.next_profile_time = profile, math.inf
        self.packing = Packing.STACKED if suits_stacking(self.spec, batch_size) else Packing.JOINED
        if profile:
            # The step is the time between two requests, so nothing may be handed over ahead.
            self.packing, self.next_profile_time = Packing.SINGLE, time.monotonic() + PROFILE_INTERVAL_SECONDS
            atexit.register(self.save_profile)

    def save_profile(self) -> None:
        if self.profile and self.feed.passes:
            self.next_profile_time = time.monotonic() + PROFILE_INTERVAL_SECONDS
            try:
                self.feed.save_profile(self.profile)
            except Error as error:
                logging.getLogger("millrace").warning(f"millrace: no profile was written: {error}")

    def element_of(self, *parts: Any) -> Any:
        rest = iter(parts)

        def leaf(spec: Any) -> Any:
            if isinstance(spec, tf.SparseTensorSpec):
                return tf.SparseTensor(next(rest), next(rest), next(rest))
            if isinstance(spec, tf.RaggedTensorSpec):
                values = next(rest)
                splits = [tf.cast(next(rest), spec.row_splits_dtype) for _ in range(spec.ragged_rank)]
                return tf.RaggedTensor.from_nested_row_splits(values, splits, validate=False)
            return next(rest) if spec._flat_tensor_specs else None

        return tf.nest.pack_sequence_as(self.spec, [leaf(spec) for spec in tf.nest.flatten(self.spec)])

    def part_specs(self) -> list[Any]:
        parts = []
        for spec in leaves_in(self.spec):
            parts += [
                tf.TensorSpec(part.shape, tf.int64 if index and type(spec) is tf.RaggedTensorSpec else part.dtype)
                for index, part in enumerate(tf.nest.flatten(spec, expand_composites=True))
            ]
        return parts

    def elements_of_joined(self, *arrays: Any) -> Any:
        shapes = arrays[1::2]
        sizes = [tf.reduce_prod(each, axis=1) for each in shapes]
        bounds = [tf.cumsum(each, exclusive=True)[:, None] for each in sizes], [each[:, None] for each in sizes]

        def cut(starts: Any, lengths: Any, dims: Any) -> Any:
            parts = [tf.reshape(tf.slice(*each[:3]), each[3]) for each in zip(arrays[::2], starts, lengths, dims)]
            for part, spec in zip(parts, self.part_specs()):
                part.set_shape(spec.shape)
            return self.element_of(*parts)

        rows = tf.data.Dataset.from_tensor_slices((tuple(bounds[0]), tuple(bounds[1]), shapes))
        return rows.map(tf.autograph.experimental.do_not_convert(cut))

    def dataset(self) -> Any:
        plain, parts = tf.autograph.experimental.do_not_convert, self.part_specs()
        if self.packing is Packing.JOINED:
            shapes = tf.TensorSpec([None, None], tf.int64)
            parts = [each for part in parts for each in (tf.TensorSpec([None], part.dtype), shapes)]
        elif self.packing is Packing.STACKED:
            parts = [part._batch(None) for part in parts]
        # With `output_signature`, each array would be copied.
        with deprecation.silence():
            result = tf.data.Dataset.from_generator(
                lambda: Parcels(self), tuple(part.dtype for part in parts), tuple(part.shape for part in parts)
            )
        if self.packing is Packing.JOINED:
            result = result.flat_map(plain(lambda *arrays: self.elements_of_joined(*arrays)))
        elif self.packing is Packing.STACKED:
            result = result.unbatch()
        else:
            result = result.map(plain(lambda *arrays: self.element_of(*arrays)))
        result = dataset_ops._RestructuredDataset(result, self.spec)
        if self.length == tf.data.UNKNOWN_CARDINALITY:
            return result
        # An empty tail that TensorFlow takes for endless gives the length. `assert_cardinality` would keep a later
        # `ignore_errors` from ever ending.
        nothing = result.take(0).filter(plain(lambda *_: False)).repeat()
        return result.concatenate(nothing).take(self.length)

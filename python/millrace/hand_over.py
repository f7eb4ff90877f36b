"""A tf.data.Dataset whose elements come from the engine."""

from __future__ import annotations

import atexit
import itertools
import logging
import math
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from millrace_capture import LazyModule, np, tf

from .engine import Error, Feed, Packing, Pass, library

dataset_ops: Any = LazyModule("tensorflow.python.data.ops.dataset_ops")
generator_ops: Any = LazyModule("tensorflow.python.data.ops.from_generator_op", dataset_ops.module_names[0])
unbatch_ops: Any = LazyModule("tensorflow.python.data.ops.unbatch_op", dataset_ops.module_names[0])
deprecation: Any = LazyModule("tensorflow.python.util.deprecation")

# Past this, copying an element into a stack and out again costs more than handing it over by itself.
LARGEST_STACKED_BYTES = 512 << 10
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


def packing_for(element_spec: Any, batch_size: int | None) -> Packing:
    least_bytes, has_one_shape = 0, True
    for spec in tf.nest.flatten(element_spec):
        dims = list(spec.shape) if type(spec) is tf.TensorSpec and spec.shape.rank is not None else [None, None]
        dims = [batch_size if axis == 0 and dim is None else dim for axis, dim in enumerate(dims)]
        has_one_shape &= None not in dims
        least_bytes += math.prod(dim or 1 for dim in dims) * (spec.dtype.size if type(spec) is tf.TensorSpec else 0)
    if least_bytes > LARGEST_STACKED_BYTES:
        return Packing.SINGLE
    return Packing.STACKED if has_one_shape else Packing.JOINED


class Parcels(Iterator[tuple[Any, ...]]):
    """One pass. It is no generator, since that would end at an element's error."""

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
        self.packing = packing_for(self.spec, batch_size)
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

    def parcels(self, parts: list[Any]) -> Any:
        """`from_generator` would copy each array, and has more functions for TensorFlow to prepare on each pass."""
        plain, numbers = tf.autograph.experimental.do_not_convert, itertools.count()
        passes: dict[int, Parcels] = {}

        def begin() -> Any:
            passes[number := next(numbers)] = Parcels(self)
            return np.int64(number)

        def step(number: Any) -> tuple[Any, ...]:
            arrays = tf.numpy_function(lambda key: next(passes[int(key)]), [number], [part.dtype for part in parts])
            for array, part in zip(arrays := tf.nest.flatten(arrays), parts):
                array.set_shape(part.shape)
            return tuple(arrays)

        def end(number: Any) -> Any:
            passes.pop(int(number), None)
            return number

        return generator_ops._GeneratorDataset(
            tf.constant(0),
            plain(lambda _: tf.reshape(tf.numpy_function(begin, [], tf.int64), [])),
            plain(step),
            plain(lambda number: tf.numpy_function(end, [number], tf.int64)),
            tuple(parts),
        )

    def dataset(self) -> Any:
        plain, parts = tf.autograph.experimental.do_not_convert, self.part_specs()
        if self.packing is Packing.JOINED:
            shapes = tf.TensorSpec([None, None], tf.int64)
            result = self.parcels([each for part in parts for each in (tf.TensorSpec([None], part.dtype), shapes)])
            result = result.flat_map(plain(lambda *arrays: self.elements_of_joined(*arrays)))
        elif self.packing is Packing.STACKED:
            result = unbatch_ops._UnbatchDataset(self.parcels([part._batch(None) for part in parts]))
        else:
            result = self.parcels(parts)
            if any(type(spec) is not tf.TensorSpec for spec in leaves_in(self.spec)):
                result = result.map(plain(lambda *arrays: self.element_of(*arrays)))
        result = dataset_ops._RestructuredDataset(result, self.spec)
        if self.length == tf.data.UNKNOWN_CARDINALITY:
            return result
        # An empty tail that TensorFlow takes for endless gives the length. `assert_cardinality` would keep a later
        # `ignore_errors` from ever ending.
        with deprecation.silence():
            nothing = result.take(0).apply(tf.data.experimental.ignore_errors()).repeat()
        return result.concatenate(nothing).take(self.length)

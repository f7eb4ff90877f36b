"""Notices when the program begins to train, and finds the datasets that it has by then."""

from __future__ import annotations

import ast
import collections
import contextlib
import importlib
import inspect
import itertools
import re
import statistics
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn

from .hooks import classes_of, wrap
from .lazy import Json, tf
from .stage_calls import StageRecorder, call_of
from .user_code import calling_frames, is_users, parsed_file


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

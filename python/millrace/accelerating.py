"""Moves as much of a tf.data.Dataset to the engine as gives the same data there."""

from __future__ import annotations

import json
import logging
import os
import tempfile
from pathlib import Path
from typing import Any, TypeVar, cast

from millrace_capture import (
    DocumentBuilder,
    DocumentStage,
    Training,
    call_of,
    eager_context,
    tf,
    upstream_of,
    write_whole,
)

from .dataset_calls import call_behind, can_repeat, repeated
from .engine import Error, Feed, Pipeline, leaves_of
from .hand_over import Source, can_hand_over, leaves_in
from .obstacles import Obstacles, note_unseeded_layers, text_of

Dataset = TypeVar("Dataset")
LOG = logging.getLogger("millrace")
READERS = ("tfrecord", "text_lines", "fixed_length_records", "csv")
# Alone they gain less on the engine than handing their elements over costs.
LIGHT_OPS = "from_tensor_slices from_tensors range random shuffle take skip shard repeat prefetch cache zip".split()


class StaysWhole(Exception):
    """The message says why all of the dataset stays in TensorFlow."""


def has_several_workers() -> bool:
    cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
    in_cluster = sum(len(cluster.get(job, ())) for job in ("chief", "worker"))
    return bool(in_cluster > 1 or tf.distribute.get_strategy().extended._in_multi_worker_mode())


def fits(feed: Feed, dataset: Any) -> bool:
    ours, theirs = list(leaves_of(feed.element)), leaves_in(dataset.element_spec)
    lengths = {feed.cardinality, int(dataset.cardinality())} - {tf.data.UNKNOWN_CARDINALITY}
    return (len(lengths) < 2 and len(ours) == len(theirs)) and all(
        type(spec).__name__ == leaf["class"] + "Spec"
        and spec.dtype.name == leaf["dtype"]
        and spec.shape.is_compatible_with(leaf["shape"])
        for leaf, spec in zip(ours, theirs)
    )


class Acceleration:
    def __init__(self, dataset: Any, profile: Path | None) -> None:
        self.dataset, self.profile = dataset, profile
        # The stages that have moved, and by each that cannot, the reason.
        self.moved: set[DocumentStage] = set()
        self.reasons: dict[DocumentStage, str] = {}
        if eager_context.global_seed() is None:
            note_unseeded_layers()
        with tempfile.TemporaryDirectory(prefix="millrace-") as scratch:
            arrays = profile.with_suffix(".arrays") if profile else Path(scratch, "arrays")
            self.builder = DocumentBuilder(Training({"train": dataset}), str(arrays), call_behind)
            obstacles = Obstacles(self.builder)
            reasons = {stage: obstacles.reason_for(stage) for stage in self.builder.stages}
            document = Path(scratch, "job.millrace")
            document.write_text(self.builder.text(os.getcwd(), {}), errors="backslashreplace")
            for name, write in self.builder.definitions.files.items():
                write_whole(arrays / name, write)
            self.pipeline = Pipeline(document, warns=False)
        for stage, reason in reasons.items():
            if reason := reason or self.pipeline.problems.get(stage.id, ""):
                self.reasons[stage] = reason.replace("not_imported: ", "")

    def runs(self, stage: DocumentStage) -> bool:
        return self.reasons.keys().isdisjoint(upstream_of(stage))

    def from_engine(self, dataset: Any, stage: DocumentStage) -> Any:
        feed, stages = Feed(self.pipeline, stage.id), upstream_of(stage)
        if not fits(feed, dataset):
            raise StaysWhole(f"the engine would give “{stage.name}” another spec or length")
        if any(each.op == "shuffle" for each in stages & self.moved):
            raise StaysWhole("two of its branches share a shuffle")
        self.moved |= stages
        batches = [each for each in self.builder.stages if each in stages and each.op.endswith("batch")]
        size = batches[-1].call.arguments.get("batch_size") if batches else None
        return Source(feed, dataset, None if size is None else int(size), self.profile).dataset()

    def rebuilt(self, dataset: Any) -> Any:
        stage = self.builder.stage_of(dataset)
        if self.runs(stage) and can_hand_over(dataset.element_spec):
            is_worth_it = dataset is self.dataset or any(each.op not in LIGHT_OPS for each in upstream_of(stage))
            return self.from_engine(dataset, stage) if is_worth_it else dataset
        call = call_behind(dataset)
        if call is None or not can_repeat(call):
            return dataset
        moved_before = len(self.moved)
        again = repeated(dataset, call, self.rebuilt)
        return again if len(self.moved) > moved_before else dataset

    def options(self) -> Any:
        options = self.dataset.options().merge(tf.data.Options())
        policies = tf.data.experimental.AutoShardPolicy
        reads_files = any(each.op in READERS or "Dataset(" in text_of(each) for each in self.moved)
        if reads_files and options.experimental_distribute.auto_shard_policy in (policies.AUTO, policies.FILE):
            if has_several_workers() and not any(stage.op == "shard" for stage in self.builder.stages):
                raise StaysWhole(
                    "several workers split its files; shard it yourself, in distribute_datasets_from_function"
                )
            # Splitting it later then fails, where AUTO would split the elements of differently shuffled workers.
            options.experimental_distribute.auto_shard_policy = policies.FILE
        if self.profile:
            options.autotune.enabled = False
        return options

    def result(self) -> Any:
        result = self.rebuilt(self.dataset)
        blamed = next(iter(self.reasons), None)
        cause = f"“{blamed.name}” cannot move: {self.reasons[blamed]}" if blamed else "no array can hold its elements"
        if not self.moved:
            raise StaysWhole(cause)
        if result.element_spec != self.dataset.element_spec:
            raise StaysWhole("its later stages would get another spec")
        result = result.with_options(self.options())
        left = [stage.name for stage in self.builder.stages if stage not in self.moved]
        drawing = [stage.name for stage in self.builder.stages if stage in self.moved and stage.draws]
        draws = f" The draws of {', '.join(drawing)} are the engine's own, from the same distribution." * bool(drawing)
        if left:
            LOG.warning(
                f"millrace: {', '.join(left)} stay in TensorFlow, as {cause}. The rest runs on the engine.{draws}"
            )
        else:
            LOG.info(f"millrace: all {len(self.moved)} stages run on the engine.{draws}")
        return result


def accelerate(dataset: Dataset, *, profile: str | os.PathLike[str] | None = None) -> Dataset:
    """A `tf.data.Dataset` with the same spec, cardinality and elements, run by Millrace's engine as far as it can be.

    The logger "millrace" warns of what stays in TensorFlow, and why. With `profile`, that file gets a profile of the
    job, with its real step time: every 30 seconds, after each pass and at the exit.
    """
    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"millrace.accelerate takes a tf.data.Dataset, not {type(dataset).__name__}")
    # Capture must see the program's own stages.
    if call_of(dataset) is not None:
        return dataset
    try:
        if not tf.executing_eagerly():
            raise StaysWhole("it is built inside a tf.function or a graph")
        return cast(Dataset, Acceleration(dataset, None if profile is None else Path(profile).absolute()).result())
    except Exception as error:
        cause = error if isinstance(error, (StaysWhole, Error)) else f"it could not be read ({error!r})"
        LOG.warning(f"millrace: the whole dataset stays in TensorFlow, as {cause}.")
        return dataset

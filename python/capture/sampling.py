"""Reads copies of the captured datasets: a few elements for Millrace to compare, and a profile if one is wanted."""

from __future__ import annotations

import base64
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .dataset_graph import Graph, Stage, held_bytes, name_of, op_of
from .document import DocumentBuilder, DocumentStage, upstream_of
from .lazy import Json, tf
from .stage_calls import OP_NAME_PREFIX
from .timing import capture_text, measure, usual_seconds

SAMPLING_SECONDS = 1.5
MOST_SAMPLES = 8
MOST_SAMPLE_BYTES = 8e6
MOST_COPIED_BYTES = 5e8
LONGEST_NESTED_DATASET = 1000


def plain_parts(element: Any) -> Iterator[Any]:
    for leaf in tf.nest.flatten(element):
        if isinstance(leaf, tf.SparseTensor):
            yield from (leaf.indices, leaf.values, leaf.dense_shape)
        elif isinstance(leaf, tf.RaggedTensor):
            yield leaf.flat_values
            yield from (tf.cast(splits, tf.int64) for splits in leaf.nested_row_splits)
        elif isinstance(leaf, tf.data.Dataset):
            for member in leaf.take(LONGEST_NESTED_DATASET):
                yield from plain_parts(member)
        elif leaf is not None:
            yield leaf


def serialized_parts(element: Any) -> list[bytes]:
    """In the order in which Millrace flattens an element."""
    return [tf.io.serialize_tensor(part).numpy() for part in plain_parts(element)]


@dataclass
class Sample:
    first: Any = None
    elements: list[list[bytes]] = field(default_factory=list)
    # From the first element to the last.
    seconds: float = 0.0
    is_whole: bool = False
    error: str = ""

    def read(self, dataset: Any, scratch: str) -> None:
        try:
            graph = Graph.of(dataset)
            graph.detach(tempfile.mkdtemp(dir=scratch))
            # Without it, the elements would be made ahead, and their time would not show.
            options = tf.data.Options()
            options.autotune.enabled = False
            iterator = iter(graph.copy().with_options(options))
            while (
                len(self.elements) < MOST_SAMPLES
                and sum(len(part) for each in self.elements for part in each) < MOST_SAMPLE_BYTES
            ):
                start = time.perf_counter()
                element = next(iterator)
                self.seconds += time.perf_counter() - start if self.elements else 0
                self.first = self.first if self.elements else element
                self.elements.append(serialized_parts(element))
        except StopIteration:
            self.is_whole = True
        except Exception as error:
            self.error = f"{type(error).__name__}: {getattr(error, 'message', error)}"

    def seconds_each(self) -> float:
        return self.seconds / max(len(self.elements) - 1, 1)


def stages_to_sample(builder: DocumentBuilder, compares: bool) -> list[DocumentStage]:
    """Each Python stage, each output, and what comes before chance or before a buffer that takes long to fill."""
    wanted = set(builder.outputs.values()) if compares else set()
    for stage in builder.stages:
        is_first_draw = stage.draws and not any(each.draws for source in stage.inputs for each in upstream_of(source))
        fills_slowly = stage.op == "shuffle" and any(each.op in ("map", "interleave") for each in upstream_of(stage))
        if stage.needs_python or (compares and (is_first_draw or fills_slowly)):
            wanted.update(stage.inputs)
    blocked = {stage for stage in wanted if any(each.needs_python for each in upstream_of(stage))}
    wanted = wanted - blocked | {stage for stage in builder.stages if stage.needs_python}
    return [stage for stage in builder.stages if stage in wanted and stage.dataset is not None]


def take_samples(builder: DocumentBuilder, compares: bool, scratch: str) -> dict[DocumentStage, Sample]:
    """What has not come in time is done without. A Python stage gets its first element as its stand-in."""
    samples = {
        stage: Sample()
        for stage in stages_to_sample(builder, compares)
        if held_bytes(stage.dataset) < MOST_COPIED_BYTES
    }
    deadline = time.perf_counter() + SAMPLING_SECONDS
    for index, (stage, sample) in enumerate(samples.items()):
        reader = threading.Thread(target=sample.read, args=(stage.dataset, scratch), daemon=True)
        reader.start()
        reader.join(max(deadline - time.perf_counter(), 0) * 2 / (len(samples) - index + 1) + 0.1)
    for stage, sample in samples.items():
        if stage.needs_python and sample.elements:
            earlier = sum(samples[source].seconds_each() for source in stage.inputs if source in samples)
            seconds = round(max(sample.seconds_each() - earlier, 0), 6)
            stage.stand_in = {"element": builder.stand_in_text(stage, sample.first), "seconds": seconds}
    return samples


def jpeg_caveat(stage: DocumentStage) -> str:
    """Some builds of TensorFlow decode with IJG's libjpeg, whose colours differ from those of libjpeg-turbo."""
    texts = " ".join(text for each in upstream_of(stage) for argument in each.arguments for text in argument.values())
    maps = Path("/proc/self/maps")
    if "decode_jpeg" in texts or "decode_image" in texts:
        if maps.exists() and b"/libjpeg.so.9" in maps.read_bytes():
            return "your TensorFlow is built with another JPEG library than usual, which gives slightly other pixels"
    return ""


def write_samples(samples: dict[DocumentStage, Sample], folder: Path) -> list[Json]:
    written = []
    for number, (stage, sample) in enumerate(samples.items()):
        is_whole, elements = sample.is_whole, list(sample.elements)
        names = [
            [f"sample-{number}-{index}-{place}" for place in range(len(parts))] for index, parts in enumerate(elements)
        ]
        for name, content in zip(tf.nest.flatten(names), tf.nest.flatten(elements)):
            (folder / name).write_bytes(content)
        if elements or is_whole or sample.error:
            facts = {"is_whole": is_whole, "error": sample.error, "caveat": jpeg_caveat(stage)}
            written.append({"stage": stage.id, "elements": names, **facts})
    return written


def profile_text(
    builder: DocumentBuilder, name: str, seconds: float | None, step_ms: float, epochs: int, document: Json
) -> str:
    """Of one output, under the document's stages."""
    last = builder.outputs[name]
    dataset = builder.training.outputs[name]
    graph = Graph.of(dataset)
    by_name = {f"{OP_NAME_PREFIX}{stage.call.number}": stage for stage in builder.stages}
    owners: dict[str, Stage] = {}
    pending = [(graph.sources(graph.result)[0], last)]
    for op, reader in pending:
        # Some ops take no name.
        likely = next((stage for stage in [reader, *reader.inputs] if stage.op == op_of(op.op)), reader)
        stage = by_name.get(name_of(op), likely)
        owners[op.name] = Stage(stage.id, stage.name, stage.op)
        pending += [(source, stage) for source in graph.sources(op)]
    capture, nodes = measure(graph, owners, seconds or min(usual_seconds(dataset, graph), 60), step_ms / 1e3, epochs)
    stages = {stage.id: stage for stage in builder.stages}
    for node in nodes:
        if (holder := stages.get(node.holder.id)) and holder.lines:
            source = f"{holder.name}.{holder.arguments[0]['name']}".encode()
            lines: dict[int, int] = {}
            for op_name, ns in node.op_ns.items():
                if line := holder.lines.get(op_name):
                    lines[line] = lines.get(line, 0) + ns
            node.line_times = [
                {"source": base64.b64encode(source).decode(), "line": line, "ns": ns} for line, ns in lines.items()
            ]
    return capture_text({**capture, **document}, nodes)

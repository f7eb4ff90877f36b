"""Reads an output for up to two epochs, for Millrace to compare a patched program with the original."""

from __future__ import annotations

import hashlib
import tempfile
import time
from typing import Any

from .dataset_graph import Graph
from .lazy import Json, element_structure, np, tf
from .sampling import MOST_SAMPLE_BYTES, plain_parts
from .timing import element_taker

EPOCH_SECONDS = 3.0
MOST_DIGESTED = 32


def digest_of(part: Any) -> Any:
    """Floats may be rounded otherwise, so they give a sum in which each place has a weight of its own."""
    array = np.asarray(part.numpy())
    if array.dtype.kind not in "fc":
        return hashlib.sha1(tf.io.serialize_tensor(part).numpy()).hexdigest()
    values = array.real.astype(np.float64).reshape(-1)
    is_finite = np.isfinite(values)
    terms = np.where(is_finite, values, 0) * np.cos(np.arange(values.size))
    odd = int(np.flatnonzero(~is_finite).sum() + (~is_finite).sum())
    return {"shape": array.shape, "odd": odd, "sum": terms.sum(), "scale": float(np.abs(terms).sum())}


def read_epoch(dataset: Any, is_brief: bool = False) -> Json:
    kept: list[Any] = []
    size = count = 0
    start, cpu_start = time.perf_counter(), time.process_time()
    take = element_taker(iter(dataset))
    while (tensors := take()) is not None:
        count += 1
        if len(kept) == count - 1 < MOST_DIGESTED and size < 8 * MOST_SAMPLE_BYTES:
            kept.append(tensors)
            size += sum(4 * tensor.shape.num_elements() for tensor in tensors)
        if time.perf_counter() - start > EPOCH_SECONDS or (is_brief and count > len(kept)):
            break
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}
    elements = [list(plain_parts(element_structure.from_tensor_list(dataset.element_spec, each))) for each in kept]
    return {**times, "count": count, "is_whole": tensors is None, "elements": elements}


def read_for_proof(dataset: Any, draws: bool, epochs: int, scratch: str) -> Json:
    """With `draws`, a part counts as random if it holds floats or pictures, or if a second reading gives another."""

    def fresh() -> Any:
        graph = Graph.of(dataset)
        graph.detach(tempfile.mkdtemp(dir=scratch))
        return graph.copy()

    # It also warms the files and the functions up.
    trial, copy = read_epoch(fresh(), is_brief=True), fresh()
    readings = [read_epoch(copy)]
    readings += [read_epoch(copy)] if readings[0]["is_whole"] else []
    random_places = {
        place
        for one, other in zip(trial["elements"], readings[0]["elements"])
        for place, (part, again) in enumerate(zip(one, other))
        if digest_of(part) != digest_of(again) or (draws and (part.dtype.is_floating or part.shape.rank > 2))
    }
    for reading in readings:
        reading["elements"] = [
            [None if place in random_places else digest_of(part) for place, part in enumerate(parts)]
            for parts in reading["elements"]
        ]
    length = int(dataset.cardinality())
    facts = {"spec": str(dataset.element_spec), "cardinality": length, "count_varies": draws and length < 0}
    return {**facts, "repeats": epochs, "epochs": readings}

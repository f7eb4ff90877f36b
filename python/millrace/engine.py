"""The engine's C interface, which app/library/c_interface.cpp defines. Python's lock is free during each call."""

from __future__ import annotations

import ctypes
import enum
import functools
import json
import os
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

POINTER, INT64 = ctypes.c_void_p, ctypes.c_int64
SIGNATURES: dict[str, list[Any]] = {
    "Text": [POINTER, POINTER],
    "Release": [None, POINTER],
    "OpenPipeline": [POINTER, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_bool],
    "OpenFeed": [POINTER, POINTER, ctypes.c_char_p, INT64, INT64],
    "OpenPass": [POINTER, POINTER, INT64, ctypes.c_char_p, INT64],
    "Next": [INT64, POINTER, ctypes.c_int, POINTER, POINTER],
    "SavePosition": [ctypes.c_int, POINTER],
    "SaveProfile": [ctypes.c_int, POINTER, ctypes.c_char_p],
    "Interrupts": [INT64],
}
FORK_ADVICE = (
    "Millrace's engine cannot be used after a fork, which leaves its threads behind. It needs no worker processes: "
    "read it in the process that opened it, or start workers with spawn and open it in each."
)
OPEN_PASSES: weakref.WeakSet[Pass] = weakref.WeakSet()


class Error(RuntimeError):
    """A failure of the pipeline or its data. The text names the stage, the file and the record."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(code, text)
        # TensorFlow's name for it, such as "DataLoss".
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class Packing(enum.IntEnum):
    """As engine/feeding/parcel.h describes them."""

    SINGLE = 0
    STACKED = 1
    JOINED = 2


@functools.cache
def library() -> Any:
    # It must find its own protobuf and libjpeg before those that TensorFlow or PyTorch have made global.
    loaded = ctypes.CDLL(str(Path(__file__).with_name("libmillrace.so")), os.RTLD_NOW | os.RTLD_DEEPBIND)
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(loaded, "millrace" + name)
        function.restype, function.argtypes = result, parameters
    return loaded


def result_text() -> bytes:
    size = INT64()
    return ctypes.string_at(library().millraceText(ctypes.byref(size)), size.value)


def last_error() -> Error:
    return Error(*result_text().decode(errors="replace").split("\n", 1))


class Handle:
    """Keeps something of the engine's alive."""

    process = 0
    # Globals may be gone as the interpreter ends.
    current_process = staticmethod(os.getpid)

    def __init__(self, address: int | None) -> None:
        self.release = library().millraceRelease
        self.process, self.held = os.getpid(), address
        if not address:
            raise last_error()

    @property
    def address(self) -> int | None:
        if self.process != os.getpid():
            raise Error("FailedPrecondition", FORK_ADVICE)
        return self.held

    def __del__(self) -> None:
        if self.process == self.current_process():
            self.release(self.held)

    def __reduce__(self) -> Any:
        raise TypeError("Millrace's engine cannot be sent to another process; open it there")


class Pipeline(Handle):
    def __init__(self, file: str | os.PathLike[str], dataset: str = "", warns: bool = True) -> None:
        # A thread of the parent may have held a lock that this process would wait for.
        if any(each.process != os.getpid() for each in OPEN_PASSES):
            raise Error("FailedPrecondition", FORK_ADVICE)
        super().__init__(library().millraceOpenPipeline(os.fsencode(file), dataset.encode(), warns))
        # By the id of each stage that cannot run, the reason.
        self.problems: dict[str, str] = json.loads(result_text())


class Feed(Handle):
    def __init__(self, pipeline: Pipeline, stage: str = "", workers: int = 1, index: int = 0) -> None:
        super().__init__(library().millraceOpenFeed(pipeline.address, stage.encode(), workers, index))
        facts = json.loads(result_text())
        self.element, self.cardinality = facts["element"], int(facts["cardinality"])
        # For each leaf, the type of each of its parts.
        self.leaves: list[list[str]] = [
            ["int64", leaf["dtype"], "int64"]
            if leaf["class"] == "SparseTensor"
            else [leaf["dtype"], *["int64"] * (count - 1)]
            for leaf, count in zip(leaves_of(self.element), facts["parts"])
        ]
        self.passes = 0

    def save_profile(self, path: str | os.PathLike[str]) -> None:
        if library().millraceSaveProfile(self.address, os.fsencode(path)) < 0:
            raise last_error()


def is_leaf(element: Any) -> bool:
    return isinstance(element, dict) and isinstance(element.get("class"), str)


def leaves_of(element: Any) -> Iterator[dict[str, Any]]:
    if is_leaf(element):
        yield element
    else:
        for child in element.values() if isinstance(element, dict) else element or ():
            yield from leaves_of(child)


class Memory:
    """An array's place in the engine's memory, which lasts for as long as this does."""

    __slots__ = ("owner", "__array_interface__")

    def __init__(self, owner: Handle, address: int, shape: Sequence[int], dtype: str) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": tuple(shape), "typestr": dtype}


class Pass(Handle):
    def __init__(self, feed: Feed, packing: Packing, position: bytes | None = None) -> None:
        super().__init__(library().millraceOpenPass(feed.address, feed.passes, position, len(position or b"")))
        feed.passes += 1
        OPEN_PASSES.add(self)
        self.packing = packing
        self.types = [name if name == "string" else np.dtype(name).str for parts in feed.leaves for name in parts]

    def poll(self) -> tuple[int, list[Any]]:
        """How many elements came, perhaps none, and their arrays. StopIteration at the end."""
        delivery, layout = POINTER(), POINTER()
        size = library().millraceNext(self.address, self.packing, ctypes.byref(delivery), ctypes.byref(layout))
        if size < 0:
            raise last_error()
        if size == 0:
            OPEN_PASSES.discard(self)
            raise StopIteration
        if size == 1:
            return 0, []
        owner, numbers = Handle(delivery.value), iter((INT64 * size).from_address(layout.value or 0)[:])

        def take(dtype: str) -> Any:
            address, rank = next(numbers), next(numbers)
            return np.asarray(Memory(owner, address, [next(numbers) for _ in range(rank)], dtype))

        count, arrays = next(numbers), []
        for dtype in self.types:
            arrays.append(strings_of(take("|u1"), take("<i8")) if dtype == "string" else take(dtype))
            if self.packing is Packing.JOINED:
                arrays.append(take("<i8"))
        return count, arrays

    def position(self) -> bytes:
        if library().millraceSavePosition(self.address) < 0:
            raise last_error()
        return result_text()


def strings_of(characters: Any, ends: Any) -> Any:
    text, limits, strings = characters.tobytes(), ends.ravel().tolist(), np.empty(ends.size, object)
    strings[:] = [text[start:end] for start, end in zip([0, *limits], limits)]
    return strings.reshape(ends.shape)

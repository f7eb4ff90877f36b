"""Writes data/odd/*.tfrecord.gz: families of small irregular files, each record a name and a file.

Usage: python make_odd_files.py, then python record.py odd_files
"""

from __future__ import annotations

import itertools
import random
import struct
import zlib
from collections.abc import Iterator

import tensorflow as tf
from corpus import HERE

Family = Iterator[tuple[str, bytes]]
DATA = HERE / "data"


def noise(count: int) -> bytes:
    return random.Random(count).randbytes(count)


def damaged(name: str, whole: bytes, last: int) -> Family:
    """The file cut within its last bytes and at a few other places, with bytes added, and with bits flipped."""
    yield name, whole
    for cut in sorted({*range(1, last + 1), *range(last, len(whole), len(whole) // 7)}):
        yield f"{name} less {cut}", whole[:-cut]
    for extra in (1, 2, 4, 5, 8):
        yield f"{name} plus {extra}", whole + bytes(extra)
    for place in sorted(random.Random(name).sample(range(len(whole)), 12)):
        yield f"{name} flipped at {place}", whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :]


def wav_files() -> Family:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return kind + struct.pack("<I", len(body)) + body

    def form(code: int = 1, channels: int = 2, per_second: int = 32000, frame: int = 4, bits: int = 16) -> bytes:
        return struct.pack("<HHIIHH", code, channels, 8000, per_second, frame, bits)

    def riff(*chunks: bytes) -> bytes:
        return chunk(b"RIFF", b"WAVE" + b"".join(chunks))

    fmt, data = chunk(b"fmt ", form()), chunk(b"data", noise(16))
    kinds = ["LIST", "JUNK", "junk", "bext", "iXML", "qlty", "mext", "levl", "link", "axml", "fact", "PAD ", "id3 "]
    others = {kind: chunk(kind.encode(), b"abcd") for kind in kinds}
    others |= {"odd": chunk(b"JUNK", b"abc"), "padded": chunk(b"JUNK", b"abc") + b"\0", "fmt": fmt, "data": data}
    others |= {"overlong": chunk(b"LIST", bytes(99))[:12], "vast": b"LIST\xff\xff\xff\xff"}
    for (name, other), place in itertools.product(others.items(), range(3)):
        yield f"{name} at {place}", riff(*[fmt, data][:place], other, *[fmt, data][place:])
    for size in (0, 1, 2, 6, 7, 9):
        yield f"data of {size}", riff(fmt, chunk(b"data", noise(size)))
        yield f"data of {size} then LIST", riff(fmt, chunk(b"data", noise(size)), others["LIST"])
        yield f"format plus {size}", riff(chunk(b"fmt ", form() + bytes(size)), data)
    for field, value in [("code", 3), ("code", 65534), ("channels", 0), ("per_second", 1), ("frame", 2), ("bits", 8)]:
        yield f"{field} {value}", riff(chunk(b"fmt ", form(**{field: value})), data)
    yield "data first", riff(data, fmt)
    yield "no data", riff(fmt)
    yield "streamed", riff(fmt, b"data\xff\xff\xff\xff" + noise(16))
    yield from damaged("plain", riff(fmt, data), 5)


def bmp_files() -> Family:
    def bmp(width: int, height: int, bits: int, pixels: bytes, compression: int = 0) -> bytes:
        palette = noise(16) if bits <= 8 else b""
        start = 54 + len(palette)
        fields = (start + len(pixels), start, 40, width, height, 1, bits, compression, len(pixels))
        return b"BM" + struct.pack("<I4xIIiiHHII16x", *fields) + palette + pixels

    for bits, width, height in itertools.product((1, 4, 8, 16, 24, 32), (3, 4), (2, -2, 0)):
        yield f"{bits} bits {width} by {height}", bmp(width, height, bits, noise((width * bits + 31) // 32 * 8))
    for size in (6, 8, 10, 12, 14, 30):
        yield f"runs of {size}", bmp(4, 2, 8, b"\4\1" * (size // 2 - 1) + b"\0\1", 1)
    yield "bit fields", bmp(2, 2, 32, noise(16), 3)
    yield from damaged("plain", bmp(3, 2, 24, noise(24)), 5)


def png_files() -> Family:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    def png(colour: int, depth: int, before: bytes = b"", after: bytes = b"", rows: int = 2) -> bytes:
        size = (3 * depth * {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour] + 7) // 8
        pixels = b"".join(b"\0" + noise(size + row)[:size] for row in range(rows))
        palette = chunk(b"PLTE", noise(3 << depth)) if colour == 3 else b""
        head = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBB3x", 3, 2, depth, colour))
        return head + palette + before + chunk(b"IDAT", zlib.compress(pixels)) + after + chunk(b"IEND", b"")

    for colour, depths in {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}.items():
        for depth in depths:
            yield f"type {colour} of {depth} bits", png(colour, depth)
            if colour < 4:
                clear = chunk(b"tRNS", bytes(6) if colour == 2 else b"\0\1")
                yield f"type {colour} of {depth} bits with tRNS", png(colour, depth, clear)
    for kind in ("tEXt", "zTXt", "abCd", "ABCD", "IDAT", "IHDR"):
        other = chunk(kind.encode(), b"a\0b")
        yield f"{kind} before", png(2, 8, before=other)
        yield f"{kind} after", png(2, 8, after=other)
    for rows in (1, 3):
        yield f"{rows} rows", png(2, 8, rows=rows)
    yield from damaged("plain", png(2, 8), 18)


def jpeg_files() -> Family:
    for name in ("first", "mono", "layered", "press"):
        whole = (DATA / "img" / f"{name}.jpg").read_bytes()
        yield from damaged(name, whole, 4)
        endings = {"zeros": bytes(40), "half a marker": bytes(40) + b"\xff", "a comment": b"\xff\xfe\0\4hi"}
        endings |= {"a cut comment": b"\xff\xfe\0\x40hi", "a cut table": b"\xff\xdb\0\x43\0\1", "itself": whole}
        for ending, tail in endings.items():
            yield f"{name} ends in {ending}", whole[:-2] + tail
            yield f"{name} has {ending} before its end", whole[:-2] + tail + whole[-2:]
        yield f"{name} ends early", whole[:-30] + whole[-2:]


def gif_files() -> Family:
    yield from damaged("blink", (DATA / "formats" / "blink.gif").read_bytes(), 6)


def main() -> None:
    families = {"wav": wav_files, "bmp": bmp_files, "png": png_files, "jpeg": jpeg_files, "gif": gif_files}
    for kind, family in families.items():
        with tf.io.TFRecordWriter(str(DATA / "odd" / f"{kind}.tfrecord.gz"), "GZIP") as writer:
            for name, content in family():
                writer.write(name.encode().ljust(48) + content)


if __name__ == "__main__":
    main()

"""Each limit of docs/limits.md, and each size that must not be trusted, under a cap on memory and time."""

import gzip
import json
import os
import resource
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

HEADER = "import numpy as np\nimport tensorflow as tf\nD = tf.data.Dataset\nHUGE = 10**12\n"
MIB = 1 << 20
TENSOR_LIMIT = "past the limit of 8.59 GB"


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def record_header(length):
    return struct.pack("<Q", length) + masked_crc(struct.pack("<Q", length))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number * 8 + 2) + varint(len(payload)) + payload


def png(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(99)))


def jpeg(side):
    data = (Path(__file__).parents[1] / "conformance/data/basic/coffee.jpg").read_bytes()
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def gif(side, frames):
    frame = b"," + struct.pack("<HHHHB", 0, 0, side, side, 0) + b"\x02\x01\x00\x00"
    return b"GIF89a" + struct.pack("<HHBBB", side, side, 0, 0, 0) + frame * frames + b";"


def npy(description, shape):
    header = f"{{'descr': '{description}', 'fortran_order': False, 'shape': {shape}, }}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


def tensor_proto(dtype, *dims):
    return b"\x08" + varint(dtype) + field(2, b"".join(field(2, b"\x08" + varint(dim)) for dim in dims))


class LimitsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *words, memory=1000 * MIB):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

        return subprocess.run(
            [os.environ["MILLRACE_CLI"], *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=200,
            preexec_fn=None if os.environ.get("MILLRACE_SANITIZE") else cap,  # Sanitizers map terabytes.
        )

    def run_script(self, body, *words, **settings):
        (self.folder / "input.py").write_text(HEADER + body)
        return self.call("run", "input.py", *words, **settings)

    def assert_refused(self, result, message):
        self.assertEqual(result.returncode, 1, result.stderr[:999])
        self.assertIn(message, result.stderr[:999])

    def check_refusals(self, cases, **settings):
        for body, message in cases.items():
            with self.subTest(body[:99]):
                self.assert_refused(self.run_script(body, **settings), message)

    def write(self, name, content):
        (self.folder / name).write_bytes(content)

    def test_a_size_far_above_the_data_costs_nothing(self):
        self.write("lines", b"a\n" * 10)
        self.write("table", b"n\n" + b"1\n" * 10)
        self.write("records", (record_header(1) + b"a" + masked_crc(b"a")) * 10)
        for pipeline in [
            "ten.shuffle(HUGE)",
            "ten.prefetch(HUGE)",
            "ten.batch(HUGE).unbatch()",
            "ten.batch(HUGE, num_parallel_calls=HUGE).rebatch(HUGE).unbatch()",
            "ten.map(tf.range, HUGE).padded_batch(HUGE).unbatch()",
            "ten.map(tf.range).ragged_batch(HUGE).unbatch()",
            "ten.window(HUGE).flat_map(lambda window: window)",
            "ten.group_by_window(lambda x: x % 2, lambda key, group: group, HUGE)",
            "ten.interleave(D.from_tensors, HUGE, HUGE)",
            "ten.interleave(D.from_tensors, HUGE, HUGE, HUGE)",
            "ten.repeat(HUGE).take(10).take(tf.int64.max)",
            "tf.data.TextLineDataset('lines', buffer_size=HUGE, num_parallel_reads=HUGE)",
            "tf.data.TFRecordDataset('records', buffer_size=HUGE)",
            "tf.data.FixedLengthRecordDataset('lines', 2, buffer_size=HUGE)",
            "tf.data.experimental.CsvDataset('table', [0], buffer_size=HUGE, header=True)",
            "tf.data.experimental.make_csv_dataset('table', HUGE, num_epochs=1, shuffle_buffer_size=HUGE).unbatch()",
        ]:
            with self.subTest(pipeline):
                body = f"ten = D.range(10)\nds = {pipeline}"
                first = self.run_script(body, "--limit", "3", "--checkpoint", "at.ckpt")
                rest = self.run_script(body, "--restore", "at.ckpt")
                self.assertEqual(len((first.stdout + rest.stdout).splitlines()), 10, first.stderr + rest.stderr)

    def test_a_profile_with_a_huge_buffer_can_be_read_back(self):
        self.run_script("ds = D.range(10).shuffle(tf.int64.max).prefetch(tf.int64.max)")
        self.assertEqual(self.call("profile", "input.py", "--output", "run.millprof").returncode, 0)
        self.assertEqual(json.loads(self.call("report", "run.millprof", "--json").stdout)["elements"], 10)

    def test_tensors(self):
        calls = {
            "tf.one_hot(1, n)": TENSOR_LIMIT,
            "tf.fill([n], 1)": TENSOR_LIMIT,
            "tf.fill([n, n], 1)": TENSOR_LIMIT,
            "tf.tile([1], [n])": TENSOR_LIMIT,
            "tf.repeat(tf.zeros([1, 1000]), n // 10000, 0)": TENSOR_LIMIT,
            "tf.pad([1], [[n, n]])": TENSOR_LIMIT,
            "tf.range(n)": TENSOR_LIMIT,
            "tf.random.uniform([n])": TENSOR_LIMIT,
            "tf.math.bincount([n])": TENSOR_LIMIT,
            "tf.strings.reduce_join(tf.fill([n // 10**6], 'a' * 10**6))": TENSOR_LIMIT,
            "tf.io.serialize_tensor(tf.fill([n // 10**6], 'a' * 10**6))": TENSOR_LIMIT,
            "tf.strings.regex_replace('a' * 10**6, 'a', 'b' * 10**6)": TENSOR_LIMIT,
            "tf.io.decode_raw('a', tf.uint8, fixed_length=HUGE)": TENSOR_LIMIT,
            "tf.io.parse_single_example('', {'a': tf.io.FixedLenFeature([HUGE], tf.int64)})": TENSOR_LIMIT,
            "tf.zeros([n, 0])": "past the limit of 1073741824",
            "tf.zeros([1] * 9)": "at most 8 dimensions",
            "tf.image.resize(tf.zeros([1, 1, 1]), [10**5, 10**5])": "past the limit of 536870912",
            "tf.signal.rfft([1.0], [HUGE])": "the limit of 16777216",
        }
        self.check_refusals({f"ds = D.range(HUGE, HUGE + 1).map(lambda n: {c})": m for c, m in calls.items()})
        self.check_refusals({"ds = D.range(2).map(tf.range).padded_batch(2, [HUGE])": TENSOR_LIMIT})

    def test_headers_that_claim_too_much(self):
        image = "tf.io.decode_image(data)"
        wav = b"RIFF\0\0\0\0WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16) + b"data"
        for content, call, message in [
            (png(30000), image, "past the limit of 536870912"),
            (png(23000), image, "cannot hold 23000 by 23000 pixels"),
            (jpeg(60000), image, "past the limit of 536870912"),
            (jpeg(23000), image, "cannot hold 23000 by 23000 pixels"),
            (gif(40000, 1), image, "past the limit of 536870912"),
            (gif(1000, 1000), image, "537 or more frames"),
            (b"BM" + struct.pack("<8xI4xiiHH9x", 32, 20000, 20000, 1, 24), image, "truncated"),
            (wav + b"\xff" * 4, "tf.audio.decode_wav(data)", "not a valid WAV file"),
            (wav + bytes(4), "tf.audio.decode_wav(data, 1, HUGE)", TENSOR_LIMIT),
            (npy("<f4", (10**9,)), "np.load('data')", "0 bytes do not make"),
            (npy("|S0", (10**9,)), "np.load('data')", "only .npy arrays"),
            (tensor_proto(1, 10**9), "tf.io.parse_tensor(data, tf.float32)", "0 bytes do not make"),
            (tensor_proto(7, 10**9), "tf.io.parse_tensor(data, tf.string)", "cannot reshape 0 values"),
            (tensor_proto(7, 10**15, 0), "tf.io.parse_tensor(data, tf.string)", "past the limit of 1073741824"),
        ]:
            self.write("data", content)
            with self.subTest(content[:40]):
                body = f"ds = D.from_tensors('data').map(tf.io.read_file).map(lambda data: {call})"
                self.assert_refused(self.run_script(body), message)

    def test_records(self):
        self.write("past", record_header(1 << 40))
        self.write("short", record_header(2000 * MIB) + bytes(99))
        self.write("wide", b"," * 2 * 10**6)
        self.check_refusals(
            {
                "ds = tf.data.TFRecordDataset('past')": "past the limit of 2.15 GB",
                "ds = tf.data.TFRecordDataset('short')": "it is truncated",
                "ds = tf.data.FixedLengthRecordDataset('short', HUGE)": "whole records of 1000000000000",
                "ds = tf.data.experimental.CsvDataset('wide', [0])": "past the limit of 1000000 columns",
            }
        )

    def test_a_line_that_inflates_without_end(self):
        self.write("bomb", gzip.compress(b'"') + gzip.compress(b"a" * 16 * MIB) * 1000)
        cases = {
            "ds = tf.data.TextLineDataset('bomb', 'GZIP')": "line at byte 0 is past the limit of 1.07 GB",
            "ds = tf.data.experimental.CsvDataset('bomb', [''], 'GZIP')": "268 MB; a quote in it is never closed",
        }
        self.check_refusals(cases, memory=2000 * MIB)

    def test_large_files_are_refused_unread(self):
        for name in ["large.py", "large.millrace", "large.millprof", "large.ckpt"]:
            with (self.folder / name).open("wb") as file:
                file.truncate(10**10)
        self.assert_refused(self.call("run", "large.py"), "large.py has 10 GB, past the limit of 67.1 MB")
        self.assert_refused(self.call("run", "large.millrace"), "past the limit of 67.1 MB")
        self.assert_refused(self.call("report", "large.millprof"), "past the limit of 2.15 GB")
        self.assert_refused(self.run_script("ds = D.range(1)", "--restore", "large.ckpt"), "past the limit of 2.15 GB")
        self.check_refusals({"ds = D.from_tensors('large.py').map(tf.io.read_file)": TENSOR_LIMIT})

    def test_nesting(self):
        deep = "nested more than 100 deep"
        self.check_refusals(
            {
                "(" * 10**5: "syntax error",
                "-" * 10**5 + "1": deep,
                "[*" * 50000 + "[]" + "]" * 50000: deep,
                "[1 for a in " * 20000 + "[]" + "]" * 20000: deep,
                "1+" * 10**4 + "1": "past the limit of 2000",
                "def f(): f()\nf()": "more than 100 deep",
                "from functools import partial\nf = len\nfor i in range(50000): f = partial(f)\nf()": "4 MiB of stack",
                "a = []\na.append(a)\nds = D.from_tensors(a)": deep,
                "class A: pass\nfor i in range(999):\n  class A(A): pass": "more than 100 deep",
            }
        )

    @unittest.skipIf(os.environ.get("MILLRACE_SANITIZE"), "with a sanitizer's frames, the stack's limit may come first")
    def test_expressions_that_nest_across_calls(self):
        self.check_refusals(
            {"def f(): return f()" + "+1" * 200 + "\nf()": "expressions are nested more than 2500 deep"}
        )

    def test_a_long_chain_of_values_is_freed(self):
        result = self.run_script("a = None\nfor i in range(100000): a = [a]\na = None\nds = D.range(1)")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_scripts(self):
        self.check_refusals(
            {
                "a = 'a' * 10**4\nwhile True: b = a + a": "more than 50000000 steps",
                "a = 'a' * 10**4\nb = [str(a) for i in range(10**6)]": "more than 50000000 steps",
                "a = [0] * HUGE": "past the limit of 20000000",
                "a = range(HUGE)": "past the limit of 20000000",
                "a = ''.join(['a' * 10**4] * 10**6)": "past the limit of 20000000",
                "a = ('{0}' * 10**5).format('a' * 10**5)": "more than 50000000 steps",
                "a = ['a' * 10**5]\nfor i in range(60): a = [a, a]\nrepr(a)": "past the limit of 20000000",
            },
            memory=1500 * MIB,
        )

    def test_stages(self):
        chain = "def chain(d):\n  for i in range(2000): d = d.skip(0)\n  return d\n"
        self.check_refusals(
            {
                "for i in range(5001): ds = D.range(1)": "at most 5000 stages",
                chain + "ds = chain(D.range(1))": "past the limit of 1000 in a row",
                chain + "ds = D.range(1).flat_map(lambda x: chain(D.range(x)))": "past the limit of 1000 in a row",
                "ds = D.range(1)\nfor i in range(60): ds = D.zip(ds, ds)": "past the limit of 100000",
            }
        )

    def test_the_longest_chain_runs(self):
        result = self.run_script("ds = D.range(2)\nfor i in range(990): ds = ds.map(lambda x: x + 1)")
        self.assertEqual([json.loads(line)["values"] for line in result.stdout.splitlines()], [[990], [991]])

    def test_counts_in_captures_and_checkpoints(self):
        capture = {"format_version": 1, "cores": 1, "samples": [{}] * 9999, "traced": {"nodes": [{}] * 9999}}
        self.write("wide.millprof", b"MILLRACE CAPTURE\n" + json.dumps(capture).encode())
        self.assert_refused(self.call("report", "wide.millprof"), "past the limit of 1.07 GB")

        body = "ds = D.range(9).shuffle(5, seed=1)"
        self.run_script(body, "--limit", "1", "--checkpoint", "at.ckpt")
        header, _, saved = (self.folder / "at.ckpt").read_bytes().partition(b"\n")
        # The two iterators' keys and flags, the range's position, then the length of the shuffle's buffer.
        message = saved[:-4] + field(4, bytes(7) + varint(10**12))
        self.write("forged.ckpt", header + b"\n" + message + masked_crc(message))
        self.assert_refused(self.run_script(body, "--restore", "forged.ckpt"), "not a valid checkpoint")


if __name__ == "__main__":
    unittest.main()

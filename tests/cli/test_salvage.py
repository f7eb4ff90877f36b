"""records inspect finds all damage in a data set, and salvages exactly the records that are good."""

import gzip
import json
import random
import struct
import unittest
import zlib

from command_case import CommandCase


def table_entry(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [table_entry(byte) for byte in range(256)]


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(payload):
    length = struct.pack("<Q", len(payload))
    return length + masked_crc(length) + payload + masked_crc(payload)


def split_records(data):
    records = []
    at = 0
    while at < len(data):
        end = at + 16 + struct.unpack_from("<Q", data, at)[0]
        records.append(data[at:end])
        at = end
    return records


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]


RECORDS = [framed(b"record %03d" % i) for i in range(20)]
SIZE = len(RECORDS[0])
PLAIN = b"".join(RECORDS)


class SalvageTest(CommandCase):
    def salvage(self, content, decompress=bytes):
        """The faults that were listed, and the salvaged records."""
        (self.folder / "in").write_bytes(content)
        (self.folder / "out/in").unlink(missing_ok=True)
        report = json.loads(self.call("records", "inspect", "in", "--json", "--salvage", "out").stdout)
        self.assertEqual((self.folder / "in").read_bytes(), content)
        records = split_records(decompress((self.folder / "out/in").read_bytes()))
        self.assertEqual(report["records"], len(records))
        return report["files"][0]["damage"], records

    def test_a_flipped_byte_anywhere_costs_one_record(self):
        for index in (0, 7, 19):
            for within in range(0, SIZE, 3):
                damage, records = self.salvage(flipped(PLAIN, index * SIZE + within))
                places = [(fault["record"], fault["offset"], fault["skipped_bytes"]) for fault in damage]
                self.assertEqual(places, [(index, index * SIZE, SIZE)])
                self.assertEqual(records, RECORDS[:index] + RECORDS[index + 1 :])

    def test_lost_added_and_zeroed_bytes_cost_only_the_records_that_they_touch(self):
        at = 5 * SIZE + 15
        for content, lost in [
            (PLAIN[:at] + PLAIN[at + 4 :], {5}),
            (PLAIN[:at] + b"noise" * 9 + PLAIN[at:], {5}),
            (PLAIN[:at] + bytes(2 * SIZE) + PLAIN[at + 2 * SIZE :], {5, 6, 7}),
            (PLAIN[:-1], {19}),
            (PLAIN[: 3 - SIZE], {19}),
            (PLAIN + bytes(5000), set()),
            (flipped(flipped(PLAIN, at), at + SIZE), {5, 6}),
        ]:
            self.assertEqual(self.salvage(content)[1], [r for i, r in enumerate(RECORDS) if i not in lost])

    def test_records_inside_a_damaged_payload_are_not_salvaged(self):
        outer = flipped(framed(b"padding" + PLAIN), 13)
        self.assertEqual(self.salvage(RECORDS[0] + outer + RECORDS[1])[1], RECORDS[:2])

    def test_a_compressed_file_is_read_on_after_damage(self):
        draws = random.Random(1)
        for alphabet in (range(256), range(100, 220)):
            originals = [framed(bytes(draws.choices(alphabet, k=40000 + i))) for i in range(16)]
            for module in (gzip, zlib):
                packed = module.compress(b"".join(originals))
                middle = len(packed) // 3
                holed = packed[:middle] + b"\xff" * 50000 + packed[middle + 50000 :]
                damage, records = self.salvage(holed, module.decompress)
                self.assertIn("damaged", damage[-1]["cause"])
                self.assertEqual(records, [record for record in originals if record in records])
                self.assertEqual((records[:5], records[-6:]), (originals[:5], originals[-6:]))

    def test_an_unclosed_stream_and_the_members_after_a_bad_one_are_salvaged(self):
        writer = zlib.compressobj(wbits=31)
        damage, records = self.salvage(writer.compress(PLAIN) + writer.flush(zlib.Z_SYNC_FLUSH), gzip.decompress)
        self.assertEqual(records, RECORDS)
        self.assertIn("never closed", damage[0]["cause"])
        member = gzip.compress(PLAIN)
        self.assertEqual(self.salvage(flipped(member, len(member) - 6) + member, gzip.decompress)[1], RECORDS * 2)

    def test_a_data_set_is_scanned_whole(self):
        for name, content in {
            "a/part-0": PLAIN,
            "a/part-1": flipped(flipped(PLAIN, 13), 9 * SIZE),
            "b/part-1": gzip.compress(PLAIN[:-2]),
            "b/part-2": b"",
        }.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(content)
        for places in (["*/part-*"], ["a", "b", "a/part-0"]):
            result = self.call("records", "inspect", *places, status=1)
            self.assertTrue(result.stdout.startswith("4 files, 57 records"), result.stdout)
            self.assertIn(f"a/part-1: record 9 at byte {9 * SIZE} has a corrupted header", result.stdout)
            self.assertRegex(result.stderr, "b/part-2 is empty\nerror: DataLoss: a/part-1.*3 faults in 2 of 4 files")
        self.call("records", "inspect", "a", "b", "--salvage", "out")
        self.assertIn("2 files, 37 records", self.call("records", "inspect", "out/*/*").stdout)
        self.assertIn("replaces nothing", self.call("records", "inspect", "a", "--salvage", "a", status=1).stderr)
        self.assertIn("no file matches", self.call("records", "inspect", "a/*.gz", status=1).stderr)

    def test_a_file_of_another_kind_is_one_fault_and_is_not_salvaged(self):
        (self.folder / "stub").write_text("version https://git-lfs.github.com/spec/v1\n")
        self.assertIn("git lfs pull", self.call("records", "inspect", "stub", "--salvage", "out", status=1).stderr)
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()

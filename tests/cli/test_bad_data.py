"""What errors and warnings say about bad data, and that no pipeline searches for ever."""

import bz2
import gzip
import io
import json
import lzma
import unittest
import zipfile
import zlib

from command_case import CommandCase

NAMES = "D = tf.data.Dataset\nLines = tf.data.TextLineDataset\nCsv = tf.data.experimental.CsvDataset\n"
TABLE = b"a,b\n1,2\n3,4\n"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 12345\n"


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("t.csv", content)
    return archive.getvalue()


class BadDataTest(CommandCase):
    def run_on(self, content, dataset, status=0, before=""):
        (self.folder / "data").write_bytes(content)
        self.write("p.py", f"{NAMES}{before}ds = {dataset}")
        return self.call("run", "p.py", status=status)

    def test_every_reader_says_what_a_file_of_another_kind_is(self):
        kinds = {
            "git lfs pull": POINTER,
            'compression_type="GZIP"': gzip.compress(TABLE),
            'compression_type="ZLIB"': zlib.compress(TABLE),
            "bzip2": bz2.compress(TABLE),
            "xz": lzma.compress(TABLE),
            "ZIP archive": zipped(TABLE),
        }
        readers = {
            "tf.data.TFRecordDataset('data')": 1,
            "Csv('data', [0, 0], header=True)": 1,
            "tf.data.experimental.make_csv_dataset('data', 2, num_epochs=1)": 1,
            "Lines('data')": 0,
        }
        for remedy, content in kinds.items():
            for reader, status in readers.items():
                with self.subTest(remedy=remedy, reader=reader):
                    self.assertRegex(self.run_on(content, reader, status).stderr, f'stage ".*data .*{remedy}')
        for reader, status in {
            "Lines('data', 'GZIP')": 1,
            "tf.data.FixedLengthRecordDataset('data', 1)": 0,
            "tf.data.FixedLengthRecordDataset('data', 1000)": 1,
            "D.from_tensors('data').map(tf.io.read_file).map(tf.audio.decode_wav)": 1,
        }.items():
            self.assertIn("git lfs pull", self.run_on(POINTER, reader, status).stderr)

    def test_text_that_only_resembles_a_signature_is_read_quietly(self):
        for text in (b"HK,1\n", b"x^2,1\n", b"BZh,1\n", b"PAR1,1\n", b"PK,1\n"):
            for reader in ("Lines('data')", "Csv('data', ['', 0])"):
                self.assertEqual(self.run_on(text, reader).stderr, "")

    def test_a_bad_row_gets_its_own_remedy(self):
        for row, remedy in {
            b"1,5;2,5": 'field_delim=";"',
            b"1,NA": 'na_value="NA"',
            b"1,2.0": "as a float",
            b'1,"1,300"': "thousands separators",
            b"1,$2": "as a string",
            b"1,2,": "ends with a separator",
            b"1,": "give it a default",
            b"Total,2": "a total",
        }.items():
            message = self.run_on(TABLE + row, "Csv('data', [tf.int32, tf.int32], header=True)", 1).stderr
            self.assertTrue(remedy in message and "(data, line 4)" in message, message)

    def test_text_that_nobody_meant_so_gives_a_warning(self):
        self.assertIn("UTF-16", self.run_on(TABLE.decode().encode("utf-16"), "Lines('data')").stderr)
        self.assertIn("byte order mark", self.run_on(b"\xef\xbb\xbf" + TABLE, "Lines('data')").stderr)
        self.assertIn("CR alone", self.run_on(TABLE.replace(b"\n", b"\r"), "Lines('data')").stderr)
        self.assertEqual(self.run_on(TABLE.replace(b"\n", b"\r\n"), "Lines('data')").stderr, "")
        self.assertIn("data has no records", self.run_on(b"a,b\n", "Csv('data', [0, 0], header=True)").stderr)

    def test_two_spellings_of_missing_get_a_remedy_for_both(self):
        message = self.run_on(b"NA\nn/a\n", "Csv('data', [0.0], na_value='NA')", 1).stderr
        self.assertIn("read the column as a string", message)
        self.assertNotIn("set na_value", message)

    def look_up(self, content, status=0, more=""):
        table = f"tf.lookup.TextFileInitializer('data', tf.string, -2, tf.int64, -1{more})"
        dataset = "D.from_tensors(['cat', 'dog', 'bird']).map(table.lookup)"
        return self.run_on(content, dataset, status, f"table = tf.lookup.StaticHashTable({table}, -1)\n")

    def test_a_vocabulary_gives_tensorflows_ids_and_says_why_words_are_missed(self):
        words, none = "cat\ndog\nbird\n", [-1, -1, -1]
        for content, ids, cause in (
            (words.encode("utf-16"), none, "data is UTF-16"),
            (words.encode("utf-16-le"), none, "data is UTF-16"),
            (words.encode("utf-16-be"), none, "data is UTF-16"),
            (words.encode("utf-8-sig"), [-1, 1, 2], "byte order mark"),
            (b"cat\rdog\rbird\r", none, "CR alone"),
            (gzip.compress(words.encode(), mtime=0), none, "GZIP; decompress it"),
            (POINTER, none, "git lfs pull"),
            (b"cat\ndog \nbird\t\n", [0, -1, -1], 'trailing spaces after 2 of its 3 words, first "dog " in line 2'),
            (b"cat\r\ndog\r\n\r", [0, 1, -1], ""),
            (b"cat\ncat \n \n", [0, -1, -1], ""),
        ):
            with self.subTest(content=content):
                result = self.look_up(content)
                self.assertEqual(json.loads(result.stdout)["values"], ids)
                self.assertIn(cause, result.stderr)
                self.assertEqual(bool(cause), bool(result.stderr))

    def test_a_vocabulary_that_tensorflow_refuses_names_the_cause(self):
        self.assertRegex(self.look_up(b"", 1).stderr, "OutOfRange.*data is empty")
        self.assertRegex(self.look_up(b"cat\rdog\r", 1, ", vocab_size=2").stderr, "error.*1 lines.*CR alone")

    def test_a_document_that_was_spoilt_on_its_way_names_the_cause(self):
        text = 'format_version: 1\noutput: ""\n'
        for cause, content in {
            "d.millrace is UTF-16": text.encode("utf-16"),
            "git lfs pull": POINTER,
            "d.millrace:3: the document holds a merge conflict": f"{text}<<<<<<< HEAD\n=======\n>>>>>>> b\n".encode(),
        }.items():
            (self.folder / "d.millrace").write_bytes(content)
            self.assertIn(cause, self.call("run", "d.millrace", status=1).stderr)

    def test_a_fixed_length_record_past_the_limit_is_not_read(self):
        with open(self.folder / "big", "wb") as file:
            file.truncate(3 << 30)
        self.write("p.py", "ds = tf.data.FixedLengthRecordDataset('big', 3 << 30)")
        self.assertRegex(self.call("run", "p.py", status=1).stderr, "big has records of 3.*past the limit of 2")

    def test_an_error_names_its_line_however_late_it_surfaces(self):
        words = "lambda line: D.from_tensor_slices(tf.strings.split(line))"
        for between in (
            f"flat_map({words})",
            f"interleave({words}, 2)",
            f"interleave({words}, 2, num_parallel_calls=2)",
            "map(tf.strings.split).unbatch().shuffle(9).batch(2).prefetch(1).unbatch().cache()",
        ):
            failed = self.run_on(b"1 2\n3 4 5\n6 x\n7\n", f"Lines('data').{between}.map(tf.strings.to_number)", 1)
            self.assertIn("(data, line 3)", failed.stderr)

    def test_ignored_errors_are_listed_and_counted(self):
        result = self.run_on(b"x\n1\n" * 300, "Lines('data').map(tf.strings.to_number).ignore_errors()")
        self.assertEqual(len(result.stdout.splitlines()), 300)
        self.assertIn("(data, line 79)", result.stderr)
        self.assertIn("ignored 300 errors in one pass, of which the first 40 are listed", result.stderr)

    def test_what_tensorflow_left_of_a_cache_is_warned_of_and_kept(self):
        for name, words in {"c_0.lockfile": "TensorFlow will refuse", "c.index": "TensorFlow will differ"}.items():
            (self.folder / name).write_text("theirs")
            self.assertIn(words, self.run_on(TABLE, "Lines('data').cache('c')").stderr)
            self.assertEqual((self.folder / name).read_text(), "theirs")

    def test_a_search_that_cannot_succeed_ends_with_a_diagnosis(self):
        endless = "Lines('data').repeat()"
        parallel = "o = tf.data.Options()\no.experimental_optimization.filter_parallelization = True\n"
        for stages, name in {
            "filter(lambda line: line == 'z').batch(2).prefetch(1)": "filter",
            "filter(lambda line: tf.strings.regex_full_match(line, 'z')).with_options(o)": "filter",
            "shuffle(50).map(tf.strings.to_number).ignore_errors()": "ignore_errors",
            "flat_map(lambda line: D.range(0))": "flat_map",
            "interleave(lambda line: D.range(0), 2, num_parallel_calls=2)": "interleave",
            "map(lambda line: tf.strings.split(line)[:0]).unbatch()": "unbatch",
            "unique()": "unique",
        }.items():
            with self.subTest(stages):
                message = self.run_on(TABLE, f"{endless}.{stages}", 1, parallel).stderr
                self.assertRegex(message, f'FailedPrecondition: .*stage "{name}": its input never ends.*never yield')
        swallowed = self.run_on(TABLE, f"{endless}.filter(lambda line: line == 'z').ignore_errors().repeat()")
        self.assertIn("never yield", swallowed.stderr)

    def test_a_long_search_that_can_succeed_is_left_alone(self):
        for dataset in (
            "D.range(30000).repeat().shuffle(30000, seed=1).filter(lambda x: x == 7).take(4)",
            "D.range(3).repeat().enumerate().filter(lambda i, x: i > 50000).take(4)",
            "D.range(3).repeat().scan(0, lambda n, x: (n + 1, n)).filter(lambda n: n > 50000).take(4)",
            "D.range(3).repeat(20000).concatenate(D.range(5, 9)).filter(lambda x: x > 4)",
        ):
            result = self.run_on(b"", dataset)
            self.assertEqual((len(result.stdout.splitlines()), result.stderr), (4, ""))
        late = self.run_on(b"", "D.counter().filter(lambda x: x > 1100000).take(1)")
        self.assertIn("may never yield", late.stderr)
        self.assertIn("1100001", late.stdout)


if __name__ == "__main__":
    unittest.main()

"""No output replaces a file of the user's unasked, and running a command twice still works."""

import json
import os
import subprocess
import unittest

from command_case import CommandCase

WORDS = "ds = tf.data.Dataset.range({}).map(tf.strings.as_string)"
OUTPUTS = [
    ["profile", "job.py", "--csv"],
    ["profile", "job.py", "--trace"],
    ["profile", "job.py", "--output"],
    ["run", "job.py", "--limit", "1", "--checkpoint"],
    ["import", "job.py", "--output"],
    ["tune", "job.py", "--all", "--output"],
    ["check", "job.py", "--fix", "--output"],
    ["records", "write", "job.py", "--output"],
    ["records", "write", "job.py", "--compression-type", "GZIP", "--output"],
]


class SparedFilesTest(CommandCase):
    def setUp(self):
        super().setUp()
        (self.folder / "rows.csv").write_text("a,b\n1,2\n")
        self.write("job.py", "ds = tf.data.TextLineDataset('rows.csv')")

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def refusal(self, *words):
        before = self.contents()
        message = self.call(*words, status=1).stderr
        self.assertEqual(self.contents(), before)
        return message

    def records(self, *places):
        return json.loads(self.call("records", "inspect", *places, "--json").stdout)["records"]

    def test_every_output_follows_the_rule(self):
        (self.folder / "link").symlink_to("rows.csv")
        for number, command in enumerate(OUTPUTS):
            with self.subTest(command):
                for name in ("job.py", "rows.csv", "link"):
                    self.assertIn(name, self.refusal(*command, name))
                own = f"own{number}"
                self.call(*command, own)
                self.call(*command, own)
                (self.folder / own).chmod(0o444)
                self.assertIn("is read-only", self.refusal(*command, own))
                (self.folder / "notes").write_text("mine")
                self.call(*command, "notes", "--force")
                self.assertNotEqual((self.folder / "notes").read_bytes(), b"mine")

    def test_a_profile_spares_its_baseline(self):
        self.call("profile", "job.py", "-o", "base.millprof")
        message = self.refusal("profile", "job.py", "--baseline", "base.millprof", "-o", "base.millprof")
        self.assertIn("is one of the inputs", message)
        self.assertIn("two outputs", self.refusal("profile", "job.py", "--csv", "x", "--trace", "./x"))

    def test_an_edited_document_stays(self):
        self.call("import", "job.py", "-o", "job.millrace")
        document = self.folder / "job.millrace"
        document.write_text(document.read_text() + 'description: "mine"\n')
        self.assertIn("has been edited", self.refusal("import", "job.py", "-o", "job.millrace"))
        self.call("tune", "job.millrace", "--all", "-o", "job.millrace")
        self.assertIn("mine", document.read_text())
        self.assertIn("has been edited", self.refusal("import", "job.py", "-o", "job.millrace"))

    def test_an_edited_export_stays(self):
        for name in ("pipeline.py", "options.pbtxt", "options.pb"):
            self.call("export", "job.py", "-o", "out", "--force")
            self.write("job.py", WORDS.format(len(name)))
            self.call("export", "job.py", "-o", "out")
            with (self.folder / "out" / name).open("ab") as file:
                file.write(b"\x08\x01" if name.endswith(".pb") else b"# mine\n")
            self.assertIn(name, self.refusal("export", "job.py", "-o", "out"))

    def test_records_spare_what_the_pipeline_reads(self):
        self.call("records", "write", "job.py", "-o", "a.rec")
        self.call("records", "write", "job.py", "-o", "b.rec")
        self.write("listed.py", "ds = tf.data.TFRecordDataset(tf.data.Dataset.list_files('*.rec', False)).take(1)")
        self.write(
            "joined.py", "ds = tf.data.TFRecordDataset(tf.data.Dataset.from_tensors('b').map(lambda n: n + '.rec'))"
        )
        for script in ("listed.py", "joined.py"):
            self.assertIn("is one of the inputs", self.refusal("records", "write", script, "-o", "b.rec"))

    def test_a_pattern_after_the_output_destroys_no_shard(self):
        self.write("job.py", WORDS.format(9))
        shards = self.call("records", "write", "job.py", "-o", "part", "--shards", "3").stdout.split()
        self.assertIn("first match of a pattern", self.refusal("records", "convert", "-o", *shards))
        self.assertIn("is one of the inputs", self.refusal("records", "convert", shards[1], "-o", shards[1]))

    def test_fewer_shards_replace_the_old_set(self):
        self.write("job.py", WORDS.format(9))
        self.call("records", "write", "job.py", "-o", "train", "--shards", "4")
        self.assertIn(
            "is one of the inputs", self.refusal("records", "convert", "train-*", "-o", "train", "--shards", "3")
        )
        self.call("records", "write", "job.py", "-o", "train", "--shards", "2")
        self.assertEqual(self.records("train-*"), 9)
        self.call("records", "convert", "train-*", "-o", "train", "--shards", "3", "--force")
        self.assertEqual((self.records("train-*"), len(list(self.folder.glob("train-*")))), (9, 3))

    def test_a_folder_converted_into_itself_does_not_grow(self):
        (self.folder / "data").mkdir()
        self.write("job.py", WORDS.format(9))
        self.call("records", "write", "job.py", "-o", "data/part", "--shards", "2")
        for _ in range(3):
            self.call("records", "convert", "data", "-o", "data/all")
            self.assertEqual(self.records("data/all"), 9)

    def test_inspect_notices_a_missing_shard(self):
        self.write("job.py", WORDS.format(9))
        self.call("records", "write", "job.py", "-o", "train", "--shards", "4")
        self.assertEqual(self.call("records", "inspect", "train-00001-of-00004").stderr, "")
        (self.folder / "train-00002-of-00004").rename(self.folder / "train-00000-of-00001")
        warnings = self.call("records", "inspect", "train-*").stderr
        self.assertIn("has 3 of its 4 shards; missing: 00002", warnings)
        self.assertIn("sets of 1 and of 4 shards", warnings)

    def test_a_checkpoint_does_not_pass_elements_that_were_not_written(self):
        with open("/dev/full", "w") as full:
            command = [os.environ["MILLRACE_CLI"], "run", "job.py", "--limit", "1", "--checkpoint", "at.ckpt"]
            result = subprocess.run(command, cwd=self.folder, stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(result.returncode, 1)
        self.assertFalse((self.folder / "at.ckpt").exists())


if __name__ == "__main__":
    unittest.main()

"""Scripts with several datasets or modules, and data that is elsewhere."""

import json
import unittest

from command_case import CommandCase

SPLIT = """rows = tf.data.Dataset.range(6)
train_ds = rows.skip(2).map(lambda x: x * 10)
val_ds = rows.take(2)
model = tf.keras.Sequential()
model.fit(train_ds.batch(2), validation_data=val_ds, epochs=7)
"""


class OutputsTest(CommandCase):
    def values(self, *words, **more):
        lines = self.call("run", *words, **more).stdout.splitlines()
        return [value for line in lines for value in json.loads(line)["values"]]

    def test_what_fit_is_given_are_the_outputs(self):
        self.write("job.py", SPLIT)
        self.call("import", "job.py", "--output", "job.millrace")
        self.call("export", "job.millrace", "--output", "out")
        for file in ["job.py", "job.millrace", "out/pipeline.py"]:
            self.assertEqual(self.values(file), [20, 30, 40, 50], file)
            self.assertEqual(self.values(file, "--dataset", "validation"), [0, 1], file)
        text = (self.folder / "job.millrace").read_text()
        self.assertEqual(text.count('op: "range"'), 1)
        self.assertIn("epochs: 7", text)
        self.assertIn("train, validation", self.call("run", "job.millrace", "--dataset", "test", status=1).stderr)

    def test_fit_counts_inside_a_function_and_by_keyword(self):
        body = "".join(f"    {line}\n" for line in SPLIT.replace("fit(", "fit(x=").splitlines())
        self.write("job.py", f"def main():\n{body}if __name__ == '__main__':\n    main()\n")
        self.assertEqual(self.values("job.py"), [20, 30, 40, 50])

    def test_sibling_modules_are_read_and_keep_their_own_names(self):
        (self.folder / "parts").mkdir()
        self.write("parts/__init__.py", "")
        self.write("parts/sizes.py", "STEP = 3\n")
        self.write(
            "loading.py",
            "from parts.sizes import STEP\nCOUNT = 3\n"
            "def load():\n    return tf.data.Dataset.range(COUNT).map(lambda x: x * STEP)\n",
        )
        self.write("job.py", "import loading\nCOUNT = STEP = 100\nds = loading.load().map(lambda x: x + COUNT)\n")
        self.assertEqual(self.values("job.py"), [100, 103, 106])
        self.call("import", "job.py", "--output", "job.millrace")
        self.assertIn('source: "loading.py:5"', (self.folder / "job.millrace").read_text())
        (self.folder / "loading.py").unlink()
        self.assertEqual(self.values("job.millrace"), [100, 103, 106])

    def test_a_module_is_one_object_for_all_who_import_it(self):
        self.write("settings.py", "SIZE = 2\ndef build():\n    return tf.data.Dataset.range(SIZE)\n")
        self.write(
            "job.py", "import settings\nfrom settings import build, SIZE\nsettings.SIZE = 4\nds = build().skip(SIZE)"
        )
        self.assertEqual(self.values("job.py"), [2, 3])

    def test_an_error_names_the_modules_own_line(self):
        self.write("loading.py", "def load():\n    return tf.data.Dataset.range(3).batch(0)\n")
        self.write("job.py", "from loading import load\nds = load()\n")
        self.assertIn("loading.py:3", self.call("run", "job.py", status=1).stderr)

    def test_modules_in_a_circle_are_refused(self):
        self.write("first.py", "import second\nSIZE = second.SIZE\n")
        self.write("second.py", "import first\nSIZE = first.SIZE\n")
        self.write("job.py", "import first\nds = tf.data.Dataset.range(first.SIZE)\n")
        self.assertIn("millrace-cli capture", self.call("run", "job.py", status=1).stderr)

    def test_a_mapped_path_is_read_here_and_exported_as_it_is(self):
        (self.folder / "sample").mkdir()
        (self.folder / "sample/a.txt").write_text("oak\nash\n")
        self.write("job.py", "ds = tf.data.TextLineDataset(tf.data.Dataset.list_files('gs://mill/texts/*.txt'))")
        self.assertIn("--map-path", self.call("run", "job.py", status=1).stderr)
        mapping = "--map-path", "gs://mill/texts=sample"
        self.assertEqual(self.values("job.py", *mapping), ["oak", "ash"])
        self.call("import", "job.py", "--output", "job.millrace", *mapping)
        self.assertEqual(self.values("../job.millrace", cwd="sample"), ["oak", "ash"])
        self.call("export", "job.millrace", "--output", "out")
        python = (self.folder / "out/pipeline.py").read_text()
        self.assertIn("gs://mill/texts/*.txt", python)
        self.assertNotIn("sample", python)

    def test_compare_matches_stages_whose_numbers_have_shifted(self):
        start, end = "ds = tf.data.Dataset.range(50)\n", "ds = ds.map(lambda x: x * 2)\nds = ds.batch(5)\n"
        self.write("job.py", start + end)
        self.call("profile", "job.py", "--output", "before.millprof")
        self.write("job.py", start + "ds = ds.map(lambda x: x + 1)\n" + end)
        report = self.call("profile", "job.py", "--baseline", "before.millprof", "--tolerance", "100").stdout
        self.assertRegex(report, "(?i)added")
        self.assertNotRegex(report, "(?i)removed|map_func")


if __name__ == "__main__":
    unittest.main()

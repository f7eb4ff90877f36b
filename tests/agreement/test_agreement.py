"""Millrace gives what CPython 3.11 and TensorFlow 2.19.1 gave, or refuses a case that is marked so, with its line."""

import glob
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from cases import HERE, MOST_ELEMENTS, copy_files, load_cases

sys.path.insert(0, str(HERE.parent / "conformance"))
from check import compare  # noqa: E402

CLI = str(Path(os.environ["MILLRACE_CLI"]).resolve())


class AgreementTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = copy_files(scratch.name)

    def run_script(self, script):
        (self.folder / "case.py").write_text(script, encoding="utf-8")
        command = [CLI, "run", "case.py", "--limit", str(MOST_ELEMENTS)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, timeout=120)

    def test_cases(self):
        records = map(json.loads, (HERE / "expected.jsonl").read_text().splitlines())
        expected = {record["name"]: record["elements"] for record in records}
        for case in load_cases():
            with self.subTest(case.name):
                run = self.run_script(case.script)
                if case.may_be_refused and run.returncode == 1:
                    self.assertEqual(run.stdout, b"")
                    self.assertRegex(run.stderr.decode(), r"error: .*case\.py:\d+")
                    continue
                self.assertEqual(run.returncode, 0, run.stderr.decode())
                got = [json.loads(line) for line in run.stdout.split(b"\n") if line]
                compare(got, expected[case.name], "elements", 1e-6)

    def test_listings_come_in_the_file_systems_order(self):
        for folder in "qbxam":
            (self.folder / "tree" / folder).mkdir(parents=True)
            for name in "kzcuf":
                (self.folder / "tree" / folder / f"{name}.png").touch()
        tree = str(self.folder / "tree")
        listings = {
            "os.listdir(tree)": os.listdir(tree),
            "tf.io.gfile.listdir(tree)": os.listdir(tree),
            "glob.glob(tree + '/*/*.png')": glob.glob(tree + "/*/*.png"),
            "glob.glob(tree + '/**', recursive=True)": glob.glob(tree + "/**", recursive=True),
            "tf.io.gfile.glob(tree + '/q/*')": glob.glob(tree + "/q/*"),
            "[p.name for p in pathlib.Path(tree).iterdir()]": os.listdir(tree),
            "[str(p) for p in pathlib.Path(tree).glob('*/*.png')]": glob.glob(tree + "/*/*.png"),
            "tf.io.matching_files(tree + '/*/*.png')": sorted(glob.glob(tree + "/*/*.png")),
        }
        for source, want in listings.items():
            with self.subTest(source):
                run = self.run_script(
                    f"import glob, os, pathlib\nimport tensorflow as tf\ntree = {tree!r}\n"
                    f"ds = tf.data.Dataset.from_tensors({source})\n"
                )
                self.assertEqual(json.loads(run.stdout)["values"], want)

    def test_skipped_statements_are_summed_up_in_one_line(self):
        plots = "".join(f"plt.plot([{i}])\n" for i in range(40))
        run = self.run_script(
            f"import tensorflow as tf\nimport matplotlib.pyplot as plt\n{plots}ds = tf.data.Dataset.range(2)"
        )
        self.assertEqual(run.returncode, 0)
        (line,) = re.findall(r".*skipped.*", run.stderr.decode())
        self.assertIn("case.py:2: skipped 41 statements (lines 2, 3, 4,", line)

    def test_a_refusal_gives_the_line_the_reason_and_a_way_out(self):
        run = self.run_script(
            "import tensorflow as tf\nimport heapq\nsizes = [3, 1]\nheapq.heapify(sizes)\n"
            "ds = tf.data.Dataset.from_tensors(sizes)"
        )
        self.assertRegex(run.stderr.decode(), r"error: .*case\.py:4.*heapq is not supported.*millrace-cli capture")

    def test_statements_that_the_pipeline_does_not_need_never_end_the_import(self):
        for rest in [
            "print([][0])",
            "x = int(0.8 * len(other))",
            "x = 1 + 'a'",
            "assert False",
            "tf.app.run()",
            "while True: other.step()",
        ]:
            with self.subTest(rest):
                run = self.run_script(f"import tensorflow as tf\nimport other\nds = tf.data.Dataset.range(1)\n{rest}")
                self.assertEqual((run.returncode, json.loads(run.stdout)["values"]), (0, [0]))

    def test_a_bare_app_run_calls_main(self):
        run = self.run_script("import tensorflow as tf\ndef main(_):\n    d = tf.data.Dataset.range(1)\ntf.app.run()")
        self.assertEqual((run.returncode, json.loads(run.stdout)["values"]), (0, [0]))

    def test_a_method_of_an_unknown_object_is_no_stage(self):
        run = self.run_script(
            "import tensorflow as tf\nimport pandas as pd\ntrain = tf.data.Dataset.range(1)\n"
            "labels = pd.read_csv('rows.csv')['a'].map(str)\n"
        )
        self.assertEqual((run.returncode, json.loads(run.stdout)["values"]), (0, [0]))


if __name__ == "__main__":
    unittest.main()

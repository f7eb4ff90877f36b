"""Each conformance case, imported and exported, must give its recorded elements in TensorFlow and import back equal.

Usage: test_export_round_trip.py [REGEX over topic/name] [FOLDER of other cases]
"""

import contextlib
import json
import sys
import tempfile
import unittest
from pathlib import Path

from harness import TESTS, call, compare, copy_data, describe, element, elements_of, import_export, load_cases

import tensorflow as tf  # isort: skip

PATTERN = sys.argv[1] if len(sys.argv) > 1 else ""
ROOT = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else TESTS / "conformance"


def assert_recorded(elements, case, want):
    def arranged(items):
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if "unordered" in case.notes else items

    compare(arranged(elements), arranged(want["elements"]), case.name, case.notes.get("tolerance", 1e-3))


def plan_of(document):
    """A stage that takes no name in TensorFlow comes back with its default one."""
    return call("graph", document).stdout.replace("my_", ""), call("graph", document, "--serialize", check=False).stdout


class RoundTripTest(unittest.TestCase):
    maxDiff = None

    def test_conformance_cases(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.chdir(folder))
        copy_data(ROOT, folder)
        rows = [
            json.loads(line) for path in (ROOT / "expected").glob("*.jsonl") for line in path.read_text().splitlines()
        ]
        expected = {row["name"]: row for row in rows}
        cases = [case for case in load_cases(ROOT, PATTERN) if case.name in expected]
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case.name):
                self.check(case, expected[case.name])
        print(len(cases), "cases")

    def check(self, case, want):
        Path("case.py").write_text(case.script, encoding="utf-8")
        call("import", "case.py", "--output", "case.millrace", "--force")
        # Export leaves default names out, and TensorFlow does not take a name everywhere.
        document = Path("case.millrace")
        document.write_text(document.read_text().replace('\n  name: "', '\n  name: "my_'))
        # AutoGraph caches source text by file name, so every export needs a folder of its own.
        exported = Path("exports", case.name)
        call("export", document, "--output", exported)
        index, workers = case.notes.get("worker", (0, 1))

        tf.random.set_seed(None)
        ds = import_export(exported)["build_dataset"](num_workers=workers, worker_index=index)
        assert_recorded([element(item) for item in ds], case, want)
        compare(describe(ds.element_spec), want["spec"]["element"], case.name, 0)

        call("import", exported / "pipeline.py", "--output", "again.millrace")
        for again, first in zip(plan_of("again.millrace"), plan_of(document)):
            self.assertEqual(again, first)
        call("export", "again.millrace", "--output", "again")
        self.assertEqual(Path("again/options.pbtxt").read_text(), (exported / "options.pbtxt").read_text())
        # A plan's text leaves out the bodies of functions, so run it too.
        flags = ["--workers", workers, "--worker-index", index] if "worker" in case.notes else []
        assert_recorded(elements_of(call("run", "again.millrace", *flags)), case, want)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

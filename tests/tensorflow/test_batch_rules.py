"""The Python that the rules for batches write, against the per-element function, both in TensorFlow."""

import runpy
import sys
import tempfile
import unittest
from pathlib import Path

from harness import TESTS, call, compare, describe, element

sys.path.insert(0, str(TESTS / "batching"))
from cases import CASES, script  # noqa: E402


class BatchRulesTest(unittest.TestCase):
    def test_tuned_export_gives_the_drafts_elements(self):
        with tempfile.TemporaryDirectory() as folder:
            for seed, case in enumerate(CASES * 2):
                with self.subTest(case.name, seed=seed):
                    draft, tuned, exported = (Path(folder, f"case{seed}{end}") for end in (".py", ".millrace", ""))
                    again = seed >= len(CASES)
                    draft.write_text(
                        script(case, seed, full_batches=again, gaps=again and case.name != "checks"), encoding="utf-8"
                    )
                    self.assertIn("kept: Vectorize “work”", call("tune", draft, "--all", "--output", tuned).stdout)
                    call("export", tuned, "--output", exported)
                    before = runpy.run_path(str(draft))["ds"]
                    after = runpy.run_path(str(exported / "pipeline.py"))["build_dataset"]()
                    compare(describe(after.element_spec), describe(before.element_spec), "spec", 0)
                    compare(list(map(element, after)), list(map(element, before)), "elements", 1e-4)


if __name__ == "__main__":
    unittest.main()

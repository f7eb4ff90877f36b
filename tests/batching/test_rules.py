"""Each rule for batches against the per-element function, on the built-in engine."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from cases import CASES, script

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "conformance"))
from check import compare  # noqa: E402


def call(*words):
    result = subprocess.run([os.environ["MILLRACE_CLI"], *map(str, words)], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def elements(path):
    return [json.loads(line) for line in call("run", path).splitlines()]


class RulesTest(unittest.TestCase):
    def test_each_function_moves_whole_and_gives_the_same(self):
        with tempfile.TemporaryDirectory() as folder:
            draft, tuned = Path(folder, "draft.py"), Path(folder, "tuned.millrace")
            for seed, case in enumerate(CASES * 2):
                with self.subTest(case.name, seed=seed):
                    draft.write_text(script(case, seed, full_batches=seed >= len(CASES)), encoding="utf-8")
                    report = call("tune", draft, "--all", "--output", tuned)
                    self.assertIn("kept: Vectorize “work”", report)
                    wanted = elements(draft)
                    self.assertGreater(len(wanted), 1)
                    compare(elements(tuned), wanted, "elements", 1e-5)

    def test_every_rule_has_a_case(self):
        with_rules = re.findall(r"^\| `([\w.]+)\W[^\n]*\| yes \|$", call("reference"), re.MULTILINE)
        self.assertGreater(len(with_rules), 100)
        text = "".join(script(case, 0) for case in CASES)
        written = {
            "Tensor.__getitem__": "m[1]",
            "SparseTensor.values": "sparse.values",
            "LookupTable.lookup": ".lookup(",
        }
        # The tuning suite of the engine checks the draws.
        with_rules = [name for name in with_rules if "random" not in name]
        self.assertEqual([name for name in with_rules if written.get(name, name + "(") not in text], [])


if __name__ == "__main__":
    unittest.main()

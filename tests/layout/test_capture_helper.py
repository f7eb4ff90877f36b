"""millrace_capture.py is its modules, joined."""

import ast
import collections
import runpy
import unittest
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "python"


class JoinedFileTest(unittest.TestCase):
    text = (FOLDER / "millrace_capture.py").read_text(encoding="utf-8")

    def test_it_is_current(self):
        joined = runpy.run_path(str(FOLDER / "join_capture.py"))["joined_text"]()
        self.assertTrue(joined == self.text, "run: python3 python/join_capture.py")

    def test_no_two_modules_define_one_name(self):
        names = collections.Counter()
        for node in ast.parse(self.text, feature_version=(3, 9)).body:
            targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
            names.update([getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)])
        self.assertEqual([name for name, count in names.items() if name and count > 1], [])


if __name__ == "__main__":
    unittest.main()

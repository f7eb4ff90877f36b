"""Each folder includes only itself and the folders before it, and stays small enough to read."""

import collections
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENGINE = re.search(r"set\(layers\s([^)]*)\)", (ROOT / "engine/CMakeLists.txt").read_text())[1].split()
DESKTOP = ["workspace", "tools", "files", "canvas", "inspector", "profile"]
LAYERS = [
    *(f"engine/{name}" for name in ENGINE),
    "app/library",
    "app/cli",
    "widgets",
    *(f"app/desktop/{name}" for name in DESKTOP),
    "app/desktop",
]
MOST_FILES = 60


def sources():
    return [path for top in ("engine", "widgets", "app") for path in (ROOT / top).rglob("*") if is_source(path)]


def is_source(path):
    return path.suffix in (".h", ".cpp", ".inc")


def layer_of(path):
    for number, layer in enumerate(LAYERS):
        if path.startswith(layer + "/"):
            return number
    raise AssertionError(f"{path} is in no layer; add its folder to the list")


def upward_includes(path, text):
    included = re.findall(r'^#include ["<]((?:engine|widgets|app)/[^">]+)', text, re.MULTILINE)
    return [f"{path} includes {header}" for header in included if layer_of(header) > layer_of(path)]


class Layers(unittest.TestCase):
    def test_no_include_points_upwards(self):
        found = [each for path in sources() for each in upward_includes(str(path.relative_to(ROOT)), path.read_text())]
        self.assertEqual(found, [])

    def test_an_upward_include_is_noticed(self):
        self.assertEqual(
            upward_includes("engine/io/a.cpp", '#include "engine/core/b.h"\n#include "engine/pipeline/c.h"\n'),
            ["engine/io/a.cpp includes engine/pipeline/c.h"],
        )

    def test_includes_are_named_from_the_root(self):
        relative = re.compile(r'^#include "(?!engine/|widgets/|app/|proto/|embedded/|hwy/)', re.MULTILINE)
        self.assertEqual([str(path) for path in sources() if relative.search(path.read_text())], [])

    def test_the_engine_has_no_qt(self):
        uses_qt = re.compile(r"^#include <Q", re.MULTILINE)
        engine = [path for path in sources() if path.is_relative_to(ROOT / "engine")]
        self.assertEqual([str(path) for path in engine if uses_qt.search(path.read_text())], [])

    def test_folders_stay_small(self):
        sizes = collections.Counter(str(path.parent.relative_to(ROOT)) for path in sources())
        self.assertEqual({folder: size for folder, size in sizes.items() if size > MOST_FILES}, {})


if __name__ == "__main__":
    unittest.main()

"""Reads the cases, and lays out the files that they use."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
MOST_ELEMENTS = 20


@dataclass
class Case:
    name: str
    script: str
    may_be_refused: bool


def load_cases() -> list[Case]:
    """A case starts at `## name` or `## name refused`, and leaves a pipeline in `ds` or a plain value in `R`."""
    cases = []
    for path in sorted((HERE / "scripts").glob("*.txt")):
        for block in re.split(r"^## ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            title, body = block.split("\n", 1)
            tail = "" if re.search(r"^ds\b", body, re.MULTILINE) else "ds = tf.data.Dataset.from_tensors(str(R))\n"
            cases.append(Case(title.split()[0], "import tensorflow as tf\n" + body + tail, title.endswith(" refused")))
    return cases


def copy_files(scratch: str) -> Path:
    folder = Path(shutil.copytree(HERE / "files", Path(scratch) / "work"))
    (folder / "links").mkdir()
    (folder / "links/dog").symlink_to("../cls/dog")
    (folder / "links/latest").symlink_to("../cls/cat")
    return folder

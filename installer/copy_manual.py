"""Copies the manual for installing. A link into the sources, which are not installed, becomes plain text.

Usage: copy_manual.py CHECKOUT OUTPUT
"""

import re
import shutil
import sys
from pathlib import Path

LINK = re.compile(r"\[([^\]]*)\]\(([^)#:\s]+)[^):\s]*\)")


def unlink_missing(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    page.write_text(LINK.sub(lambda link: link[0] if (page.parent / link[2]).exists() else link[1], text), "utf-8")


if __name__ == "__main__":
    checkout, output = map(Path, sys.argv[1:])
    shutil.rmtree(output, ignore_errors=True)
    shutil.copytree(checkout / "docs", output / "docs")
    for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "LICENSE-APACHE"):
        shutil.copy(checkout / name, output)
    for copied in output.rglob("*.md"):
        unlink_missing(copied)

"""The manual's links, its table of pages and its list of commands."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def links_in(page):
    """Each link's file and anchor."""
    prose = re.sub(r"`[^`\n]*`|^    .*", "", page.read_text(), flags=re.MULTILINE)
    links = [target.partition("#") for target in re.findall(r"\]\(([^):\s]+)\)", prose)]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in links]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands_under(*command):
    text = subprocess.check_output([os.environ["MILLRACE_CLI"], *command, "--help"], text=True)
    names = re.findall(r"^  (\S+)", text.partition("\nSubcommands:")[2], re.MULTILINE)
    return [inner for name in names for inner in commands_under(*command, name)] or [" ".join(command)]


class ManualTest(unittest.TestCase):
    def test_links_lead_somewhere(self):
        broken = [
            f"{page.name}: {file.name}#{anchor}"
            for page in [README, *PAGES]
            for file, anchor in links_in(page)
            if not file.exists() or (anchor and anchor not in anchors_in(file))
        ]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(PAGES) - {file for file, _ in links_in(README)}, set())

    def test_every_picture_is_shown(self):
        shown = {file for page in [README, *PAGES] for file, _ in links_in(page)}
        self.assertEqual(set((ROOT / "docs/images").iterdir()) - shown, set())

    def test_the_reference_is_current(self):
        printed = subprocess.run([os.environ["MILLRACE_CLI"], "reference"], capture_output=True, text=True, check=True)
        advice = "run: build/bin/millrace-cli reference > docs/reference.md"
        self.assertTrue(printed.stdout == (ROOT / "docs/reference.md").read_text(), advice)

    def test_the_table_of_commands_matches_the_help(self):
        table = (ROOT / "docs/cli.md").read_text().split("\n## ")[0]
        rows = re.findall(r"^\| `([a-z]+(?: [a-z]+)?)[ `]", table, re.MULTILINE)
        self.assertCountEqual(rows, commands_under())


if __name__ == "__main__":
    unittest.main()

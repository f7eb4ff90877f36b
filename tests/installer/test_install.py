"""Installs and packages the build in MILLRACE_BUILD, outside the checkout, and uses the results."""

import gzip
import json
import os
import re
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["MILLRACE_BUILD"])
HAS_WINDOW = os.environ["MILLRACE_DESKTOP"] == "1"
PROGRAMS = ["millrace-cli", "millrace"] if HAS_WINDOW else ["millrace-cli"]
CITIES = "share/millrace/examples/cities.millrace"


def call(*command):
    no_display = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    result = subprocess.run(command, cwd="/", env=no_display, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        call("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved elsewhere")
        cls.cli = cls.prefix / "bin/millrace-cli"

    def test_every_example_profiles(self):
        examples = list((self.prefix / CITIES).parent.glob("*.millrace"))
        self.assertGreaterEqual(len(examples), 3)
        for example in examples:
            # On a busy machine the shorter run may end before its first batch.
            for limit in ["--seconds=1", "--seconds=60"]:
                profile = json.loads(call(self.cli, "profile", example, limit, "--step-ms=0", "--json"))
                if profile["elements"]:
                    break
            self.assertGreater(profile["elements"], 0, example)

    def test_a_program_builds_against_the_api(self):
        build = self.folder / "consumer"
        source = Path(__file__).resolve().parent / "consumer"
        call("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        call("cmake", "--build", build)
        count = int(call(build / "count_elements", self.prefix / CITIES))
        self.assertGreater(count, 0)
        self.assertEqual(count, len(call(self.cli, "run", self.prefix / CITIES).splitlines()))

    def test_the_headers_are_those_that_the_api_needs(self):
        headers = self.prefix / "include/millrace"
        included = {name for path in headers.rglob("*.h") for name in re.findall(r'#include "(.*)"', path.read_text())}
        self.assertIn("proto/document.pb.h", included)
        documented = {"pipeline/iterators", "checks/workers", "formats/record_writer", "options/config_files"}
        self.assertEqual(files_under(headers), included | {f"engine/{name}.h" for name in documented})

    def test_man_pages_hold_the_help(self):
        for program, *command in [*([name] for name in PROGRAMS), ["millrace-cli", "records", "write"]]:
            page = gzip.decompress((self.prefix / f"share/man/man1/{program}.1.gz").read_bytes()).decode()
            page = re.sub(r"\\(f.|&)?", "", page)
            for line in call(self.prefix / "bin" / program, *command, "--help").splitlines():
                if line.startswith(" "):
                    self.assertEqual([word for word in line.split() if word not in page], [], line)

    def test_the_manual_links_to_nothing_that_was_left_behind(self):
        pages = list((self.prefix / "share/doc/millrace").rglob("*.md"))
        links = [page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
        self.assertGreater(len(links), len(pages))
        self.assertEqual([link for link in links if not link.exists()], [])

    def test_packages_hold_all_but_the_development_files(self):
        packages = self.folder / "packages"
        call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", packages)
        (deb,), (tarball,) = packages.glob("*.deb"), packages.glob("*.tar.gz")
        expected = {name for name in files_under(self.prefix) if name.startswith(("bin/", "share/"))}
        self.assertLessEqual({"share/doc/millrace/copyright", "share/millrace/python/millrace_capture.py"}, expected)
        self.assertEqual("share/applications/millrace.desktop" in expected, HAS_WINDOW)

        with tarfile.open(tarball) as archive:
            self.assertEqual({member.name.split("/", 1)[1] for member in archive if member.isfile()}, expected)
        call("dpkg-deb", "--extract", deb, packages / "root")
        usr = packages / "root/usr"
        self.assertEqual(files_under(usr), expected)
        self.assertEqual(call(usr / "bin/millrace-cli", "spec", usr / CITIES), call(self.cli, "spec", usr / CITIES))

        depends = call("dpkg-deb", "--field", deb, "Depends")
        self.assertIn("libprotobuf", depends)
        for name in ["libqt6widgets", "libqt6svg", "qt6-qpa-plugins", "fonts-inter"]:
            self.assertEqual(name in depends, HAS_WINDOW, name)


if __name__ == "__main__":
    unittest.main()

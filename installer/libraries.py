"""The shared libraries that programs need, and their licences, from the Debian packages of this machine."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Their code is compiled into the programs.
HEADER_PACKAGES = ["libcli11-dev", "libfast-float-dev", "librandom123-dev", "nlohmann-json3-dev"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_version() -> str:
    return str(re.findall(r"project\(Millrace VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0])


def libraries_of(programs: Iterable[Path]) -> dict[str, Path]:
    """By the name that each is asked for by, with those that they need in turn."""
    listing = output_of("ldd", *programs)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"these libraries are missing: {', '.join(missing)}")
    return {Path(path).name: Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def copy_stripped(program: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    output_of("strip", "--strip-unneeded", "-o", target, program)
    return target


def copy_licences(files: Iterable[Path], folder: Path) -> None:
    """Of the packages that the files come from, with the versions by which Debian keeps their sources."""
    # A package knows a file under /lib or under /usr/lib, which are one folder.
    patterns = [f"*/{file.resolve().parent.name}/{file.resolve().name}" for file in files]
    owners = {line.split(":")[0] for line in output_of("dpkg-query", "--search", *patterns).splitlines()}
    packages = sorted({*owners, *HEADER_PACKAGES})
    folder.mkdir(parents=True)
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    versions = output_of("dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}\n", *packages)
    heading = "The libraries are Debian 12's. `apt-get source NAME=VERSION` gives the source of each.\n\n"
    (folder / "SOURCES").write_text(heading + "".join(sorted(set(versions.splitlines(keepends=True)))))

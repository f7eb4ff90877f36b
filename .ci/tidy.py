"""Runs clang-tidy on every compiled group of sources, skipping groups that passed with the same content.

Usage, after a build: tidy.py BUILD_DIR [REGEX over the groups' paths]
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "millrace" / "tidy"
GCC_ONLY_FLAGS = ("-fvect-cost-model", "-mno-direct-extern-access")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def content_key(build: Path, target: str, flags: list[str]) -> str:
    """Covers the tool, its settings and every project file that the group reads, but not where the checkout is."""
    reads = [line.strip() for line in output_of("ninja", "-C", build, "-t", "deps", target).splitlines()[1:] if line]
    if not reads:
        raise SystemExit(f"{target} has not been built")
    own = sorted({path for read in reads if (path := (build / read).resolve()).is_relative_to(ROOT)})
    parts = [output_of(TIDY, "--version"), (ROOT / ".clang-tidy").read_text(), *flags, *(p.read_text() for p in own)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def lint(build: Path, entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    flags = [word for word in words[1 : words.index("-o")] if not word.startswith(GCC_ONLY_FLAGS)]
    stamp = PASSED / content_key(build, words[words.index("-o") + 1], flags)
    if stamp.exists():
        return True
    # GCC has already judged the warnings; clang finds deprecations inside its standard library.
    command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", entry["file"], "--", *flags, "-w"]
    result = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = re.compile(sys.argv[2] if len(sys.argv) > 2 else "")
    generated = re.compile(r"\.pb\.cc$|mocs_compilation|/qrc_")
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in entries if wanted.search(entry["file"]) and not generated.search(entry["file"])]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: lint(build, entry), entries))
    print(f"clang-tidy: {results.count(True)} of {len(results)} groups are clean")
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main())

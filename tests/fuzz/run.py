"""Seeds a fuzz target from the project's test data and runs it: run.py TARGET [SECONDS].

The corpus, the log and what was found stay in build-fuzz/TARGET. The exit status is 1 if there are findings.
"""

import argparse
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
DATA = TESTS / "conformance/data"
sys.path.insert(0, str(TESTS / "conformance"))

from corpus import load_cases  # noqa: E402


def contents(folder: Path, *patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(folder.rglob(pattern))]


def first_records() -> Iterator[bytes]:
    for file in contents(DATA, "*.tfrecord", "*.tfrec"):
        if len(file) > 16 and (length := struct.unpack_from("<Q", file)[0]) < len(file):
            yield file[12 : 12 + length]


def profile_bodies() -> list[bytes]:
    files = contents(TESTS / "formats", "*.millprof")
    return [file if file.startswith(b"MILLRACE CAPTURE") else file.partition(b"\n")[2][:-4] for file in files]


def with_choices(choices: list[int], files: list[bytes]) -> list[bytes]:
    return [bytes([choice]) + file for choice in choices for file in files]


# For each target, the longest input and its seeds. See parsers.h for the first byte of some.
TARGETS = {
    "script": (3000, lambda: [case.script.encode() for case in load_cases(TESTS / "conformance", "")]),
    "document": (4000, lambda: contents(TESTS / "formats", "*.millrace") + contents(ROOT / "resources", "*.millrace")),
    "tfrecord": (2000, lambda: with_choices(list(range(6)), contents(DATA, "*.tfrecord*", "*.gzip", "*.zlib"))),
    "example": (2000, lambda: list(first_records())),
    "csv": (1000, lambda: with_choices([0, 1, 20, 255], contents(DATA, "*.csv"))),
    "arrays": (
        1500,
        lambda: contents(DATA, "*.npy", "*.jpg", "*.bmp", "*.gif", "tone.wav") + [b"\x08\x07\x12\x00\x42\x01a"],
    ),
    "profile": (30000, profile_bodies),
    "checkpoint": (3000, list),
}


def dictionary() -> str:
    """The names of the script language, so that mutations reach every function and stage."""
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    words = set(re.findall(r"[`(, ]([a-z]\w*[._][\w.]{1,50})", reference, re.ASCII))
    words |= {"lambda x: ", "for i in ", "None", "10**12", "2**62", "-1", "1e400", "[]", '\\"\\"'}
    return "".join(f'"{word}"\n' for word in sorted(words))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    arguments = parser.parse_args()
    longest, seeds = TARGETS[arguments.target]
    work = ROOT / "build-fuzz" / arguments.target
    for name in ("corpus", "found", "scratch"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds() + contents(TESTS / "fuzz/inputs" / arguments.target, "*")):
        (work / f"corpus/seed-{number}").write_bytes(seed[:longest])
    # A copy, so that a rebuild does not disturb the run.
    fuzzer = shutil.copy(ROOT / "build-fuzz/bin/millrace-fuzz", work)
    environment = os.environ | {"MILLRACE_FUZZ_TARGET": arguments.target, "TMPDIR": str(work / "scratch")}
    command = [fuzzer, "corpus", "-artifact_prefix=found/", f"-max_len={longest}", "-timeout=20"]
    command += ["-malloc_limit_mb=256", f"-max_total_time={arguments.seconds}"]

    if arguments.target in ("script", "document"):
        (work / "words").write_text(dictionary())
        command.append("-dict=words")
        # A script can make a list that holds itself and then drop it, which counting references never frees.
        environment["ASAN_OPTIONS"] = "detect_leaks=0"
    subprocess.run([fuzzer], env=environment | {"MILLRACE_FUZZ_SEEDS": str(work / "corpus")}, check=True)

    start = time.monotonic()
    with (work / "log").open("w") as log:
        subprocess.run(command, cwd=work, env=environment, stderr=log, check=False)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    shutil.rmtree(work / "scratch")
    executions = re.findall(r"^#(\d+)\s", (work / "log").read_text(errors="replace"), re.MULTILINE) or ["no"]
    found = [path for path in (work / "found").iterdir() if not path.name.startswith("slow-unit")]
    print(
        f"{arguments.target}: {time.monotonic() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
        f"{executions[-1]} executions, {len(found)} findings in {work / 'found'}"
    )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

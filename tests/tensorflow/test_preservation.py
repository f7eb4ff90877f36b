"""Import, Tune and the fixes keep a script's data: the user's original against the export, both in TensorFlow.

Usage: test_preservation.py [FIRST_SEED [COUNT]], to run only random pipelines.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS / "preservation"))
from random_pipelines import random_case  # noqa: E402


def judge(cases):
    """On 8 feigned cores, where TensorFlow's parallel and sequential defaults differ."""
    environment = {**os.environ, "LD_PRELOAD": os.environ["MILLRACE_EIGHT_CORES"]}
    command = [sys.executable, "-B", TESTS / "preservation/judge.py", os.environ["MILLRACE_CLI"], *cases]
    return subprocess.run(command, env=environment, check=False).returncode


def main(first=0, count=40):
    with tempfile.TemporaryDirectory() as folder:
        cases = [] if sys.argv[1:] else sorted((TESTS / "preservation/cases").glob("*.py"))
        for seed in range(first, first + count):
            cases.append(Path(folder, f"random_{seed}.py"))
            cases[-1].write_text(random_case(seed), encoding="utf-8")
        return judge(cases)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Compares random stage chains and tensor expressions with TensorFlow.

Usage: test_random_scripts.py [FIRST_SEED [COUNT]]
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import Mismatch, call, compare, describe, element, elements_of
from random_scripts import random_script, tf


def run_in_tensorflow(script):
    """The spec and the elements, and whether they end in an error. Nothing if TensorFlow cannot run it."""
    scope = {}
    try:
        exec(script, scope)
    except Exception:
        return None
    ds, elements = scope["ds"], []
    spec = {"element": describe(ds.element_spec), "cardinality": int(ds.cardinality())}
    try:
        elements.extend(element(item) for item in ds)
    except tf.errors.OpError:
        return spec, elements, True
    except ValueError:  # Python cannot read a window of windows.
        return None
    return spec, elements, False


def check(path, spec, elements, fails):
    run = call("run", path, check=False)
    if run.stderr.startswith("error: Unimplemented"):
        return "refused as unsupported"
    if run.returncode != int(fails):
        raise Mismatch(f"exit status {run.returncode}, want {int(fails)}: {run.stderr[:300]}")
    got = elements_of(run)
    # A mistake that TensorFlow meets at some element, Millrace may find before it runs.
    compare(got, elements if got or not fails else [], "elements", 1e-3)
    if not fails:
        got_spec = json.loads(call("spec", path).stdout)
        compare(got_spec["element"], spec["element"], "spec", 0)
        allowed = [spec["cardinality"]] + ([len(elements)] if spec["cardinality"] == -2 else [])
        if got_spec["cardinality"] not in allowed:
            raise Mismatch(f"cardinality {got_spec['cardinality']}, want {spec['cardinality']}")
    return "agree"


def main(first=0, count=60):
    tf.get_logger().setLevel("ERROR")
    tally = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "random_script.py"
        for seed in range(first, first + count):
            script = random_script(seed)
            path.write_text(script, encoding="utf-8")
            expected = run_in_tensorflow(script)
            try:
                tally[check(path, *expected) if expected else "cannot be run in TensorFlow"] += 1
            except Mismatch as problem:
                tally["differ"] += 1
                print(f"FAIL seed {seed}: {problem}\n{script.split(chr(10), 2)[2]}", flush=True)
    print(", ".join(f"{number} {outcome}" for outcome, number in tally.most_common()))
    return int(tally["differ"] > 0 or tally["agree"] < count * 0.8)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

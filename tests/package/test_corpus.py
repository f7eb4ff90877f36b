"""Each conformance case gives through `accelerate` what it gives in TensorFlow, over two passes.

Usage: test_corpus.py [REGEX]. Without one, every fifth case is run, and four in five of those must run on the engine.
"""

import logging
import os
import runpy
import sys
import tempfile
from pathlib import Path

import millrace
import tensorflow as tf
from harness import TESTS, Mismatch, compare, copy_data, element, load_cases


def built(script):
    tf.random.set_seed(None)
    return runpy.run_path(str(script))["ds"]


def moves_whole(script, case, lines):
    wanted, dataset = built(script), built(script)
    lines.clear()
    fast = millrace.accelerate(dataset)
    assert len(lines) == 1, lines
    assert (fast.element_spec, fast.cardinality()) == (dataset.element_spec, dataset.cardinality())
    for _ in range(2):
        ours, theirs = ([element(each) for each in source] for source in (fast, wanted))
        compare(ours, theirs, "elements", case.notes.get("tolerance", 1e-3))
    return "stay" not in lines[0]


def main(pattern):
    unfit = {"error", "worker", "unordered", "like", "warning", "random"}
    cases = [case for case in load_cases(TESTS / "conformance", pattern) if not unfit & case.notes.keys()]
    cases, lines, moved, failed = cases if pattern else cases[::5], [], 0, 0
    logging.getLogger("millrace").setLevel(logging.INFO)
    logging.getLogger("millrace").addFilter(lambda record: lines.append(record.getMessage()))
    with tempfile.TemporaryDirectory() as folder:
        copy_data(TESTS / "conformance", Path(folder))
        for case in cases:
            # AutoGraph remembers a file's text by its name.
            os.mkdir(place := Path(folder, f"{case.topic}-{case.name}"))
            (place / "data").symlink_to(Path(folder, "data"))
            (place / "case.py").write_text(case.script, encoding="utf-8")
            os.chdir(place)
            try:
                is_whole = moves_whole(place / "case.py", case, lines)
                moved += is_whole
                print(*([] if is_whole else [f"{case.topic}/{case.name}: {lines[0]}\n"]), end="")
            except (Mismatch, AssertionError, tf.errors.OpError) as problem:
                failed += 1
                print(f"FAIL {case.topic}/{case.name}: {type(problem).__name__} {str(problem)[-400:]}")
    print(f"Of {len(cases)} cases, {moved} ran on the engine and {failed} failed")
    return int(failed > 0 or moved < 0.8 * len(cases))


sys.exit(main("".join(sys.argv[1:])))

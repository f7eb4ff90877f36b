"""Each case, run in TensorFlow, against its captured document on the engine and against that document's export.

Usage: test_captured_graphs.py [conformance] [REGEX]. With `conformance`, that far larger corpus takes their place.
"""

import json
import sys
import tempfile
from pathlib import Path

import forked
from harness import TESTS, Mismatch, call, compare, copy_data, elements_of, load_cases


def without_values(value):
    if isinstance(value, dict):
        return {key: without_values(item) for key, item in value.items() if key != "values"}
    return [without_values(item) for item in value] if isinstance(value, list) else value


def check(case, folder):
    (folder / "case.py").write_text(case.script, encoding="utf-8")
    wanted = forked.of_script(folder, "case.py")
    kept = without_values if case.notes.get("random") else lambda elements: elements
    tolerance, texts = case.notes.get("tolerance", 1e-3), set()
    for graphs_only in (True, False):
        status, output = forked.capture(folder, "case.py", graphs_only=graphs_only)
        assert status == 0, output
        document = folder / "case.millrace"
        if (text := document.read_text()) in texts:
            return
        texts.add(text)
        compare(kept(elements_of(call("run", document))), kept(wanted["elements"]), "engine", tolerance)
        compare(json.loads(call("spec", document).stdout)["element"], wanted["spec"], "spec", 0)
        call("export", document, "--output", folder / "exported", "--force")
        exported = forked.of_export(folder, folder / "exported")
        compare(kept(exported["elements"]), kept(wanted["elements"]), "export", tolerance)


def main(words):
    root = TESTS / (words.pop(0) if words[:1] == ["conformance"] else "projects")
    unfit = {"error", "worker", "unordered", "like", "warning"}
    cases, failed = [case for case in load_cases(root, "".join(words)) if not unfit & case.notes.keys()], 0
    with tempfile.TemporaryDirectory() as folder:
        copy_data(root, Path(folder))
        for case in cases:
            try:
                check(case, Path(folder))
            except (Mismatch, AssertionError) as problem:
                failed += 1
                print(f"FAIL {case.topic}/{case.name}: {str(problem)[-600:]}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0 or not cases)


sys.exit(main(sys.argv[1:]))

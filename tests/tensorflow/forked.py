"""Runs many small programs without importing TensorFlow for each. The parent must never run an op."""

import json
import os
import runpy
import sys
import traceback

import tensorflow as tf
from harness import TESTS, describe, element, import_export

sys.path.insert(0, str(TESTS.parent / "python"))
import millrace_capture  # noqa: E402

# Keras loads when it is first named.
assert tf.keras.layers


def in_child(folder, work):
    """Gives the exit status and all that it printed."""
    log = folder / "child.log"
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            os.chdir(folder)
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
            os.dup2(1, 2)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    return os.waitpid(child, 0)[1], log.read_text(errors="replace")


def capture(folder, *words, graphs_only=False):
    def work():
        if graphs_only:
            millrace_capture.own_text_of = lambda *_: None
        sys.argv = ["millrace_capture.py", "--force", "--output", "case.millrace", "--", *words]
        millrace_capture.main()

    return in_child(folder, work)


def elements_in_tensorflow(folder, build):
    def work():
        dataset = build()
        found = {"elements": [element(each) for each in dataset], "spec": describe(dataset.element_spec)}
        (folder / "elements.json").write_text(json.dumps(found))

    status, output = in_child(folder, work)
    assert status == 0, output
    return json.loads((folder / "elements.json").read_text())


def of_script(folder, name):
    return elements_in_tensorflow(folder, lambda: runpy.run_path(name, run_name="__main__")["ds"])


def of_export(folder, exported):
    return elements_in_tensorflow(folder, lambda: import_export(exported)["build_dataset"]())

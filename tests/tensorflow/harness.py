"""What the tests against real TensorFlow share. They run in TensorFlow's interpreter."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS / "conformance"))
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import check  # noqa: E402
import corpus  # noqa: E402
import record  # noqa: E402

Mismatch, compare = check.Mismatch, check.compare
copy_data, load_cases = corpus.copy_data, corpus.load_cases
describe, element = record.describe, record.element
CLI = os.environ["MILLRACE_CLI"]


def call(*words, check=True):
    result = subprocess.run([CLI, *map(str, words)], capture_output=True, encoding="utf-8", timeout=120)
    assert not check or result.returncode == 0, result.stderr
    return result


def elements_of(result):
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def import_export(folder):
    """The names in an export's pipeline.py. AutoGraph needs the module that runpy would discard."""
    spec = importlib.util.spec_from_file_location(f"export{len(sys.modules)}", Path(folder, "pipeline.py").resolve())
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)

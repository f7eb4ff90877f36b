"""Profiles an exported pipeline for element_server.py, with millrace_capture.py beside it.

Each reply is a capture, and the last has a state other than RUNNING.
"""

from __future__ import annotations

import ast
import base64
import importlib
import os
import re
import sys
import types
from pathlib import Path
from typing import Any

MARK = "millrace_stage_"
STATUSES = (
    "InvalidArgumentError",
    "NotFoundError",
    "AlreadyExistsError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "FailedPreconditionError",
    "UnimplementedError",
    "InternalError",
    "DataLossError",
)


def mark(value: Any, name: str) -> Any:
    return value.skip(0, name=name) if hasattr(value, "element_spec") else value


def build(request: dict[str, Any]) -> Any:
    """Runs build_dataset with a named op after each stage, since one stage may be many of TensorFlow's ops."""
    module = ast.parse(Path(request["file"]).read_text(encoding="utf-8"))
    for statement in ast.walk(module):
        if isinstance(statement, ast.Assign):
            for index, stage in enumerate(request["stages"][:-1]):
                if stage["first_line"] <= statement.lineno <= stage["last_line"]:
                    marker = ast.Name("_millrace_mark", ast.Load())
                    statement.value = ast.Call(marker, [statement.value, ast.Constant(f"{MARK}{index}")], [])
    # AutoGraph finds a function's source through its module.
    pipeline = sys.modules["millrace_pipeline"] = types.ModuleType("millrace_pipeline")
    vars(pipeline).update(__file__=os.path.abspath("pipeline.py"), _millrace_mark=mark)
    exec(compile(ast.fix_missing_locations(module), request["file"], "exec"), vars(pipeline))
    return pipeline.build_dataset()


def remove_marks(capture: Any, graph: Any, stages: list[dict[str, Any]]) -> dict[str, Any]:
    """Gives the stage of each dataset op."""
    owners = {}
    pending = [(graph.result, stages[-1])]
    for op, reader in pending:
        for index in range(len(op.input)):
            source, stage = graph.input(op, index), reader
            while (name := capture.name_of(source)).startswith(MARK):
                op.input[index], stage = source.input[0], stages[int(name[len(MARK) :])]
                source = graph.input(source, 0)
            owners[source.name] = capture.Stage(stage["id"], stage["name"], stage["op"])
            pending.append((source, stage))
    return owners


def profile(request: dict[str, Any], reply: Any) -> Any:
    capture = importlib.import_module("millrace_capture")
    os.chdir(request["directory"])
    dataset = build(request)
    if "workers" in request:
        distribute = importlib.import_module("tensorflow.python.data.experimental.ops.distribute")
        dataset = distribute._AutoShardDataset(dataset, request["workers"], request["worker_index"])
    graph = capture.Graph.of(dataset)
    seconds = request.get("seconds", capture.usual_seconds(dataset, graph))
    stages = remove_marks(capture, graph, request["stages"])
    reported = 0

    def on_progress(so_far: dict[str, Any]) -> None:
        # Silence is how Millrace knows of a hang.
        nonlocal reported
        if so_far["samples"][-1]["elements"] > reported:
            reported = so_far["samples"][-1]["elements"]
            reply(so_far)

    result, nodes = capture.measure(graph, stages, seconds, request["step_seconds"], request["epochs"], on_progress)
    return {**result, "nodes": [node.describe() for node in nodes]}


def report(tf: Any, request: dict[str, Any], reply: Any) -> None:
    try:
        reply(profile(request, reply))
    except Exception as error:
        kind, text = type(error).__name__, str(getattr(error, "message", error))
        is_status = isinstance(error, tf.errors.OpError) and kind in STATUSES
        text = re.sub(r"\{\{function_node [^}]*\}\} ", "", text if is_status else f"{kind}: {text}")
        reply(
            {
                "state": "FAILED",
                "tensorflow_version": tf.__version__,
                "cores": 1,
                "error_code": kind.removesuffix("Error") if is_status else "InvalidArgument",
                "error_text": base64.b64encode(text.encode(errors="replace")).decode(),
            }
        )

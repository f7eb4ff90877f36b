"""Joins the modules of capture/ into millrace_capture.py, the one file that users copy to a server."""

from __future__ import annotations

import ast
from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).parent
# Each uses only those before it.
MODULES = """lazy dataset_graph trace_events timing profiling user_code hooks overlay stage_calls training literals
statements op_templates op_view op_rules composite_rules parsing_rules dataset_ops graph_text row_layers own_text
document sampling proof program_run command""".split()


def joined_text() -> str:
    plain: set[str] = set()
    named: dict[str, set[str]] = defaultdict(set)
    bodies = []
    for name in MODULES:
        source = (FOLDER / "capture" / f"{name}.py").read_text(encoding="utf-8")
        tree = ast.parse(source)
        imports = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
        for node in imports:
            if isinstance(node, ast.Import):
                plain.update(alias.name for alias in node.names)
            elif node.level == 0:
                named[str(node.module)].update(alias.name for alias in node.names)
        body = "\n".join(source.split("\n")[imports[-1].end_lineno :]).strip()
        bodies.append(f"# capture/{name}.py: {str(ast.get_docstring(tree)).splitlines()[0]}\n\n{body}\n")
    lines = [f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(named.items())]
    lines[1:1] = [f"import {module}" for module in sorted(plain)]
    heading = "# Written by join_capture.py from the modules in capture/. Edit those, and run it again.\n"
    heading += (FOLDER / "capture" / "__init__.py").read_text(encoding="utf-8")
    return "\n\n".join([heading + "\n" + "\n".join(lines) + '\n\n__all__ = ["profile"]\n', *bodies])


if __name__ == "__main__":
    (FOLDER / "millrace_capture.py").write_text(joined_text(), encoding="utf-8")

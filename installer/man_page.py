"""Writes a program's man page from its --help, and that of each of its commands.

Usage: man_page.py PROGRAM OUTPUT.1.gz
"""

import gzip
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# CLI11 and Qt both start a list's explanations after two spaces, but for CLI11's terms that just fill their column.
CLI11_TERM_WIDTH = 30

CLOSING_SECTIONS = r""".SH ENVIRONMENT
.TP
.B MILLRACE_PYTHON
The Python that has TensorFlow, unless another is chosen.
.SH "SEE ALSO"
.BR {other} (1)
.PP
The manual starts at \fIshare/doc/millrace/README.md\fR, and the examples are in \fIshare/millrace/examples\fR,
both under the prefix of the installation, such as \fI/usr\fR."""


@dataclass
class Help:
    summary: str = ""
    usage: str = ""
    entries: list[list[str]] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


def output_of(program: Path, *arguments: str) -> str:
    # The usage line repeats the name by which the program was called.
    return subprocess.check_output([program.name, *arguments], executable=program, text=True)


def split_entry(line: str) -> list[str]:
    if gap := re.search(r"(?<=\S)  +", line):
        return [line[: gap.start()].strip(), line[gap.end() :]]
    return [line.strip(), ""]


def read_help(program: Path, command: list[str]) -> Help:
    parsed = Help()
    heading = ""
    lines = [line for line in output_of(program, *command, "--help").splitlines() if line]
    for line, following in zip(lines, [*lines[1:], ""]):
        if line.startswith("Usage: "):
            parsed.usage = line.removeprefix("Usage: ")
        elif re.fullmatch(r"\w+:", line):
            heading = line
        elif not line.startswith(" "):
            parsed.summary += line
        elif line.startswith("   "):
            parsed.entries[-1][1] += " " + line.strip()
        elif heading == "Subcommands:":
            parsed.commands.append(line.split()[0])
        elif re.match(rf".{{{CLI11_TERM_WIDTH - 2}}}\S \S", line) and "  " not in line[2:] and following[:3] != "   ":
            parsed.entries.append([line[:CLI11_TERM_WIDTH].strip(), line[CLI11_TERM_WIDTH:]])
        else:
            parsed.entries.append(split_entry(line))
    return parsed


def roff(text: str) -> str:
    return r"\&" + text.strip().replace("\\", r"\e").replace("-", r"\-")


def entry_lines(entries: list[list[str]]) -> Iterator[str]:
    for term, explanation in entries:
        yield from (".TP", rf"\fB{roff(term)}\fR", roff(explanation))


def command_lines(program: Path, command: list[str]) -> Iterator[str]:
    parsed = read_help(program, command)
    yield from (f'.SS "{" ".join(command)}"', roff(parsed.summary) + ".", ".PP", roff(parsed.usage))
    yield from entry_lines([entry for entry in parsed.entries if "--help" not in entry[0]])
    for inner in parsed.commands:
        yield from command_lines(program, [*command, inner])


def page_lines(program: Path) -> Iterator[str]:
    parsed = read_help(program, [])
    version = output_of(program, "--version").split()[-1]
    yield f'.TH {program.name.upper()} 1 "" "Millrace {version}" "User Commands"'
    yield from (".ad l", ".nh", ".SH NAME", rf"{program.name} \- {parsed.summary.rstrip('.')}")
    yield from (".SH SYNOPSIS", roff(parsed.usage), ".SH OPTIONS", *entry_lines(parsed.entries))
    if parsed.commands:
        yield ".SH COMMANDS"
    for command in parsed.commands:
        yield from command_lines(program, [command])
    yield CLOSING_SECTIONS.format(other="millrace-cli" if program.name == "millrace" else "millrace")


if __name__ == "__main__":
    text = "\n".join(page_lines(Path(sys.argv[1]).resolve())) + "\n"
    Path(sys.argv[2]).write_bytes(gzip.compress(text.encode(), mtime=0))

"""Starts the `millrace-cli` that the wheel holds."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    os.execv(Path(__file__).with_name("millrace-cli"), sys.argv)

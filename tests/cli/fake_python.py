#!/usr/bin/env python3
"""Stands in for an interpreter with TensorFlow, and misbehaves as the name of the link to it says.

It writes its own process id, a child's and its program's folder to NAME.started.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def send(message):
    frame = json.dumps(message).encode()
    os.write(0, len(frame).to_bytes(8, "little") + frame)


link = Path(sys.argv[0])
child = subprocess.Popen(["sleep", "600"])
link.with_suffix(".new").write_text(f"{os.getpid()} {child.pid} {Path(sys.argv[-1]).parent}")
link.with_suffix(".new").rename(link.with_suffix(".started"))
if link.name == "silent":
    time.sleep(600)
send({"version": "1.15.0" if link.name == "old" else "2.19.1"})
for request in map(json.loads, sys.stdin):
    if link.name == "crashing":
        print("out of luck", flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    if link.name == "hanging":
        time.sleep(600)
    # As "differing", it has every stage but the one named "double", and finds them all empty.
    if "open" in request:
        send({"error": "no such op"} if "double" in Path(request["open"]).read_text() else {"element": None})
    else:
        send({"end": True})

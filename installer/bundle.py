"""Makes the bundle that runs wherever it is unpacked. Usage, after a build: bundle.py BUILD_DIR OUTPUT_DIR

Debian 12's libraries need glibc 2.36, so the bundle holds that too, and starts its programs through its own loader.
"""

from __future__ import annotations

import platform
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from libraries import copy_licences, copy_stripped, libraries_of, output_of, project_version

PLUGINS = "platforms/libqxcb.so platforms/libqoffscreen.so imageformats/libqsvg.so imageformats/libqjpeg.so "
PLUGINS += "iconengines/libqsvgicon.so platforminputcontexts/libcomposeplatforminputcontextplugin.so"
FONTS = ["Inter-Regular.otf", "Inter-Medium.otf", "Inter-SemiBold.otf", "Inter-Bold.otf", "JetBrainsMono-Regular.ttf"]
# It sets no variable, since the user's own Python inherits them.
LAUNCHER = """#!/bin/sh
top=$(dirname "$(dirname "$(readlink -f "$0")")")
exec "$top/libexec/{loader}" --library-path "$top/lib" "$top/libexec/{name}" "$@"
"""


def copy_into(folder: Path, files: dict[str, Path]) -> None:
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / name)


def fill(top: Path, build: Path) -> None:
    output_of("cmake", "--install", build, "--component", "runtime", "--prefix", top)
    programs = [copy_stripped(program, top / "libexec" / program.name) for program in (top / "bin").iterdir()]
    qt = libraries_of(programs)["libQt6Core.so.6"].parent / "qt6/plugins"
    plugins = {name: qt / name for name in PLUGINS.split()}
    fonts = {name: next(Path("/usr/share/fonts").rglob(name)) for name in FONTS}
    libraries = libraries_of([*programs, *plugins.values()])
    loader = next(name for name in libraries if name.startswith("ld-linux"))
    copy_licences([*libraries.values(), *plugins.values(), *fonts.values()], top / "share/doc/millrace/libraries")
    # The programs take the loader's folder for their own.
    copy_into(top / "libexec", {loader: libraries.pop(loader)})
    copy_into(top / "lib", libraries)
    copy_into(top / "plugins", plugins)
    copy_into(top / "share/millrace/fonts", fonts)
    (top / "libexec/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = plugins\n")
    for program in programs:
        (top / "bin" / program.name).write_text(LAUNCHER.format(loader=loader, name=program.name))


if __name__ == "__main__":
    name = f"millrace-{project_version()}-bundle-{platform.machine()}"
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch, name), Path(sys.argv[1]))
        with tarfile.open(Path(sys.argv[2], name + ".tar.gz"), "w:gz", compresslevel=6) as archive:
            archive.add(Path(scratch, name), name)
    print(Path(sys.argv[2], name + ".tar.gz"))

"""Makes the wheel: for pip from a clone, or with `wheel_backend.py BUILD_DIR OUTPUT_DIR` from a finished build."""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from libraries import ROOT, copy_licences, copy_stripped, libraries_of, output_of, project_version

# The manylinux standard leaves these to the system.
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|libc|libm|libgcc_s|libstdc\+\+|libz)\.so")
METADATA = """Metadata-Version: 2.1
Name: millrace
Version: {version}
Summary: Runs tf.data pipelines on Millrace's engine, for TensorFlow, PyTorch or JAX
License: Apache-2.0
Requires-Python: >=3.9
Requires-Dist: numpy
"""


def take_libraries_in(programs: list[Path], folder: Path) -> list[Path]:
    """Under names of their own, so that no other package meets them or is met in their place. Gives the originals."""
    originals = {name: path for name, path in libraries_of(programs).items() if not SYSTEM_LIBRARIES.match(name)}
    names = {name: name.replace(".so", "-millrace.so", 1) for name in originals}
    renaming = [word for pair in names.items() for word in ("--replace-needed", *pair)]
    folder.mkdir()
    for name, path in originals.items():
        output_of("patchelf", "--set-soname", names[name], shutil.copy(path, folder / names[name]))
    for file in [*programs, *folder.iterdir()]:
        output_of("patchelf", *renaming, file)
        output_of("patchelf", "--set-rpath", f"$ORIGIN/../{folder.name}", file)
    return list(originals.values())


def platform_tag(binaries: list[Path]) -> str:
    needs = output_of("objdump", "--private-headers", *binaries)
    glibc = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs))
    # Systems with an older glibc than 2.35 have an older libstdc++ than GCC 12's.
    return f"manylinux_2_{max(glibc, 35 if 'GLIBCXX_3.4.30' in needs else 0)}_{platform.machine()}"


def pack(folder: Path, info: Path, wheel: Path) -> None:
    record = ""
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode().rstrip("=")
        record += f"{file.relative_to(folder)},sha256={digest},{file.stat().st_size}\n"
    (info / "RECORD").write_text(f"{record}{info.name}/RECORD,,\n")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(file, file.relative_to(folder))


def wheel_from(build: Path, output: Path) -> str:
    version = project_version()
    with tempfile.TemporaryDirectory() as scratch:
        folder, info = Path(scratch), Path(scratch, f"millrace-{version}.dist-info")
        shutil.copytree(ROOT / "python/millrace", folder / "millrace", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "python/millrace_capture.py", folder)
        built = [build / "bin/millrace-cli", build / "python/millrace/libmillrace.so"]
        programs = [copy_stripped(program, folder / "millrace" / program.name) for program in built]
        copy_licences(take_libraries_in(programs, folder / "millrace.libs"), info / "licenses")
        shutil.copy(ROOT / "LICENSE-APACHE", info / "licenses")
        tag = "py3-none-" + platform_tag([*programs, *(folder / "millrace.libs").iterdir()])
        (info / "METADATA").write_text(METADATA.format(version=version))
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: millrace\nRoot-Is-Purelib: false\nTag: {tag}\n")
        (info / "entry_points.txt").write_text("[console_scripts]\nmillrace-cli = millrace.command:main\n")
        pack(folder, info, output / (name := f"millrace-{version}-{tag}.whl"))
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """What pip calls. It needs the Debian packages of installer/packages.sh, less Qt."""
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as build:
        without = ["-DMILLRACE_DESKTOP=OFF", "-DMILLRACE_TESTS=OFF"]
        subprocess.run(["cmake", "-S", ROOT, "--preset", "release", "-B", build, *without], check=True)
        targets = ["--target", "millrace-cli", "python_package"]
        subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count()), *targets], check=True)
        return wheel_from(Path(build), Path(wheel_directory))


if __name__ == "__main__":
    print(Path(sys.argv[2], wheel_from(Path(sys.argv[1]), Path(sys.argv[2]))))

#!/usr/bin/env bash
# Installs what is missing, builds, and leaves a .deb, a tarball, a wheel and a bundle in build/packages. Arguments go
# to cpack.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/installer/packages.sh"

build "$root" documentation python_package
cpack --config "$root/build/CPackConfig.cmake" "$@"
for script in wheel_backend.py bundle.py; do
  python3 -B "$root/installer/$script" "$root/build" "$root/build/packages"
done

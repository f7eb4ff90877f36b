#!/usr/bin/env bash
# Installs what is missing, builds, and leaves a .deb and a tarball in build/packages. Arguments go to cpack.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/installer/packages.sh"

build "$root" documentation
cpack --config "$root/build/CPackConfig.cmake" "$@"

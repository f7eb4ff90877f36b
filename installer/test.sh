#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/installer/packages.sh"

build "$root" all
ctest --test-dir "$root/build" --output-on-failure --parallel "$(nproc)" "$@"

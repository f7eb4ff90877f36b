#!/usr/bin/env bash
# Makes the workloads' data if it is missing, and runs the named benchmarks: compare, feeding, patching,
# scaling or tuning.
# Usage: MILLRACE_PYTHON=... benchmark.sh DIR [NAME...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
: "${MILLRACE_PYTHON:?must name a Python with TensorFlow}" "${1:?must name a folder for the data}"
export MILLRACE_CLI=${MILLRACE_CLI:-$here/../../build/bin/millrace-cli} TF_CPP_MIN_LOG_LEVEL=3
if [[ ! -e $1/data/tiles ]]; then
  source "$here/../../installer/packages.sh"
  install_missing dataset-fashion-mnist dict-gcide mate-backgrounds
  "$MILLRACE_PYTHON" -B "$here/make_data.py" "$1"
fi
cd "$1"
shift
for name in "${@:-compare}"; do
  "$MILLRACE_PYTHON" -B "$here/$name.py"
done

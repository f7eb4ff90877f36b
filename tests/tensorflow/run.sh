#!/usr/bin/env bash
# Runs a test in TensorFlow's interpreter. Status 77 tells ctest that it was skipped.
if [[ -z ${MILLRACE_PYTHON:-} ]]; then
  echo "MILLRACE_PYTHON does not name a Python with TensorFlow."
  [[ -z ${MILLRACE_REQUIRE_TENSORFLOW:-} ]] && exit 77
  exit 1
fi
exec "$MILLRACE_PYTHON" -B "$@"

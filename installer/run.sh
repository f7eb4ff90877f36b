#!/usr/bin/env bash
# Installs what is missing, builds both programs and opens the window. Arguments go to the app.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/installer/packages.sh"

build "$root" millrace millrace-cli
exec "$root/build/bin/millrace" "$@"

#!/usr/bin/env bash
# Install this checkout, with the given extras, into .venv. The other scripts source it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

[ -d .venv ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --editable ".[${1:-ultralytics}]"

#!/usr/bin/env bash
# Builds the wheel from the source archive, installs it in a fresh environment, and labels text far from the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"
"${PYTHON:-python3}" -m venv build-env
build-env/bin/pip install --quiet build
build-env/bin/python -m build --outdir dist "$checkout" > build.log 2>&1 || { cat build.log; exit 1; }
"${PYTHON:-python3}" -m venv env
test "$(wc -c < dist/*.whl)" -lt 80000000 || { echo "The wheel exceeds 80 MB."; exit 1; }
env/bin/pip install --quiet dist/*.whl
env/bin/mlnsrl run --lang es --text "Ana vendió su coche." | tee result.txt
grep -q 'arg0-agt.*Ana' result.txt
grep -q 'arg1-pat.*su coche' result.txt

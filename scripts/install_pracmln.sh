#!/usr/bin/env bash
# Installs pracmln 1.2.4, the engine's test oracle, in an environment of its own: .pracmln/ in the checkout.
# As published it neither builds nor imports on current Python, hence the patches here and in oracle/run_pracmln.py.
set -euo pipefail
cd "$(dirname "$0")/.."
environment_directory=$PWD/.pracmln
rm -rf "$environment_directory"
"${PYTHON:-python3}" -m venv "$environment_directory"
"$environment_directory/bin/pip" install --quiet 'setuptools<80' wheel numpy scipy pyparsing networkx dnutils tabulate psutil mpmath appdirs logutils
mkdir "$environment_directory/patch" "$environment_directory/data"
echo 'import setuptools, distutils.command.install' > "$environment_directory/patch/sitecustomize.py"
# The build copies toulbar2, which MAP needs, into the data directory.
PYTHONPATH=$environment_directory/patch XDG_DATA_DIRS=$environment_directory/data "$environment_directory/bin/pip" install --quiet --no-cache-dir --no-deps --no-build-isolation pracmln==1.2.4
touch "$environment_directory/installed"

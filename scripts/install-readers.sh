#!/bin/sh
# Installs the real readers of Windrow's files, for the test observe.readers: DevTools' trace engine,
# memlab and pprof. It also installs Valgrind, for observe.checkers.
set -eu
cd "$(dirname "$0")/.."

scripts/install-packages.sh readers
cd tests/observe/readers
[ -d node_modules ] ||
    npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error

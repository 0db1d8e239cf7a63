#!/usr/bin/env bash
# Creates or updates an environment from environment.yml: in .conda/, or at the given absolute path.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=${1:-$PWD/.conda}
action=create
if [ -d "$prefix/conda-meta" ]; then action=update; fi
scripts/conda.sh env $action --prefix "$prefix" --file environment.yml

#!/usr/bin/env bash
# Runs micromamba, mamba or conda without questions. With none on PATH, fetches micromamba first.
set -euo pipefail

tool=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$tool" ]; then
  tool=$(dirname "$0")/../.tools/micromamba
  if [ ! -x "$tool" ]; then
    curl --fail --location --create-dirs --output "$tool" \
      https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64
    echo "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3  $tool" | sha256sum --check
    chmod +x "$tool"
  fi
fi
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true exec "$tool" "$@" --quiet

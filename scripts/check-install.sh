#!/usr/bin/env bash
# After `make`: builds the wheel and the archive, and uses each in a new environment, with the
# checkout out of reach. The wheel's flags are the release preset's, so that ccache can serve its
# build if CCACHE_BASEDIR is the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$root/.wheel"' EXIT

export PATH=$root/.conda/bin:$PATH
CXX=g++ CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$scratch" \
  -C build-dir=.wheel -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON .
cpack --config build/CPackConfig.cmake -B "$scratch"
scripts/make-env.sh "$scratch/env"
cp -r examples "$scratch"

design_for_the_example() {
  local installed=env/share/lutra/examples
  lutra design $installed/fashion-cnn.onnx --data $installed/fashion-mnist \
    --bits 4x4 --epochs 0 --max-drop 5 --limit 200 --orderings 1 -o "$1"
  test -s "$1/multiplier.v"
}

use_the_wheel() {
  pip install --quiet --no-index ./*.whl
  design_for_the_example from-wheel
  python examples/python/torchvision_cnn.py --steps 1 --images 32 -o from-python
  test -s from-python/multiplier.v
  pip uninstall --quiet --yes lutra
}

use_the_archive() {
  tar -xf lutra-*.tar.gz --strip-components=1 -C env
  design_for_the_example from-archive
  cmake -S examples/cmake -B user -G Ninja --log-level=WARNING
  cmake --build user
  user/truncation examples/fashion-cnn.onnx examples/fashion-mnist
  user/serving
}

# In a mount namespace of its own, where the checkout and its environment are empty folders.
export -f design_for_the_example use_the_wheel use_the_archive
cd "$scratch"
PATH=$scratch/env/bin:/usr/bin:/bin unshare --map-root-user --mount bash -euc \
  'for hidden; do mount -t tmpfs none "$hidden"; done; use_the_wheel; use_the_archive' \
  - "$(realpath "$root/.conda")" "$root"

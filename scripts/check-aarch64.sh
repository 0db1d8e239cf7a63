#!/usr/bin/env bash
# Cross-compiles the vector kernels for AArch64, and runs their tests under qemu-user: on a CPU with
# dot products, and on one without. Needs the environment, and Debian's qemu-user and googletest.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! command -v qemu-aarch64 >/dev/null || [ ! -d /usr/src/googletest ]; then
  echo "skipped: the AArch64 tests need qemu-user and googletest"
  exit
fi
export PATH=$PWD/.conda/bin:$PATH
compiler=$PWD/.tools/aarch64-compiler
libraries=$PWD/.tools/aarch64-libraries

[ -d "$compiler" ] ||
  scripts/conda.sh create --prefix "$compiler" -c conda-forge gxx_impl_linux-aarch64=15
[ -d "$libraries" ] ||
  CONDA_SUBDIR=linux-aarch64 scripts/conda.sh create --prefix "$libraries" -c conda-forge \
    'libhwy>=1.3' fmt=12.1 zlib=1.3

cmake -S tests/aarch64 -B build/aarch64 -G Ninja --log-level=WARNING -Wno-deprecated \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER="$compiler/bin/aarch64-conda-linux-gnu-g++" \
  -DCMAKE_C_COMPILER="$compiler/bin/aarch64-conda-linux-gnu-gcc" \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS=-O1 \
  -DCMAKE_PREFIX_PATH="$libraries" -DGOOGLETEST=/usr/src/googletest
cmake --build build/aarch64
sysroot=$compiler/aarch64-conda-linux-gnu/sysroot
qemu-aarch64 -L "$sysroot" -cpu cortex-a53 build/aarch64/vector_test --gtest_brief=1
qemu-aarch64 -L "$sysroot" -cpu max build/aarch64/vector_test --gtest_brief=1 --dot-products

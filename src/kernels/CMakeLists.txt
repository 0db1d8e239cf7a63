lutra_library(kernels lutra_circuit hwy::hwy)
# The kernels keep vectors in arrays, which scalable targets forbid, and use nothing that the
# other targets listed here add.
target_compile_definitions(lutra_kernels PUBLIC
  "$<BUILD_INTERFACE:HWY_DISABLED_TARGETS=(HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)>")
# No fused multiply-add, so that every target gives the same floats. GCC's reordering of the
# row-table sums spills registers and costs AVX2 40% of its speed.
target_compile_options(lutra_kernels PRIVATE -O3 -ffp-contract=off
  "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-reassoc;-fno-tree-ter>")

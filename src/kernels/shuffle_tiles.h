#pragma once

#include "kernels/table_conv.h"

// For shapes that cannot repay row tables. One operand is held fixed, its products sit in
// registers, and byte shuffles look up a vector of the other operand's codes at once.
namespace lutra::tiles {

/// Codes that are transposed together.
inline constexpr int kShuffleRun = 16;
/// They work on this many outputs, or rows, at a time, or on a divisor of it.
inline constexpr int kShuffleLanes = 64;

struct FewRows {
  const std::uint8_t* activations;  ///< [rows][depth]
  int rows;
  int depth;
  const std::uint8_t* weights;  ///< [outputs][depth]
  int outputs;
  std::int32_t* sums;
  int sums_stride;
};

/// A matrix product whose lanes are outputs.
void sum_few_rows(const PackedTable& table, const FewRows& product);

/// Result rows [first, end) of a convolution with few outputs in a group. Lanes are rows. It reads
/// whole runs of channels, which may end up to kShuffleRun codes past the activations.
void sum_few_outputs(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                     std::int64_t first, std::int64_t end);

}  // namespace lutra::tiles

#pragma once

#include <cstdint>
#include <span>

#include "kernels/packed_table.h"

// The vector code under table_conv, dispatched by CPU.
namespace lutra::tiles {

/// Activations are read in runs of this many adjacent channels.
inline constexpr int kRunLength = 8;
/// The most output channels in one tile.
inline constexpr int kMaxOutputs = 64;

struct Run {
  std::int64_t activation;  ///< Offset of the run from a row's start.
  int weight;               ///< Offset of its weights within an output's.
  int length;               ///< Real channels; codes past them are read and ignored.
};

/// A block of rows and output channels.
struct Tile {
  const std::uint8_t* activations;
  std::span<const std::int64_t> row_starts;
  std::span<const Run> runs;
  const std::uint8_t* weights;  ///< [outputs][depth]
  int depth;
  int outputs;
  std::int32_t* sums;
  int sums_stride;
};

/// The number of output channels that a tile should have for this table.
int preferred_outputs(const PackedTable& table);

/// Writes the tile's sums from row tables: for each weight position, a vector over the output
/// channels for every activation code. A product then costs a share of one vector load.
void sum_by_row_tables(const PackedTable& table, const Tile& tile);

/// sums[i] += table(weights[i], activations[i]), for shapes where row tables do not pay.
void add_products(const ProductTable& table, const std::uint8_t* weights,
                  const std::uint8_t* activations, int count, std::int32_t* sums);

const char* target_name();

}  // namespace lutra::tiles

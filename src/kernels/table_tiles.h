#pragma once

#include <cstdint>
#include <span>

#include "kernels/packed_table.h"

// The vector code under table_conv and its output stage, dispatched by CPU.
namespace lutra::tiles {

/// Activations are read in runs of this many adjacent channels.
inline constexpr int kRunLength = 8;
/// Runs whose row tables are built, and summed, together.
inline constexpr int kBlockRuns = 2;

/// Row tables are [activation code][term of a block][output], so that the frequent low codes are
/// adjacent. One spare term spreads a term's entries over all cache sets.
constexpr int entries_a_code(int width) {
  return (kBlockRuns * kRunLength + 1) * width;
}

/// Activations come as code * offset_factor(width): the place of their entries, in a unit that an
/// address mode scales for free.
inline constexpr int kOffsetUnit = 4;
constexpr int offset_factor(int width) {
  return entries_a_code(width) / kOffsetUnit;
}

struct Run {
  std::int64_t activation;  ///< Offset of the run from a row's start.
  int weight;               ///< Offset of its weights within an output's.
  int length;               ///< Real channels; codes past them are read and ignored.
};

/// A block of rows and output channels.
struct Tile {
  int width;  ///< From tile_width.
  const std::uint16_t* activations;
  std::span<const std::int64_t> row_starts;
  std::span<const Run> runs;
  const std::uint8_t* weights;  ///< [outputs][depth]
  int depth;
  int outputs;
  std::int32_t* sums;
  int sums_stride;
};

/// The most output channels in a tile, for a layer that has `outputs` in a group.
int tile_width(const PackedTable& table, int outputs);

/// Writes the tile's sums from row tables: for each weight position, a vector over the output
/// channels for every activation code. A product then costs a share of one vector load.
void sum_by_row_tables(const PackedTable& table, const Tile& tile);

/// Writes `count` whole runs of codes, which lie `stride` apart, as a tile wants them.
void pack_runs(const std::uint8_t* codes, int stride, int count, int factor, std::uint16_t* out);

/// sums[i] = `bias` + the sum of run i's `length` codes, each first XORed with `flip`.
void sum_runs(const std::uint8_t* codes, int length, int count, std::uint8_t flip, int bias,
              std::int32_t* sums);

/// sums[i] = the sum of every line's element i, for i below `count`.
void sum_lines(std::span<const std::int32_t* const> lines, int count, std::int32_t* sums);

const char* target_name();

}  // namespace lutra::tiles

#include "circuit/simulation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <numeric>

#include "base/error.h"

namespace lutra {
namespace {

using Lanes = std::uint32_t __attribute__((vector_size(32)));
struct Row {
  Lanes lanes;
};
using BitMatrices = std::array<Row, 32>;  // In each lane, 32 rows of 32 bits.
constexpr std::size_t kBlockPatterns = sizeof(BitMatrices) / sizeof(std::uint32_t);

/// Turns 32 patterns into 32 bit planes, and back.
void transpose(BitMatrices& rows) {
  std::uint32_t mask = 0x0000FFFF;
  for (int step = 16; step > 0; step /= 2, mask ^= mask << step) {
    for (int r = 0; r < 32; r = (r + step + 1) & ~step) {
      const Lanes moved = ((rows[r].lanes >> step) ^ rows[r + step].lanes) & mask;
      rows[r].lanes ^= moved << step;
      rows[r + step].lanes ^= moved;
    }
  }
}

}  // namespace

void simulate(const Netlist& netlist, std::span<std::uint32_t> patterns) {
  assert(netlist.input_count <= 32 && netlist.outputs.size() <= 32);
  std::vector<Row> values(2 * netlist.node_count());  // By literal, so that inverting is free.
  values[kOne.literal()].lanes = ~Lanes{};
  BitMatrices block{};
  for (std::size_t first = 0; first < patterns.size(); first += kBlockPatterns) {
    const auto part = patterns.subspan(first, std::min(kBlockPatterns, patterns.size() - first));
    std::memcpy(block.data(), part.data(), part.size_bytes());
    transpose(block);
    Row* next = &values[2];
    const auto append = [&next](const Lanes& value) {
      (next++)->lanes = value;
      (next++)->lanes = ~value;
    };
    for (int i = 0; i < netlist.input_count; ++i) append(block[i].lanes);
    for (const auto& [kind, in] : netlist.gates) {
      const Lanes& a = values[in[0].literal()].lanes;
      const Lanes& b = values[in[1].literal()].lanes;
      append(kind == GateKind::kXor ? a ^ b : (a & b) | ((a | b) & values[in[2].literal()].lanes));
    }
    block = {};
    for (std::size_t i = 0; i < netlist.outputs.size(); ++i) {
      block[i] = values[netlist.outputs[i].literal()];
    }
    transpose(block);
    std::memcpy(part.data(), block.data(), part.size_bytes());
  }
}

ProductTable tabulate(const Netlist& netlist, const Operands& operands) {
  assert(netlist.input_count == operands.total_bits());
  if (operands.total_bits() > kMaxTableBits) {
    throw InputError(fmt::format("a {} multiplier is too wide for a table; the limit is 12x12",
                                 operands.name()));
  }
  ProductTable table{operands, std::vector<std::int32_t>(std::size_t{1} << operands.total_bits())};
  std::iota(table.products.begin(), table.products.end(), 0);
  simulate(netlist,
           {reinterpret_cast<std::uint32_t*>(table.products.data()), table.products.size()});
  if (operands.is_signed) {
    const int bits = static_cast<int>(netlist.outputs.size());
    for (std::int32_t& product : table.products) product = pattern_value(product, bits, true);
  }
  return table;
}

}  // namespace lutra

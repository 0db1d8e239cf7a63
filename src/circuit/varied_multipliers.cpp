#include "circuit/varied_multipliers.h"

#include <random>

#include "circuit/generators.h"

namespace lutra {
namespace {

Netlist random_multiplier(int least_bits, int most_bits, std::mt19937_64& random) {
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const auto width = [&] { return least_bits + below(most_bits - least_bits + 1); };
  const Operands operands{width(), width(), below(8) == 0};
  MultiplierBuilder builder(operands);
  Columns columns = builder.partial_products(below(operands.total_bits() / 2 + 1));
  const int approximate_columns = below(operands.total_bits());
  const int drop_percent = below(40);
  const int replace_percent = below(70);
  for (int c = 0; c < approximate_columns; ++c) {
    std::erase_if(columns[c], [&](Signal) { return below(100) < drop_percent; });
  }
  const auto tree = static_cast<Tree>(below(3));
  return builder.finish(sum_columns(builder, std::move(columns), tree, [&](Adder& adder) {
    if (adder.column >= approximate_columns || below(100) >= replace_percent) return;
    const auto [a, b, c] = adder.inputs;
    const Signal any = builder.or_of(builder.or_of(a, b), c);
    const Signal wire = adder.inputs[below(adder.input_count)];
    adder.sum = std::array{adder.sum, kZero, kOne, wire, any, any}[below(6)];
    adder.carry = std::array{adder.carry, kZero, kZero, b, builder.and_of(a, b)}[below(5)];
  }));
}

}  // namespace

std::vector<Netlist> varied_multipliers(int count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Netlist> circuits;
  while (std::ssize(circuits) < count) {
    const bool small = circuits.size() % 2 == 0;
    Netlist netlist = small ? random_multiplier(3, 6, random) : random_multiplier(7, 8, random);
    if (netlist.gates.size() >= 15 && (!small || netlist.gates.size() <= 120)) {
      circuits.push_back(std::move(netlist));
    }
  }
  return circuits;
}

}  // namespace lutra

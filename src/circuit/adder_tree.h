#pragma once

#include <array>
#include <functional>
#include <vector>

#include "circuit/netlist.h"

namespace lutra {

/// Bits to be added: those in column c are worth 2^c.
using Columns = std::vector<std::vector<Signal>>;

enum class Tree { kArray, kWallace, kDadda };

/// One half or full adder, as it is placed.
struct Adder {
  int index = 0;   ///< Counts the adders in the order of their placing.
  int column = 0;  ///< Of the inputs and the sum.
  int input_count = 2;
  bool is_final = false;         ///< Part of the ripple adder that follows the tree.
  std::array<Signal, 3> inputs;  ///< The third is kZero in a half adder.
  Signal sum;
  Signal carry;
};

/// May replace an adder's `sum` and `carry`, which arrive exact.
using AdderHook = std::function<void(Adder&)>;

/// Adds up the columns, modulo 2^columns.size(), and returns one bit for each. Where the adders go
/// depends on the columns' heights alone: constant bits keep their places, and so do the outputs
/// that `hook` replaces, so an adder's index means the same whatever happens to the others.
std::vector<Signal> sum_columns(NetlistBuilder& builder, Columns columns, Tree tree,
                                const AdderHook& hook = {});

}  // namespace lutra

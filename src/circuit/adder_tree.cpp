#include "circuit/adder_tree.h"

#include <algorithm>
#include <span>
#include <utility>

namespace lutra {
namespace {

int tallest(const Columns& columns) {
  std::size_t height = 0;
  for (const auto& column : columns) height = std::max(height, column.size());
  return static_cast<int>(height);
}

class ColumnAdder {
 public:
  ColumnAdder(NetlistBuilder& builder, Columns columns, const AdderHook& hook)
      : builder_(builder), hook_(hook), columns_(std::move(columns)), width_(columns_.size()) {}

  /// Adds one row at a time to a running sum in carry-save form.
  void reduce_by_rows() {
    const Columns rows = std::exchange(columns_, Columns(width_));
    const int height = tallest(rows);
    for (int row = 0; row < height; ++row) {
      // Partial products form a parallelogram: past its peak, a column holds the last rows.
      bool past_peak = false;
      for (int c = 0; c < width_; ++c) {
        const int size = static_cast<int>(rows[c].size());
        past_peak = past_peak || size == height;
        const int place = past_peak ? row - (height - size) : row;
        if (place >= 0 && place < size) columns_[c].insert(columns_[c].begin(), rows[c][place]);
      }
      if (row > 0) reduce_once(1);
    }
  }

  void reduce_wallace() {
    while (tallest(columns_) > 2) reduce_once(1);
  }

  void reduce_dadda() {
    while (tallest(columns_) > 2) {
      int target = 2;
      for (const int height = tallest(columns_); target * 3 / 2 < height;) target = target * 3 / 2;
      reduce_once(target);
    }
  }

  std::vector<Signal> ripple() {
    std::vector<Signal> bits(width_, kZero);
    for (int c = 0; c < width_; ++c) {
      if (columns_[c].size() == 1) bits[c] = columns_[c][0];
      if (columns_[c].size() < 2) continue;
      const Adder adder = place(c, columns_[c], true);
      bits[c] = adder.sum;
      if (c + 1 < width_) columns_[c + 1].push_back(adder.carry);
    }
    return bits;
  }

 private:
  /// One level of adders, as many as bring each column towards `target` bits. Bits that have passed
  /// fewer adders stay in front, so that an adder's inputs arrive close together and glitch less.
  void reduce_once(int target) {
    carries_in_.clear();
    for (int c = 0; c < width_; ++c) {
      std::vector<Signal>& column = columns_[c];
      const int height = static_cast<int>(column.size());
      int excess = height + static_cast<int>(carries_in_.size()) - target;
      int used = 0;
      column.insert(column.end(), carries_in_.begin(), carries_in_.end());
      carries_in_.clear();
      while (excess > 0 && height - used >= 2) {
        const int count = std::min({3, height - used, excess + 1});
        const Adder adder = place(c, std::span(column).subspan(used, count), false);
        column.push_back(adder.sum);
        carries_in_.push_back(adder.carry);
        used += count;
        excess -= count - 1;
      }
      column.erase(column.begin(), column.begin() + used);
    }
  }

  Adder place(int column, std::span<const Signal> bits, bool is_final) {
    Adder adder{placed_++, column, static_cast<int>(bits.size()), is_final};
    std::ranges::copy(bits, adder.inputs.begin());
    const auto [a, b, c] = adder.inputs;
    adder.sum = builder_.xor_of(builder_.xor_of(a, b), c);
    adder.carry = builder_.majority_of(a, b, c);
    if (hook_) hook_(adder);
    return adder;
  }

  NetlistBuilder& builder_;
  const AdderHook& hook_;
  Columns columns_;
  int width_;
  int placed_ = 0;
  std::vector<Signal> carries_in_;
};

}  // namespace

std::vector<Signal> sum_columns(NetlistBuilder& builder, Columns columns, Tree tree,
                                const AdderHook& hook) {
  ColumnAdder adder(builder, std::move(columns), hook);
  if (tree == Tree::kArray) adder.reduce_by_rows();
  if (tree == Tree::kWallace) adder.reduce_wallace();
  adder.reduce_dadda();  // Has nothing to do after the other two.
  return adder.ripple();
}

}  // namespace lutra

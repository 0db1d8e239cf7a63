#pragma once

#include <cstdint>
#include <vector>

#include "circuit/product_table.h"

namespace lutra {

/// A product table prepared for the kernels: product = minimum + planes[0] + planes[1] * 2^16.
class PackedTable {
 public:
  /// A weight's entries fill at least one vector of the widest target.
  static constexpr int kMinStride = 32;

  struct Plane {
    std::vector<std::uint16_t> entries;  ///< [weight code][stride]
    int largest = 0;
  };

  /// Throws InputError if an operand is wider than 8 bits.
  explicit PackedTable(ProductTable table);

  const ProductTable& table() const { return table_; }
  const Operands& operands() const { return table_.operands; }
  int stride() const { return stride_; }
  std::int32_t minimum() const { return minimum_; }
  /// One plane, or two if the products span more than 16 bits.
  const std::vector<Plane>& planes() const { return planes_; }
  /// The most products whose sum is sure to fit 32 bits.
  std::int64_t max_depth() const { return max_depth_; }

 private:
  ProductTable table_;
  int stride_;
  std::int32_t minimum_;
  std::int64_t max_depth_;
  std::vector<Plane> planes_;
};

}  // namespace lutra

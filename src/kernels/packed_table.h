#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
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

  /// The planes for byte shuffles: [one operand's code][low byte, high byte][the other's code].
  struct ByteRows {
    int entries = 0;  ///< In the last dimension: 16 or more.
    std::vector<std::vector<std::uint8_t>> planes;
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
  /// Built on first use.
  const ByteRows& rows_by_weight() const { return byte_rows(true); }
  const ByteRows& rows_by_activation() const { return byte_rows(false); }
  /// [256 activation codes][256 weight codes], as in other tools: the frequent low codes then stay
  /// in cache. Also built on first use.
  const std::vector<std::int32_t>& plain_products() const;

 private:
  template <typename Layout>
  struct Lazy {
    std::once_flag built;
    Layout value;
  };
  struct Layouts {
    std::array<Lazy<ByteRows>, 2> byte_rows;
    Lazy<std::vector<std::int32_t>> plain;
  };

  const ByteRows& byte_rows(bool by_weight) const;

  ProductTable table_;
  int stride_;
  std::int32_t minimum_;
  std::int64_t max_depth_;
  std::vector<Plane> planes_;
  std::shared_ptr<Layouts> layouts_ = std::make_shared<Layouts>();
};

/// Packing costs as much as a small layer, so each thread remembers its last few tables.
std::shared_ptr<const PackedTable> packed_table(const Operands& operands,
                                                std::span<const std::int32_t> products);

}  // namespace lutra

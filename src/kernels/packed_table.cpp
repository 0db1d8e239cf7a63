#include "kernels/packed_table.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <limits>
#include <utility>

#include "base/error.h"

namespace lutra {

PackedTable::PackedTable(ProductTable table)
    : table_(std::move(table)), stride_(std::max(kMinStride, operands().activation_codes())) {
  if (operands().weight_bits > 8 || operands().activation_bits > 8) {
    throw InputError("networks run on operands of up to 8 bits, not " + operands().name());
  }
  std::int32_t least = table_.products.front();
  std::int32_t most = least;
  for (const std::int32_t product : table_.products) {
    least = std::min(least, product);
    most = std::max(most, product);
  }
  minimum_ = least;
  max_depth_ = std::numeric_limits<std::int32_t>::max() /
               std::max({std::llabs(least), std::llabs(most), 1LL});
  planes_.resize(std::int64_t{most} - least > 0xFFFF ? 2 : 1);
  int shift = 0;
  for (Plane& plane : planes_) {
    plane.entries.resize(operands().weight_codes() * stride_);
    const int codes = operands().activation_codes();
    for (int w = 0; w < operands().weight_codes(); ++w) {
      std::transform(&table_.at(w, 0), &table_.at(w, 0) + codes, &plane.entries[w * stride_],
                     [=](std::uint32_t product) { return (product - least) >> shift; });
    }
    plane.largest = std::min<std::int64_t>((std::int64_t{most} - least) >> shift, 0xFFFF);
    shift += 16;
  }
}

const PackedTable::ByteRows& PackedTable::byte_rows(bool by_weight) const {
  Lazy<ByteRows>& lazy = layouts_->byte_rows[by_weight];
  std::call_once(lazy.built, [&] {
    const int fixed = by_weight ? operands().weight_codes() : operands().activation_codes();
    const int others = table_.products.size() / fixed;
    const int step = by_weight ? 1 : stride_;
    const int entries = lazy.value.entries = std::max(16, others);
    for (const Plane& plane : planes_) {
      std::vector<std::uint8_t>& bytes = lazy.value.planes.emplace_back(fixed * 2 * entries);
      for (int code = 0; code < fixed; ++code) {
        const std::uint16_t* __restrict source = &plane.entries[by_weight ? code * stride_ : code];
        std::uint8_t* __restrict row = &bytes[code * 2 * entries];
        for (int other = 0; other < others; ++other) {
          row[other] = source[other * step];
          row[entries + other] = source[other * step] >> 8;
        }
      }
    }
  });
  return lazy.value;
}

const std::vector<std::int32_t>& PackedTable::plain_products() const {
  std::vector<std::int32_t>& products = layouts_->plain.value;
  std::call_once(layouts_->plain.built, [&] {
    products.resize(256 * 256);
    for (int w = 0; w < operands().weight_codes(); ++w) {
      for (int x = 0; x < operands().activation_codes(); ++x)
        products[x * 256 + w] = table_.at(w, x);
    }
  });
  return products;
}

std::shared_ptr<const PackedTable> packed_table(const Operands& operands,
                                                std::span<const std::int32_t> products) {
  constexpr std::size_t kRemembered = 16;
  thread_local std::deque<std::shared_ptr<const PackedTable>> recent;
  for (const std::shared_ptr<const PackedTable>& table : recent) {
    if (table->operands() == operands && std::ranges::equal(table->table().products, products)) {
      return table;
    }
  }
  if (recent.size() == kRemembered) recent.pop_back();
  return recent.emplace_front(
      std::make_shared<PackedTable>(ProductTable{operands, {products.begin(), products.end()}}));
}

}  // namespace lutra

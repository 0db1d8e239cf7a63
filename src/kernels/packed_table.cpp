#include "kernels/packed_table.h"

#include <algorithm>
#include <cstdlib>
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

}  // namespace lutra

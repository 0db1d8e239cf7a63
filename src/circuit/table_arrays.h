#pragma once

#include <string>
#include <string_view>

#include "circuit/product_table.h"

// Tables as arrays with a row for each activation code. They do not say whether their operands are
// signed, so the readers return them as unsigned. All of these throw InputError.

namespace lutra {

/// A two-dimensional NumPy array of whole numbers, as torch-approx uses.
ProductTable parse_npy_table(std::string_view bytes);
std::string format_npy_table(const ProductTable& table);

/// 256 x 256 little-endian 16-bit products, as tf-approximate uses. Only for 8x8 multipliers.
ProductTable parse_bin_table(std::string_view bytes);
std::string format_bin_table(const ProductTable& table);

/// A C array, as AdaPT and TransAxx use.
ProductTable parse_c_table(std::string_view text);
std::string format_c_table(const ProductTable& table);

}  // namespace lutra

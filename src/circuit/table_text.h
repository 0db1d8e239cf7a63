#pragma once

#include <string>
#include <string_view>

#include "circuit/product_table.h"

namespace lutra {

/// Reads TRAM's `activation weight product` rows, or a bare matrix with a row for each activation.
/// Text above the table is skipped. A matrix with negative entries is signed, and starts at the
/// most negative operands, as ApproxTorch's do. Throws InputError.
ProductTable parse_text_table(std::string_view text);

/// TRAM's layout.
std::string format_text_table(const ProductTable& table);

/// Throws InputError unless rows and columns are powers of two from 4 up, within the limit.
void check_matrix_size(std::size_t rows, std::size_t products);

/// The table whose products `by_activation` lists, a row for each activation code. Throws
/// InputError if its size is wrong, or a product does not fit in 32 bits.
ProductTable table_from_matrix(const std::vector<double>& by_activation, std::size_t rows);

}  // namespace lutra

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "circuit/text_lines.h"

namespace lutra {

struct NumberRows {
  std::vector<double> numbers;  ///< Row by row.
  std::size_t columns = 0;
  std::string ending;  ///< For messages: the line of text that ended the rows, if any.
};

/// The first run of lines that hold at least a number for each of `columns`, parted by blanks,
/// commas or semicolons. Empty lines and # comments are skipped. Under a heading that names the
/// activation and the weight, columns are found by name and others are dropped. Throws InputError
/// for an uneven row.
NumberRows read_number_rows(TextLines lines, std::span<const std::string_view> columns);

/// Throws InputError unless it is whole and fits.
std::int32_t whole_number(double value);

}  // namespace lutra

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "circuit/text_lines.h"

namespace lutra {

struct NumberRows {
  std::vector<double> numbers;  ///< Row by row.
  std::size_t columns = 0;
  std::string ending;  ///< For messages: the line of text that ended the rows, if any.
};

/// The first run of lines that hold `least_columns` or more numbers, parted by blanks, commas or
/// semicolons. Empty lines and # comments are skipped. If a heading names a weight column before an
/// activation column, the two are exchanged. Throws InputError for an uneven row.
NumberRows read_number_rows(TextLines lines, std::size_t least_columns);

/// Throws InputError unless it is whole and fits.
std::int32_t whole_number(double value);

}  // namespace lutra

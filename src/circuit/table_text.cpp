#include "circuit/table_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "circuit/multiplier.h"
#include "circuit/number_rows.h"
#include "circuit/simulation.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

constexpr std::string_view kTramMarker = "LUT for approximate multiplier:";

std::string widths_line(const Operands& operands) {
  return fmt::format("{}-bit activation, {}-bit weight", operands.activation_bits,
                     operands.weight_bits);
}

NumberRows read_table_rows(std::string_view text) {
  TextLines lines(text);
  if (text.find(kTramMarker) != std::string_view::npos) {
    while (lines.next() && lines.line().find(kTramMarker) == std::string_view::npos) continue;
  }
  NumberRows rows =
      read_number_rows(lines, std::array<std::string_view, 3>{"activation", "weight", "product"});
  if (rows.numbers.empty()) {
    throw InputError("no table found: expected rows of `activation weight product`, or a matrix");
  }
  return rows;
}

ProductTable table_from_triples(const NumberRows& rows) {
  std::vector<std::int32_t> numbers(rows.numbers.size());
  std::ranges::transform(rows.numbers, numbers.begin(), whole_number);
  std::array<std::uint64_t, 2> magnitudes{};
  bool is_signed = false;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i % 3 == 2) continue;
    is_signed = is_signed || numbers[i] < 0;
    magnitudes[i % 3] |= numbers[i] < 0 ? ~numbers[i] : numbers[i];
  }
  const auto bits = [&](int operand) {
    return std::max(2, std::bit_width(magnitudes[operand]) + (is_signed ? 1 : 0));
  };
  const Operands operands{bits(1), bits(0), is_signed};
  if (operands.total_bits() > kMaxTableBits || std::max(bits(0), bits(1)) > kMaxOperandBits) {
    throw InputError(fmt::format("its operands need {} bits; the limit is 12x12", operands.name()));
  }
  const std::size_t wanted = std::size_t{1} << operands.total_bits();
  if (numbers.size() / 3 < wanted) {
    throw InputError(fmt::format("rows are missing: a {} table needs {}, found {}{}",
                                 operands.name(), wanted, numbers.size() / 3, rows.ending));
  }
  ProductTable table{operands, std::vector<std::int32_t>(wanted)};
  std::vector<bool> seen(wanted);
  for (std::size_t i = 0; i < numbers.size(); i += 3) {
    const std::size_t index = operands.pattern(numbers[i + 1], numbers[i]);
    if (seen[index]) {
      throw InputError(
          fmt::format("two rows for the operands {} and {}", numbers[i], numbers[i + 1]));
    }
    seen[index] = true;
    table.products[index] = numbers[i + 2];
  }
  return table;
}

}  // namespace

void check_matrix_size(std::size_t rows, std::size_t products) {
  const std::size_t columns = rows == 0 ? 0 : products / rows;
  const auto fits = [](std::size_t count) {
    return std::has_single_bit(count) && count >= 4 && count <= std::size_t{1} << kMaxOperandBits;
  };
  if (!fits(rows) || !fits(columns) || rows * columns != products ||
      products > std::size_t{1} << kMaxTableBits) {
    throw InputError(fmt::format(
        "found {} rows of {} products; a table has a power of two of each, from 4 to 4096", rows,
        columns));
  }
}

ProductTable table_from_matrix(const std::vector<double>& by_activation, std::size_t rows) {
  check_matrix_size(rows, by_activation.size());
  const std::size_t columns = by_activation.size() / rows;
  ProductTable table{{std::countr_zero(columns), std::countr_zero(rows)},
                     std::vector<std::int32_t>(rows * columns)};
  for (std::size_t i = 0; i < table.products.size(); ++i) {
    table.at(i % columns, i / columns) = whole_number(by_activation[i]);
  }
  return table;
}

ProductTable parse_text_table(std::string_view text) {
  const NumberRows rows = read_table_rows(text);
  const bool states_widths = text.find("-bit activation, ") != std::string_view::npos;
  if (rows.columns == 4 && rows.numbers.size() > 16 && !states_widths) {
    throw InputError(
        "it has 4 columns: head them `activation`, `weight` and `product`, or keep only those. If "
        "it is a "
        "matrix, start it with a line such as \"3-bit activation, 2-bit weight\"");
  }
  ProductTable listed = rows.columns == 3
                            ? table_from_triples(rows)
                            : table_from_matrix(rows.numbers, rows.numbers.size() / rows.columns);
  // A file that stops after half its rows would pass for a table with a narrower activation.
  if (const Operands& found = listed.operands;
      found.activation_bits < found.weight_bits &&
      text.find(widths_line(found)) == std::string_view::npos) {
    throw InputError(
        fmt::format("rows are missing: it has {} activations for {} weights. If it is whole, start "
                    "it with the line \"{}\"",
                    found.activation_codes(), found.weight_codes(), widths_line(found)));
  }
  if (rows.columns == 3) return listed;
  // Half of a signed table's products are negative; a stray one does not make it signed.
  const auto negative = std::ranges::count_if(listed.products, [](int p) { return p < 0; });
  ProductTable table = listed;
  if (4 * negative < std::ssize(listed.products)) return table;
  table.operands.is_signed = true;
  const int weights = table.operands.weight_codes();
  const int activations = table.operands.activation_codes();
  for (int w = 0; w < weights; ++w) {
    for (int x = 0; x < activations; ++x) {
      table.at(w, x) = listed.at(w ^ (weights / 2), x ^ (activations / 2));
    }
  }
  return table;
}

std::string format_text_table(const ProductTable& table) {
  const Operands& operands = table.operands;
  std::string text =
      fmt::format("INFO: {} multiplier, {}\n{}\n", operands.is_signed ? "Signed" : "Unsigned",
                  widths_line(operands), kTramMarker);
  for (int x = 0; x < operands.activation_codes(); ++x) {
    for (int w = 0; w < operands.weight_codes(); ++w) {
      fmt::format_to(std::back_inserter(text), "{} {} {}\n", operands.activation_value(x),
                     operands.weight_value(w), table.at(w, x));
    }
  }
  return text;
}

}  // namespace lutra

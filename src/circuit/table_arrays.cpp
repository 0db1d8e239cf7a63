#include "circuit/table_arrays.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/npy.h"
#include "circuit/simulation.h"
#include "circuit/table_text.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

constexpr std::size_t kBinBytes = std::size_t{2} * 256 * 256;

std::vector<std::int32_t> by_activation(const ProductTable& table) {
  std::vector<std::int32_t> products;
  for (int x = 0; x < table.operands.activation_codes(); ++x) {
    for (int w = 0; w < table.operands.weight_codes(); ++w) products.push_back(table.at(w, x));
  }
  return products;
}

bool fits_16_bits(const ProductTable& table) {
  return std::ranges::all_of(table.products, [&](std::int32_t product) {
    return pattern_value(product, 16, table.operands.is_signed) == product;
  });
}

std::string little_endian(const std::vector<std::int32_t>& values, int size) {
  std::string bytes;
  for (const std::int32_t value : values) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string without_c_comments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with("//") && !text.starts_with('#')) {
      code += text[0];
      text.remove_prefix(1);
      continue;
    }
    const std::size_t end = is_block ? text.find("*/", 2) : text.find_first_of("\r\n");
    text = end == std::string_view::npos ? "" : text.substr(end + (is_block ? 2 : 0));
    code += ' ';
  }
  return code;
}

std::int64_t parse_c_integer(std::string_view word) {
  std::string_view digits = word.substr(0, word.find_last_not_of("uUlL") + 1);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  }
  std::uint32_t value = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (status != std::errc{} || end != digits.end()) {
    throw InputError(
        fmt::format("{} in the array is not a whole number of 32 bits", excerpt(word)));
  }
  return negative ? -std::int64_t{value} : value;
}

std::vector<double> parse_c_integers(std::string_view list) {
  constexpr std::string_view kSeparators = " \t\r\n,{}\\";
  std::vector<double> values;
  for (std::size_t at = list.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    if (values.size() >> kMaxTableBits != 0) {
      throw InputError("it has more numbers than the limit, a 12x12 table");
    }
    const std::size_t end = list.find_first_of(kSeparators, at);
    values.push_back(parse_c_integer(list.substr(at, end - at)));
    at = list.find_first_not_of(kSeparators, end);
  }
  return values;
}

}  // namespace

ProductTable parse_npy_table(std::string_view bytes) {
  const auto [type, shape, fortran_order, data_at] = parse_npy_header(bytes);
  if (shape.size() != 2) {
    throw InputError(fmt::format("expected an array of 2 dimensions, found {}", shape.size()));
  }
  const std::size_t rows = shape[0];
  const std::size_t columns = shape[1];
  if ((bytes.size() - data_at) != 1.0 * rows * columns * type.size) {
    throw InputError(fmt::format("the file is cut off or damaged: {} x {} products, but {} bytes",
                                 rows, columns, bytes.size() - data_at));
  }
  check_matrix_size(rows, rows * columns);
  const auto listed = decode_numbers(bytes.substr(data_at), type);
  std::vector<double> values = listed;
  if (fortran_order) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = listed[i % columns * rows + i / columns];
  }
  return table_from_matrix(values, rows);
}

std::string format_npy_table(const ProductTable& table) {
  const std::array<std::int64_t, 2> shape = {table.operands.activation_codes(),
                                             table.operands.weight_codes()};
  return format_npy_header("<i4", shape) + little_endian(by_activation(table), 4);
}

ProductTable parse_bin_table(std::string_view bytes) {
  if (bytes.size() != kBinBytes) {
    throw InputError(fmt::format("a .bin table has {} bytes, found {}", kBinBytes, bytes.size()));
  }
  return table_from_matrix(decode_numbers(bytes, {'u', 2}), 256);
}

std::string format_bin_table(const ProductTable& table) {
  if (table.operands.weight_bits != 8 || table.operands.activation_bits != 8 ||
      !fits_16_bits(table)) {
    throw InputError(
        "a .bin table holds an 8x8 multiplier with 16-bit products; write .npy instead");
  }
  return little_endian(by_activation(table), 2);
}

ProductTable parse_c_table(std::string_view text) {
  const std::string code = without_c_comments(text);
  const std::size_t open = code.find('{', code.find('='));
  if (open == std::string::npos) throw InputError("no C array found");
  const std::string_view body = std::string_view(code).substr(open, code.find(';', open) - open);
  const auto braces = std::ranges::count(body, '{');
  if (braces != std::ranges::count(body, '}')) throw InputError("the array is cut off");
  const std::vector<double> values = parse_c_integers(body);

  // The declared size is binding; failing that, the inner braces; failing those, it is square.
  std::vector<std::string_view> declared;
  std::string_view declaration = std::string_view(code).substr(0, code.find('='));
  declaration.remove_prefix(declaration.size() - std::min<std::size_t>(declaration.size(), 4096));
  append_words(declaration.substr(declaration.rfind(';') + 1), " \t\r\n[]", declared);
  const auto size = [&](std::size_t from_end) {
    return declared.size() < 2
               ? 0
               : parse_number<std::uint32_t>(declared[declared.size() - from_end]).value_or(0);
  };
  std::size_t rows = braces > 1 ? braces - 1 : std::lround(std::sqrt(values.size()));
  if (size(2) > 0 && size(1) > 0) {
    rows = size(2);
    if (values.size() != rows * size(1)) {
      throw InputError(fmt::format("the array is declared {} x {}, but holds {} products", rows,
                                   size(1), values.size()));
    }
  }
  return table_from_matrix(values, rows);
}

std::string format_c_table(const ProductTable& table) {
  const Operands& operands = table.operands;
  const char* const short_type = operands.is_signed ? "int16_t" : "uint16_t";
  std::string text = fmt::format(
      "#include <stdint.h>\n\n// lut[activation][weight], indexed by {} bit patterns.\n"
      "const {} lut[{}][{}] = {{\n",
      operands.is_signed ? "two's-complement" : "unsigned",
      fits_16_bits(table) ? short_type : "int32_t", operands.activation_codes(),
      operands.weight_codes());
  const std::vector<std::int32_t> products = by_activation(table);
  for (std::size_t at = 0; at < products.size(); at += operands.weight_codes()) {
    text += fmt::format("  {{{}}},\n",
                        fmt::join(std::span(products).subspan(at, operands.weight_codes()), ", "));
  }
  return text + "};\n";
}

}  // namespace lutra

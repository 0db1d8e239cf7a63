#include "circuit/operand_files.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "circuit/number_rows.h"
#include "circuit/simulation.h"

namespace lutra {
namespace {

constexpr std::size_t kMaxOperandFileBytes = 16 * kMebibyte;

/// Calls `take` with the start of each row.
template <typename Take>
void for_each_row(const std::filesystem::path& path, const std::vector<std::string_view>& names,
                  const char* layout, const Take& take) {
  const std::size_t columns = names.size();
  const std::string text = read_text(path, kMaxOperandFileBytes);
  naming_file(path, [&] {
    const NumberRows rows = read_number_rows(TextLines(text), names);
    if (rows.columns != columns || rows.numbers.size() < 2 * columns || !rows.ending.empty()) {
      throw InputError(fmt::format("expected two or more rows of `{}`{}", layout, rows.ending));
    }
    for (std::size_t at = 0; at < rows.numbers.size(); at += columns) take(&rows.numbers[at]);
  });
}

int code_of(double value, int bits, bool is_signed, const char* operand) {
  const std::int32_t whole = whole_number(value);
  if (pattern_value(whole, bits, is_signed) != whole) {
    throw InputError(fmt::format("the {} {} does not fit in {} {} bits", operand, whole, bits,
                                 is_signed ? "signed" : "unsigned"));
  }
  return whole & ((1 << bits) - 1);
}

int activation_code(double value, const Operands& operands) {
  return code_of(value, operands.activation_bits, operands.is_signed, "activation");
}

int weight_code(double value, const Operands& operands) {
  return code_of(value, operands.weight_bits, operands.is_signed, "weight");
}

}  // namespace

std::vector<std::int64_t> read_operand_stream(const std::filesystem::path& path,
                                              const Operands& operands) {
  std::vector<std::int64_t> patterns;
  for_each_row(path, {"activation", "weight"}, "activation weight", [&](const double* row) {
    patterns.push_back(
        operands.pattern(weight_code(row[1], operands), activation_code(row[0], operands)));
  });
  return patterns;
}

OperandDistribution read_distribution(const std::filesystem::path& path, const Operands& operands) {
  OperandDistribution distribution = distribution_of({}, operands);
  for_each_row(path, {"value", "activation", "weight"},
               "value activation-frequency weight-frequency", [&](const double* row) {
                 if (row[1] != 0)
                   distribution.activations[activation_code(row[0], operands)] += row[1];
                 if (row[2] != 0) distribution.weights[weight_code(row[0], operands)] += row[2];
               });
  naming_file(path, [&] { check_distribution(distribution, operands); });
  return distribution;
}

OperandDistribution distribution_of(const std::vector<std::int64_t>& patterns,
                                    const Operands& operands) {
  OperandDistribution distribution{std::vector<double>(operands.weight_codes()),
                                   std::vector<double>(operands.activation_codes())};
  for (const std::int64_t pattern : patterns) {
    ++distribution.weights[pattern >> operands.activation_bits];
    ++distribution.activations[pattern & (operands.activation_codes() - 1)];
  }
  return distribution;
}

}  // namespace lutra

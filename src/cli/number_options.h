#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace lutra::cli {

/// Makes every numeric option take plain, finite decimals only. Left alone, CLI11 reads "0,5" as 5,
/// "010" as 8 and "" as 0, and lets "nan" through any range.
void require_plain_numbers(CLI::App& program);

/// Accepts numbers from `least` up.
CLI::Validator finite_from(double least);

/// Reads "224" or "3x224x224". Throws InputError, naming the option.
std::vector<int> parse_sizes(const std::string& text, const std::string& option);

/// Reads "1,0.5,0". Throws InputError, naming the option.
std::vector<double> parse_list(std::string text, const std::string& option);

}  // namespace lutra::cli

#include "cli/number_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "cli/commands.h"

namespace lutra::cli {
namespace {

std::string to_whole_number(std::string& text) {
  const std::string word = CLI::detail::trim_copy(text);
  if (const auto value = parse_number<std::int64_t>(word)) {
    text = std::to_string(*value);
    return "";
  }
  return parse_number<std::uint64_t>(word) ? "" : excerpt(text) + " is not a whole number";
}

std::string to_decimal_number(std::string& text) {
  CLI::detail::trim(text);
  return std::isfinite(parse_number<double>(text).value_or(NAN))
             ? ""
             : excerpt(text) + " is not a number such as 0.5";
}

}  // namespace

void require_plain_numbers(CLI::App& program) {
  for (CLI::Option* option : all_options(program)) {
    const std::string type = option->get_type_name();
    if (type.starts_with("INT") || type.starts_with("UINT")) {
      option->transform(CLI::Validator(to_whole_number, ""));
    }
    if (type.starts_with("FLOAT")) option->transform(CLI::Validator(to_decimal_number, ""));
  }
}

CLI::Validator finite_from(double least) {
  return {[least](const std::string& text) {
            return parse_number<double>(text).value_or(NAN) >= least
                       ? ""
                       : fmt::format("{} is not a number of {} or more", excerpt(text), least);
          },
          ""};
}

std::vector<int> parse_sizes(const std::string& text, const std::string& option) {
  std::vector<std::string_view> words;
  append_words(text, "xX,", words);
  std::vector<int> sizes;
  sizes.reserve(words.size());
  for (const std::string_view word : words) sizes.push_back(parse_number<int>(word).value_or(0));
  if (sizes.empty() || std::ranges::min(sizes) <= 0) {
    throw InputError(fmt::format("{}: {} is not sizes such as 224x224", option, excerpt(text)));
  }
  return sizes;
}

std::vector<double> parse_list(std::string text, const std::string& option) {
  if (text.ends_with(',')) text.pop_back();  // As the shell splits "1, 0.5".
  std::vector<double> values;
  for (std::string& word : CLI::detail::split(text, ',')) {
    if (const std::string fault = to_decimal_number(word); !fault.empty()) {
      throw InputError(fmt::format("{}: {}", option, fault));
    }
    values.push_back(parse_number<double>(word).value_or(0));
  }
  return values;
}

}  // namespace lutra::cli

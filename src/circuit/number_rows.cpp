#include "circuit/number_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace lutra {

NumberRows read_number_rows(TextLines lines, std::size_t least_columns) {
  const auto is_number = [](std::string_view word) {
    return parse_number<double>(word).has_value();
  };
  NumberRows rows;
  std::vector<std::string_view> words;
  while (lines.next()) {
    words.clear();
    append_words(lines.line().substr(0, lines.line().find('#')), " \t,;\"", words);
    if (words.empty()) continue;
    if (rows.columns == 0) {
      if (words.size() < least_columns || !std::ranges::all_of(words, is_number)) continue;
      rows.columns = words.size();
    } else if (!is_number(words[0])) {
      rows.ending =
          fmt::format("; the rows end at line {}, {}", lines.number(), excerpt(lines.line()));
      break;
    }
    if (words.size() != rows.columns) {
      throw InputError(fmt::format("line {} has {} fields, but the rows above have {}",
                                   lines.number(), words.size(), rows.columns));
    }
    for (const std::string_view word : words) {
      const auto number = parse_number<double>(word);
      if (!number)
        throw InputError(fmt::format("line {}: {} is no number", lines.number(), excerpt(word)));
      rows.numbers.push_back(*number);
    }
  }
  return rows;
}

std::int32_t whole_number(double value) {
  if (value != std::floor(value) || std::abs(value) > INT32_MAX) {
    throw InputError(fmt::format("{} is not a whole number of 32 bits", value));
  }
  return static_cast<std::int32_t>(value);
}

}  // namespace lutra

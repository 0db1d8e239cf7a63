#include "circuit/number_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.h"

namespace lutra {
namespace {

bool is_number(std::string_view word) {
  return parse_number<double>(word).has_value();
}

/// Follows a line of column names that puts the weight before the activation.
void apply_heading(const std::vector<std::string_view>& heading, NumberRows& rows) {
  if (heading.size() != rows.columns) return;
  const auto column = [&](std::string_view name) -> std::size_t {
    const auto same = [](unsigned char a, char b) { return std::tolower(a) == b; };
    return std::ranges::find_if(heading,
                                [&](std::string_view word) {
                                  return std::ranges::equal(word.substr(0, name.size()), name,
                                                            same);
                                }) -
           heading.begin();
  };
  const std::size_t weight = column("weight");
  const std::size_t activation = column("activation");
  if (weight > activation || activation == rows.columns) return;
  for (std::size_t at = 0; at < rows.numbers.size(); at += rows.columns) {
    std::swap(rows.numbers[at + weight], rows.numbers[at + activation]);
  }
}

}  // namespace

NumberRows read_number_rows(TextLines lines, std::size_t least_columns) {
  NumberRows rows;
  std::vector<std::string_view> words;
  std::vector<std::string_view> heading;
  int heading_line = 0;
  while (lines.next()) {
    words.clear();
    append_words(lines.line().substr(0, lines.line().find('#')), " \t,;\"", words);
    if (words.empty()) continue;
    if (rows.columns == 0) {
      if (words.size() < least_columns || !std::ranges::all_of(words, is_number)) {
        heading = words;
        heading_line = lines.number();
        continue;
      }
      // A damaged first row must not pass for a title.
      if (std::ranges::count_if(heading, is_number) + 1 >= std::ssize(words)) {
        throw InputError(fmt::format("line {} is neither a title nor a row of {} numbers",
                                     heading_line, words.size()));
      }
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
  apply_heading(heading, rows);
  return rows;
}

std::int32_t whole_number(double value) {
  if (value != std::floor(value) || std::abs(value) > INT32_MAX) {
    throw InputError(fmt::format("{} is not a whole number of 32 bits", value));
  }
  return static_cast<std::int32_t>(value);
}

}  // namespace lutra

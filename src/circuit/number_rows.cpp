#include "circuit/number_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.h"
#include "circuit/simulation.h"

namespace lutra {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;
constexpr std::size_t kMaxNumbers = std::size_t{3} << kMaxTableBits;

using Words = std::vector<std::string_view>;

bool is_number(std::string_view word) {
  return parse_number<double>(word).has_value();
}

bool has_inner_comma(std::string_view word) {
  return word.find(',') != std::string_view::npos &&
         word.find_first_not_of("0123456789,.+-eE") == std::string_view::npos;
}

bool looks_numeric(std::string_view word) {
  return is_number(word) || has_inner_comma(word);
}

/// Where semicolons or tabs part the fields, a comma within one belongs to its number: 0,5 or
/// 1,024. That is then refused, rather than read as two.
void split_fields(std::string_view line, Words& words) {
  words.clear();
  const std::string_view inner = line.substr(0, line.find_last_not_of(" \t;") + 1);
  if (inner.find_first_of(";\t", inner.find_first_not_of(kBlanks)) == std::string_view::npos) {
    append_words(line, " \t,;\"", words);
    return;
  }
  append_words(line, " \t;\"", words);
  for (std::string_view& word : words) {
    word = word.substr(0, word.find_last_not_of(',') + 1);
    if (word.starts_with(',')) word.remove_prefix(1);
  }
  std::erase(words, "");
}

/// Follows a line of column names that puts the weight before the activation.
void apply_heading(std::string heading, NumberRows& rows) {
  std::ranges::transform(heading, heading.begin(), [](unsigned char c) { return std::tolower(c); });
  Words names;
  append_words(heading, ",;\t", names);
  if (names.size() != rows.columns) split_fields(heading, names);
  if (names.size() != rows.columns) return;
  const auto column = [&](std::string_view wanted) -> std::size_t {
    const auto starts_so = [&](std::string_view name) {
      return name.substr(std::min(name.find_first_not_of(" \""), name.size())).starts_with(wanted);
    };
    return std::ranges::find_if(names, starts_so) - names.begin();
  };
  const std::size_t weight = column("weight");
  const std::size_t activation = column("activation");
  if (weight > activation || activation == rows.columns) return;
  for (std::size_t at = 0; at < rows.numbers.size(); at += rows.columns) {
    std::swap(rows.numbers[at + weight], rows.numbers[at + activation]);
  }
}

void append_row(const Words& words, int line, NumberRows& rows) {
  for (const std::string_view word : words) {
    const auto number = parse_number<double>(word);
    if (!number) {
      throw InputError(fmt::format(
          "line {}: {} is no number{}", line, excerpt(word),
          has_inner_comma(word) ? "; use a decimal point, and no thousands separator" : ""));
    }
    rows.numbers.push_back(*number);
  }
  if (words.size() != rows.columns) {
    throw InputError(fmt::format("line {} has {} fields, but the rows above have {}", line,
                                 words.size(), rows.columns));
  }
  if (rows.numbers.size() > kMaxNumbers) {
    throw InputError("it has more numbers than the limit, a 12x12 table");
  }
}

}  // namespace

NumberRows read_number_rows(TextLines lines, std::size_t least_columns) {
  NumberRows rows;
  Words words;
  Words title;
  std::string_view heading;
  int heading_line = 0;
  while (lines.next()) {
    if (lines.line().size() > kLongestLine) {
      throw InputError(fmt::format("line {} is longer than the limit of 1 MiB", lines.number()));
    }
    const std::string_view line = lines.line().substr(0, lines.line().find('#'));
    split_fields(line, words);
    if (words.empty()) {
      // NumPy writes column names as a comment.
      if (rows.columns == 0 && line != lines.line()) heading = lines.line().substr(line.size() + 1);
      continue;
    }
    if (rows.columns == 0) {
      if (words.size() < least_columns || !std::ranges::all_of(words, looks_numeric)) {
        title = words;
        heading = line;
        heading_line = lines.number();
        continue;
      }
      // A damaged first row must not pass for a title.
      if (std::ranges::count_if(title, is_number) + 1 >= std::ssize(words)) {
        throw InputError(fmt::format("line {} is neither a title nor a row of {} numbers",
                                     heading_line, words.size()));
      }
      rows.columns = words.size();
    } else if (!looks_numeric(words[0])) {
      rows.ending =
          fmt::format("; the rows end at line {}, {}", lines.number(), excerpt(lines.line()));
      break;
    }
    append_row(words, lines.number(), rows);
  }
  apply_heading(std::string(heading), rows);
  return rows;
}

std::int32_t whole_number(double value) {
  if (value != std::floor(value) || std::abs(value) > INT32_MAX) {
    throw InputError(fmt::format("{} is not a whole number of 32 bits", value));
  }
  return static_cast<std::int32_t>(value);
}

}  // namespace lutra

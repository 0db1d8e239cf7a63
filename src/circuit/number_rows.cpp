#include "circuit/number_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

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

/// A line's cells as a spreadsheet has them, empty ones included.
Words cells_of(std::string_view line) {
  Words cells;
  const std::size_t first =
      line.find_first_of(line.find(';') == std::string_view::npos ? "\t," : ";");
  if (first == std::string_view::npos) {
    split_fields(line, cells);
    return cells;
  }
  for (std::size_t at = 0, end = 0; at <= line.size(); at = end + 1) {
    end = std::min(line.find(line[first], at), line.size());
    std::string_view cell = line.substr(at, end - at);
    cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\"")));
    cells.push_back(cell.substr(0, cell.find_last_not_of(" \t\"") + 1));
  }
  return cells;
}

/// Where the wanted columns are, by the last heading that named the activation and the weight.
class ColumnOrder {
 public:
  explicit ColumnOrder(std::span<const std::string_view> wanted) : wanted_(wanted) {}

  void read_heading(std::string line) {
    std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
    const Words cells = cells_of(line);
    const auto place_of = [&](std::string_view name) -> std::size_t {
      return std::ranges::find_if(cells, [&](auto cell) { return cell.starts_with(name); }) -
             cells.begin();
    };
    if (std::max(place_of("activation"), place_of("weight")) == cells.size()) return;
    std::vector<std::size_t> places;
    for (const std::string_view name : wanted_) {
      places.push_back(place_of(name) < cells.size() ? place_of(name) : places.size());
    }
    if (std::set(places.begin(), places.end()).size() < places.size()) return;
    places_ = places;
    cells_ = cells.size();
  }

  /// Puts a row's `words` in the wanted order, and drops those of other columns.
  void arrange(std::string_view line, Words& words) const {
    if (places_.empty()) return;
    Words cells = cells_ > wanted_.size() ? cells_of(line) : Words{};
    if (cells.size() != cells_) cells = words;
    const bool fits = cells.size() == cells_ || cells.size() == wanted_.size();
    if (!fits || std::ranges::max(places_) >= cells.size()) return;
    words.clear();
    for (const std::size_t place : places_) words.push_back(cells[place]);
  }

 private:
  std::span<const std::string_view> wanted_;
  std::vector<std::size_t> places_;
  std::size_t cells_ = 0;
};

/// The current line up to its comment.
std::string_view content_of(const TextLines& lines) {
  if (lines.line().size() > kLongestLine) {
    throw InputError(fmt::format("line {} is longer than the limit of 1 MiB", lines.number()));
  }
  const std::size_t hash = lines.line().find('#');
  if (hash == std::string_view::npos) return lines.line();
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (!lines.line().substr(hash).starts_with(error)) continue;
    throw InputError(fmt::format("line {} holds the spreadsheet error {}", lines.number(), error));
  }
  return lines.line().substr(0, hash);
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

NumberRows read_number_rows(TextLines lines, std::span<const std::string_view> columns) {
  NumberRows rows;
  ColumnOrder order(columns);
  Words words;
  Words title;
  int title_line = 0;
  while (lines.next()) {
    const std::string_view line = content_of(lines);
    split_fields(line, words);
    if (words.empty()) {
      // NumPy writes column names as a comment.
      if (rows.columns == 0 && line != lines.line()) {
        order.read_heading(std::string(lines.line().substr(line.size() + 1)));
      }
      continue;
    }
    order.arrange(line, words);
    if (rows.columns == 0) {
      if (words.size() < columns.size() || !std::ranges::all_of(words, looks_numeric)) {
        order.read_heading(std::string(line));
        title = words;
        title_line = lines.number();
        continue;
      }
      // A damaged first row must not pass for a title.
      if (std::ranges::count_if(title, is_number) + 1 >= std::ssize(words)) {
        throw InputError(fmt::format("line {} is neither a title nor a row of {} numbers",
                                     title_line, words.size()));
      }
      rows.columns = words.size();
    } else if (!looks_numeric(words[0])) {
      rows.ending =
          fmt::format("; the rows end at line {}, {}", lines.number(), excerpt(lines.line()));
      break;
    }
    append_row(words, lines.number(), rows);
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

#include "report/csv.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

constexpr std::ptrdiff_t kMaxCells = 64'000'000;

/// Some spreadsheets also start a cell at a semicolon, a tab or a line end, whatever the quotes,
/// and drop its leading blanks.
std::string without_formulas(const std::string& cell) {
  if (const auto number = parse_number<double>(cell); number && std::isfinite(*number)) return cell;
  std::string text;
  for (bool at_start = true; const char c : cell) {
    if (at_start && (c == '=' || c == '+' || c == '-' || c == '@')) text += '\'';
    text += c;
    at_start =
        c == ';' || c == '\t' || c == '\r' || c == '\n' || (at_start && (c == ' ' || c == '"'));
  }
  return text;
}

std::string csv_cell(const std::string& text) {
  std::string cell = without_formulas(text);
  if (cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::string csv_text(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    for (std::size_t c = 0; c < row.size(); ++c) text += (c == 0 ? "" : ",") + csv_cell(row[c]);
    text += '\n';
  }
  return text;
}

Table parse_csv(std::string_view text) {
  if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '\n' || c == '\r'; }) >
      kMaxCells) {
    throw InputError("it has more cells than the limit of 64 million");
  }
  Table table{{""}};
  bool quoted = false;
  char previous = 0;
  for (const char c : text) {
    if (c == '"') {
      quoted = !quoted;
      if (quoted && previous == '"') table.back().back() += c;
    } else if (!quoted && c == ',') {
      table.back().emplace_back();
    } else if (!quoted && (c == '\n' || c == '\r')) {
      table.push_back({""});
    } else {
      table.back().back() += c;
    }
    previous = c;
  }
  if (quoted) throw InputError("a quotation is not closed");
  std::erase_if(table, [](const auto& row) {
    return std::ranges::all_of(row, [](const std::string& cell) {
      return cell.find_first_not_of(kBlanks) == std::string::npos;
    });
  });
  return table;
}

}  // namespace lutra

#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/html.h"

namespace lutra {

std::string html_table(const Table& table) {
  std::string markup = "<div class=\"table\"><table>\n";
  for (std::size_t r = 0; r < table.size(); ++r) {
    markup += r == 0 ? "<thead><tr>" : "<tr>";
    for (const std::string& cell : table[r]) {
      markup += fmt::format("<{0}>{1}</{0}>", r == 0 ? "th" : "td", escape_html(cell));
    }
    markup += r == 0 ? "</tr></thead>\n" : "</tr>\n";
  }
  return markup + "</table></div>\n";
}

std::string text_table(const Table& table) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c < row.size(); ++c) {
      const std::size_t characters =
          std::ranges::count_if(row[c], [](char byte) { return (byte & 0xC0) != 0x80; });
      widths[c] = std::max(widths[c], characters);
    }
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      std::string cell = row[c];
      // A terminal would obey them.
      std::ranges::replace_if(cell, [](unsigned char byte) { return byte < ' '; }, '?');
      text += c == 0 ? fmt::format("{:<{}}", cell, widths[c])
                     : fmt::format("  {:>{}}", cell, widths[c]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace lutra

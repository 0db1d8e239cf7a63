#pragma once

#include <string>
#include <vector>

namespace lutra {

/// Rows of plain text, the headings first. The first column is set left, the others right.
using Table = std::vector<std::vector<std::string>>;

std::string html_table(const Table& table);
/// With aligned columns, for a terminal.
std::string text_table(const Table& table);

}  // namespace lutra

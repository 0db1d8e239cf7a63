#pragma once

#include <string>
#include <string_view>

// Parameters called `markup` are HTML. All others are plain text, and get escaped.

namespace lutra {

std::string escape_html(std::string_view text);

/// A whole page that loads nothing from elsewhere. The title is also its heading.
std::string html_page(std::string_view title, std::string_view markup);
std::string html_section(std::string_view heading, std::string_view markup);
std::string html_paragraph(std::string_view text);
/// For commands and other text whose spacing matters.
std::string html_code(std::string_view text);
/// Figures that follow each other sit side by side where there is room.
std::string html_figure(std::string_view markup, std::string_view caption);

}  // namespace lutra

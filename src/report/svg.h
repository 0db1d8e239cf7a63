#pragma once

#include <string>
#include <string_view>

namespace lutra {

/// A drawing on white that works inside a page and as a file. `description` is for screen readers.
std::string svg_image(double width, double height, std::string_view description,
                      std::string_view markup);

/// Escaped text. `anchor` is "start", "middle" or "end"; `y` is the middle of the line.
std::string svg_text(double x, double y, std::string_view text, std::string_view anchor = "middle",
                     int degrees = 0);

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view colour);

}  // namespace lutra

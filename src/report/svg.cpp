#include "report/svg.h"

#include <fmt/format.h>

#include "report/html.h"

namespace lutra {

std::string svg_image(double width, double height, std::string_view description,
                      std::string_view markup) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(role="img" aria-label="{2}" font-family="sans-serif" font-size="12" fill="#1c2430">)"
      "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{3}</svg>\n",
      width, height, escape_html(description), markup);
}

std::string svg_text(double x, double y, std::string_view text, std::string_view anchor,
                     int degrees) {
  return fmt::format(
      "<text transform=\"translate({:.1f} {:.1f}) rotate({})\" dy=\"0.35em\" "
      "text-anchor=\"{}\">{}</text>\n",
      x, y, degrees, anchor, escape_html(text));
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view colour) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2,
                     colour);
}

}  // namespace lutra

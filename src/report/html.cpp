#include "report/html.h"

#include <fmt/format.h>

namespace lutra {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 78rem; margin: 2rem auto; padding: 0 1.5rem; }
h1 { font-size: 1.6rem; }
h2 { font-size: 1.15rem; margin-top: 2.2rem; border-bottom: 1px solid #d9dee5; }
p { max-width: 52rem; }
pre { background: #f3f5f8; padding: .8rem; white-space: pre-wrap; overflow-wrap: anywhere; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .55rem; text-align: right; white-space: nowrap; }
th { border-bottom: 2px solid #1c2430; white-space: normal; vertical-align: bottom; }
tbody tr:nth-child(even) { background: #f3f5f8; }
th:first-child, td:first-child { text-align: left; }
figure { display: inline-block; vertical-align: top; margin: .6rem 0; max-width: 100%; }
figcaption { color: #55606e; font-size: 14px; width: 0; min-width: 100%; overflow-wrap: anywhere; }
svg { max-width: 100%; height: auto; }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{:d};", c);
    }
  }
  return escaped;
}

std::string html_page(std::string_view title, std::string_view markup) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}</body>
</html>
)",
                     escape_html(title), kStyle, markup);
}

std::string html_section(std::string_view heading, std::string_view markup) {
  return fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", escape_html(heading), markup);
}

std::string html_paragraph(std::string_view text) {
  return fmt::format("<p>{}</p>\n", escape_html(text));
}

std::string html_code(std::string_view text) {
  return fmt::format("<pre>{}</pre>\n", escape_html(text));
}

std::string html_figure(std::string_view markup, std::string_view caption) {
  return fmt::format("<figure>\n{}<figcaption>{}</figcaption>\n</figure>\n", markup,
                     escape_html(caption));
}

}  // namespace lutra

#include "search/dot_diagram.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "report/svg.h"

namespace lutra {

std::string svg_dot_diagram(const CircuitPlan& plan) {
  constexpr double kPitch = 26;
  CircuitLayout layout;
  build_circuit(plan, &layout);
  const int columns = plan.operands().total_bits();
  const int rows = std::ssize(plan.rows);
  const auto x_of = [&](int column) { return (columns - column) * kPitch; };
  const auto y_of = [&](double line) { return (line + 1.7) * kPitch; };

  std::string markup;
  for (int column = 0; column < columns; ++column) {
    markup += svg_text(x_of(column), y_of(-1), std::to_string(column));
  }
  markup += svg_text(x_of(-1), y_of(-1), "column", "start");
  for (const auto& [column, row, kept] : layout.dots) {
    markup += fmt::format(R"(<circle cx="{}" cy="{}" r="7" stroke="#246" fill="{}"/>)",
                          x_of(column), y_of(row), kept ? "#246" : "none");
  }
  for (int index = 0; index < rows && !plan.is_signed; ++index) {
    const Row& row = plan.rows[index];
    markup += svg_text(x_of(-1), y_of(index),
                       fmt::format("{}{{{}}} · x", plan.sign_bit ? "±" : "",
                                   fmt::join(std::span(row.digits).first(1 << row.bits), ", ")),
                       "start");
  }
  markup +=
      svg_line(x_of(columns - 1) - 10, y_of(rows - 0.4), x_of(0) + 10, y_of(rows - 0.4), "#888");
  int places = 1;
  for (const auto& [column, place, replaced] : layout.adders) {
    markup +=
        fmt::format(R"(<rect x="{}" y="{}" width="14" height="14" fill="{}"/>)", x_of(column) - 7,
                    y_of(rows + place + 0.2) - 7, replaced ? "#e80" : "#9ab");
    places = std::max(places, place + 1);
  }
  markup += svg_text(x_of(-1), y_of(rows + 0.2), "adders", "start");
  return svg_image(x_of(-1) + 220, y_of(rows + places), "Dot diagram of " + describe(plan), markup);
}

}  // namespace lutra

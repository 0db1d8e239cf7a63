#include <cmath>

#include "circuit/generators.h"
#include "report/csv.h"
#include "report/heat_map.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/table.h"
#include "support/support.h"

namespace lutra {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Report, UsersTextStaysText) {
  const std::string name = "<script>\"&'";
  const PlotSeries series{name, {{1, 2, name}}, true, true};
  const std::string page = html_page(
      name,
      html_section(name, html_paragraph(name) + html_code(name) + html_table({{name}, {name}}) +
                             html_figure(svg_plot({{name}, {name}, {series}}) +
                                             svg_heat_map({{name, 1}, {name, 1}, {0}}),
                                         name)));
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  EXPECT_THAT(page, HasSubstr("<td>&#60;script&#62;&#34;&#38;&#39;</td>"));
}

TEST(Report, UsersTextIsNoFormulaAndNoTerminalCode) {
  EXPECT_EQ(csv_text({{"=1+1", " @a", "a;+b", "a\n-b", "-inf", "-1.5", "a-b"}}),
            "'=1+1, '@a,a;'+b,\"a\n'-b\",'-inf,-1.5,a-b\n");
  EXPECT_EQ(text_table({{"\x1B[2J\n"}}), "?[2J?\n");
}

TEST(Plot, PutsPointsOnRoundAxes) {
  const std::string svg =
      svg_plot({{"x", true}, {"y"}, {{"", {{0, 0}, {20, 9.5}, {300, 5}, {1, NAN}}}}});
  for (const char* const tick : {">0<", ">10<", ">1000<", ">8<"}) EXPECT_THAT(svg, HasSubstr(tick));
  EXPECT_THAT(svg, HasSubstr(R"(cx="68.0" cy="372.0")"));
  EXPECT_THAT(svg, HasSubstr(R"(cy="192.0")"));
  EXPECT_THAT(svg, Not(HasSubstr("nan")));
  EXPECT_THAT(svg_plot({}), Not(HasSubstr("nan")));
}

TEST(HeatMap, RunsFromTheMostNegativeOperands) {
  ProductTable table = exact_table({2, 3, true});
  table.at(2, 3) += 5;  // -2 times 3.
  const HeatMap map = error_map(multiplier_from_table("", table));
  std::vector<double> expected(32);
  expected[7] = 5;
  EXPECT_EQ(map.values, expected);
  EXPECT_EQ(map.x.first, -4);
  EXPECT_THAT(error_map(generate_multiplier({{16, 12}})).values, testing::Each(0));
}

TEST(TextTable, AlignsByCharacters) {
  EXPECT_EQ(text_table({{"a", "µW"}, {"long", "1"}}), "a     µW\nlong   1\n");
}

}  // namespace
}  // namespace lutra

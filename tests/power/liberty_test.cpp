#include "power/liberty.h"

#include "base/files.h"
#include "power/event_simulation.h"
#include "power/fitted_library.h"
#include "power/liberty_syntax.h"
#include "support/support.h"

namespace lutra {
namespace {

/// In ns, pF and nW, with the load as the first index. In our units, an inverter takes
/// 10 + 2 * load + slew / 10 ps and 3 fJ, and a NAND takes 20 ps.
CellLibrary read_small_library(std::string_view from = "", std::string_view to = "") {
  std::string text = read_file(test::source_path("tests/power/small.lib"), kMebibyte);
  text.replace(text.find(from), from.size(), to);
  const test::ScratchFolder folder;
  return read_liberty({folder.write("small.lib", text)});
}

TEST(Liberty, KeepsTheSmallestCellsInOurUnits) {
  const CellLibrary library = read_small_library();
  ASSERT_EQ(library.cells.size(), 2);
  const Cell& inverter = library.inverter();
  EXPECT_EQ(inverter.name, "INV");
  EXPECT_NEAR(inverter.inputs[0].capacitance[1], 1, 1e-9);
  EXPECT_NEAR(inverter.leakage, 0.005, 1e-12);
  EXPECT_NEAR(inverter.arcs[0].delay.at(50, 5), 25, 1e-9);
  EXPECT_NEAR(inverter.arcs[0].delay.at(200, 20), 70, 1e-9);
  EXPECT_NEAR(inverter.energy(0, 1, 50, 5), 3, 1e-9);
  EXPECT_NEAR(library.cells[1].leakage, 0.005, 1e-12);
  EXPECT_FALSE(library.flip_flop);
}

TEST(Liberty, ExpressionsBindAsTheStandardSays) {
  const auto [a, b, c, d, e, f] = kPinStates;
  const liberty::Variables pins{{"A", a}, {"B", b}, {"C", c}};
  EXPECT_EQ(liberty::evaluate("A + B C", pins), a | (b & c));
  EXPECT_EQ(liberty::evaluate("A & B ^ C", pins), a & (b ^ c));
  EXPECT_EQ(liberty::evaluate("!(A|B)(C)' + 0", pins), ~(a | b) & ~c);
  EXPECT_EQ(liberty::evaluate("A !B * 1", pins), a & ~b);
  for (const char* const bad : {"A +", "(A", "A)", "* A", ""}) {
    EXPECT_THAT([&] { liberty::evaluate(bad, pins); }, test::refuses("malformed"));
  }
}

TEST(Liberty, NamesTheFileAndTheFault) {
  const auto with = [](std::string_view from, const std::string& to) {
    return [=] { read_small_library(from, to); };
  };
  EXPECT_THAT(with("/* A comment. */", "/*"), test::refuses("small.lib", "cut off"));
  EXPECT_THAT(with("nom_voltage : 2", "nom_voltage 2"), test::refuses("line 4"));
  EXPECT_THAT(with("\"0.03, 0.04\"", "\"0.03\""), test::refuses("INV", "3 values"));
  EXPECT_THAT(with("!(A B)", "!(A Q)"), test::refuses("NAND", "unknown pin"));
  EXPECT_THAT(with("!(A B)", "A^B"), test::refuses("no two-input NAND"));
  EXPECT_THAT(with("1ns", "fast"), test::refuses("time_unit"));
  EXPECT_THAT(with("0.001", "1e308"), test::refuses("capacitance", "large"));
  EXPECT_THAT(with("0, 0.1", "0, 1e-308"), test::refuses("INV", "does not rise"));
  std::string nested;
  for (int level = 0; level < 40; ++level) nested += "g () {";
  EXPECT_THAT(with("nom_voltage", nested), test::refuses("nested"));
}

TEST(FittedLibrary, ReproducesTablesThatAreLinear) {
  const CellLibrary fitted =
      parse_fitted_library(fit_library(read_small_library(), "a name", "credit"));
  EXPECT_EQ(fitted.name, "a name");
  EXPECT_NEAR(fitted.inverter().arcs[0].delay.at(80, 3), 24, 0.01);
  EXPECT_NEAR(fitted.inverter().energy(0, 0, 80, 3), 3, 0.01);
  EXPECT_THAT([] { parse_fitted_library("lutra-cells 2\n"); }, test::refuses("lutra-cells 1"));
}

/// NAND(a, a through a chain of inverters), whose output can only glitch.
Activity hazard_activity(const CellLibrary& library, int inverters) {
  MappedCircuit circuit{1};
  for (int i = 0; i < inverters; ++i) circuit.instances.push_back({&library.inverter(), {2 + i}});
  circuit.instances.push_back({&library.cells[1], {2, 2 + inverters}});
  circuit.outputs = {3 + inverters};
  return TimedCircuit(circuit, library, 4)
      .simulate(Stimulus().add_port(1, std::array{Change{0, 1}}));
}

TEST(EventSimulation, PassesOnlyPulsesLongerThanTheCellsDelay) {
  const CellLibrary library = read_small_library();
  EXPECT_EQ(hazard_activity(library, 1).toggles, 1);  // 19 ps against 20.
  const Activity glitching = hazard_activity(library, 3);
  EXPECT_EQ(glitching.toggles, 5);
  EXPECT_EQ(glitching.settled_toggles, 3);
  EXPECT_NEAR(glitching.internal_energy, 9, 1e-5);
  // 2 fJ for each fF: the input, the three inverters, and the output twice.
  EXPECT_NEAR(glitching.switching_energy, 2 * (3 + 1 + 1 + 2 + 2 * 4), 1e-5);
}

}  // namespace
}  // namespace lutra

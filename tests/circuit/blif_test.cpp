#include "circuit/blif.h"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "circuit/ports.h"
#include "circuit/simulation.h"
#include "circuit/varied_multipliers.h"
#include "support/support.h"

namespace lutra {
namespace {

std::vector<std::uint32_t> truth_table(const Netlist& netlist) {
  std::vector<std::uint32_t> patterns(std::size_t{1} << netlist.input_count);
  std::iota(patterns.begin(), patterns.end(), 0);
  simulate(netlist, patterns);
  return patterns;
}

auto parsing_blif(const std::string& body) {
  return [=] { parse_blif(".model top\n.inputs a b\n.outputs y\n" + body); };
}

TEST(Blif, ReadsSubcircuitsOffSetsConstantsAndUndrivenNets) {
  const BlifCircuit circuit = parse_blif(
      ".model helper\r\n.inputs p q\r\n.outputs r\r\n.names p q r # NAND\r\n11 0\r\n.end\r\n"
      ".model top\n.inputs a \\\n\tb\n.outputs y one loose\n"
      ".names n $true y\n11 1\n.subckt helper p=a q=b r=n\n.names one\n1\n.end");
  EXPECT_THAT(truth_table(circuit.netlist), testing::ElementsAre(3, 3, 3, 2));
  EXPECT_THAT(circuit.notes, testing::ElementsAre("1 undriven nets read as 0"));
}

TEST(Blif, ACircuitComesBackGateForGate) {
  for (const Netlist& netlist : varied_multipliers(20, 3)) {
    const Netlist back =
        parse_blif(format_blif({netlist, bit_names({{"i", netlist.input_count}}),
                                bit_names({{"o", static_cast<int>(netlist.outputs.size())}})},
                               "m"))
            .netlist;
    EXPECT_TRUE(in_canonical_order(back) == in_canonical_order(netlist));
    EXPECT_TRUE(truth_table(in_canonical_order(back)) == truth_table(netlist));
  }
}

TEST(Blif, NamesWhatItRefuses) {
  EXPECT_THAT(parsing_blif(".latch a y re b 0\n.end"), test::refuses("latch", "\"y\""));
  EXPECT_THAT(parsing_blif(".names a n y\n11 1\n.names y n\n0 1\n.end"),
              test::refuses("loop", "\"y\""));
  EXPECT_THAT(parsing_blif(".names a b y\n11 1\n"), test::refuses("cut off"));
  EXPECT_THAT(parsing_blif(".names a b y\n1"), test::refuses("cut off"));
  EXPECT_THAT(parsing_blif(".names a b y\n1x 1\n.end"), test::refuses("line 5"));
  EXPECT_THAT(parsing_blif(".names y\n.names y\n.end"), test::refuses("two drivers"));
  EXPECT_THAT(parsing_blif(".subckt FA x=a\n.end"), test::refuses("\"FA\"", "does not define"));
  EXPECT_THAT(parsing_blif(".subckt m\n.end\n.model m\n.subckt m\n.end"),
              test::refuses("contains itself"));
}

TEST(Blif, RefusesAnExplosionOfSubcircuits) {
  std::string body = ".subckt m0\n.end\n.model m40\n.end\n";
  for (int level = 0; level < 40; ++level) {
    body += fmt::format(".model m{0}\n.subckt m{1}\n.subckt m{1}\n.end\n", level, level + 1);
  }
  EXPECT_THAT(parsing_blif(body), test::refuses("million"));
}

TEST(Ports, AreFoundByTheNumbersInTheirNames) {
  const Netlist wires{5, {}, {Signal(1), Signal(5)}};
  const Multiplier found = multiplier_from_ports(
      {wires, {"x_2_", "w1", "x_1_", "x_0_", "w0"}, {"p[1]", "p[0]"}}, BitOrder::kByIndex);
  EXPECT_EQ(found.operands.name(), "2x3");
  EXPECT_EQ(found.table().at(0, 4), 2);
  EXPECT_EQ(found.table().at(1, 0), 1);
  EXPECT_THAT(
      [&] {
        multiplier_from_ports({wires, {"a0", "a1", "b0", "b1", "clk"}, {"p0", "p1"}},
                              BitOrder::kByIndex);
      },
      test::refuses("2 input ports", "found 3", "clk"));
}

TEST(NetlistBuilder, RecognisesAnXorOrMajorityThatIsSpeltOut) {
  NetlistBuilder builder(3);
  const Signal a = builder.input(0);
  const Signal b = !builder.input(1);
  const Signal c = builder.input(2);
  EXPECT_EQ(builder.select(a, !b, b), builder.xor_of(a, b));
  EXPECT_EQ(builder.or_of(builder.and_of(c, builder.or_of(a, b)), builder.and_of(a, b)),
            builder.majority_of(a, b, c));
}

TEST(NetlistBuilder, FoldingNeverChangesAFunction) {
  constexpr std::array<std::uint32_t, 3> kInputs{0xAA, 0xCC, 0xF0};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    NetlistBuilder builder(3);
    std::vector<std::pair<Signal, std::uint32_t>> known{{kZero, 0}};
    for (int i = 0; i < 3; ++i) known.emplace_back(builder.input(i), kInputs[i]);
    const auto pick = [&] {
      const auto [signal, table] = known[random() % known.size()];
      return random() % 2 == 0 ? std::pair(signal, table) : std::pair(!signal, ~table);
    };
    std::vector<Signal> outputs;
    while (outputs.size() < 16) {
      const auto [a, x] = pick();
      const auto [b, y] = pick();
      const auto [c, z] = pick();
      known.push_back(std::array{
          std::pair(builder.and_of(a, b), x & y), std::pair(builder.xor_of(a, b), x ^ y),
          std::pair(builder.select(a, b, c), (x & y) | (~x & z)),
          std::pair(builder.majority_of(a, b, c), (x & y) | (z & (x | y)))}[random() % 4]);
      outputs.push_back(known.back().first);
    }
    const std::vector<std::uint32_t> results = truth_table(builder.finish(outputs));
    for (int at = 0; at < 16 * 8; ++at) {
      ASSERT_EQ((results[at % 8] >> at / 8) & 1, (known[4 + at / 8].second >> at % 8) & 1);
    }
  }
}

}  // namespace
}  // namespace lutra

#include <fmt/format.h>

#include <random>

#include "base/files.h"
#include "circuit/generators.h"
#include "circuit/text_lines.h"
#include "power/design_power.h"
#include "power/dot_unit.h"
#include "power/hardware_files.h"
#include "power/oracles.h"
#include "power/unit_power.h"

namespace lutra {
namespace {

constexpr int kSampleRows = 12;

LayerCodes random_codes(const HardwareLayer& layer, const Operands& operands,
                        std::mt19937& random) {
  LayerCodes codes{std::vector<std::uint8_t>(layer.outputs * layer.depth),
                   std::vector<std::uint8_t>(kSampleRows * layer.depth)};
  for (auto& code : codes.weights) code = random() % operands.weight_codes();
  for (auto& code : codes.activations) code = random() % operands.activation_codes();
  return codes;
}

/// The arithmetic as hardware.h states it.
void set_expected(HardwareLayer& layer, const HardwareCircuit& circuit) {
  const ProductTable table = circuit.multiplier.table();
  layer.expected_accumulators.clear();
  layer.expected_results.clear();
  for (int at = 0; at < kSampleRows * layer.outputs; ++at) {
    const int n = at % layer.outputs;
    std::int64_t sum = 0;
    for (int k = 0; k < layer.depth; ++k) {
      const int x = layer.codes.activations[at / layer.outputs * layer.depth + k];
      sum += table.at(layer.codes.weights[n * layer.depth + k], x) + circuit.shared_value(x) -
             layer.zero_points[n] * table.operands.activation_value(x);
    }
    layer.expected_accumulators.push_back(sum);
    layer.expected_results.push_back((sum * layer.scales[n] + layer.biases[n]) >> layer.shift);
  }
}

HardwareLayer& add_layer(Hardware& hardware, std::optional<int> circuit, int outputs, int depth,
                         int rows = 100) {
  std::mt19937 random(hardware.layers.size());
  HardwareLayer& layer = hardware.layers.emplace_back(HardwareLayer{
      "conv\n$finish; `x", std::int64_t{rows} * outputs * depth, circuit, 1, outputs, depth});
  layer.signed8 = random_codes(layer, {8, 8}, random);
  if (!circuit) return layer;
  const Operands& operands = hardware.circuits[*circuit].multiplier.operands;
  layer.codes = random_codes(layer, operands, random);
  layer.unsigned8 = operands == Operands{} ? layer.codes : layer.signed8;
  layer.shift = 9 + static_cast<int>(hardware.layers.size());
  for (int n = 0; n < outputs; ++n) {
    layer.zero_points.push_back(operands.is_signed ? 0 : random() % operands.weight_codes());
    layer.scales.push_back(static_cast<std::int16_t>(random()));
    layer.biases.push_back(std::int64_t{static_cast<std::int32_t>(random())} * 40);
  }
  set_expected(layer, hardware.circuits[*circuit]);
  return layer;
}

HardwareCircuit corrected_circuit() {
  return {generate_multiplier({.operands = {4, 5}, .truncate = 3}), {3, -2, 2, 0, 1}};
}

/// Unsigned with a shared term, signed, and a table with negative products; and an exact layer.
Hardware mixed_hardware() {
  ProductTable table = exact_table({3, 4});
  for (std::int32_t& product : table.products) product -= 9;
  Hardware hardware{{corrected_circuit(),
                     {generate_multiplier({{4, 3, true}})},
                     {multiplier_from_table("table", table)}}};
  add_layer(hardware, 0, 5, 40);
  add_layer(hardware, 1, 1, 9);
  add_layer(hardware, std::nullopt, 4, 8);
  add_layer(hardware, 2, 20, 17);
  add_layer(hardware, 0, 3, 1);
  return hardware;
}

ProgramRun run_testbench(const Hardware& hardware, std::string_view file = "",
                         std::string_view from = "", std::string_view to = "") {
  const test::ScratchFolder folder;
  std::vector<std::string> files{"-Wall", "testbench.v", "dot_unit.v"};
  for (const auto& path : write_hardware(folder.path(), hardware, test::quick_meter(), {}))
    files.push_back(path);
  if (!file.empty()) {
    std::string text = read_file(folder.path() / file, kMebibyte);
    folder.write(file, text.replace(text.find(from), from.size(), to));
  }
  return test::run_icarus(folder.path(), files);
}

void expect_failure(const ProgramRun& run, const char* saying) {
  EXPECT_FALSE(run.succeeded);
  EXPECT_THAT(run.log,
              testing::AllOf(testing::HasSubstr(saying), testing::Not(testing::HasSubstr("PASS"))));
}

TEST(Testbench, PassesInIcarus) {
  const ProgramRun run = run_testbench(mixed_hardware());
  EXPECT_TRUE(run.succeeded);
  EXPECT_THAT(run.log, testing::StartsWith("PASS"));
}

TEST(Testbench, FailsOnACorruptedVectorOrCircuit) {
  Hardware hardware = mixed_hardware();
  expect_failure(run_testbench(hardware, "multiplier_1.v", " ^ ", " | "), "FAIL: multiplier_1");
  expect_failure(run_testbench(hardware, "dot_unit.v", " + shared_sum", ""), "FAIL: dot_unit_0");
  ++hardware.layers[3].expected_results.back();
  expect_failure(run_testbench(hardware), "in layer 3");
}

TEST(DotUnit, HoldsTheExtremeSumsInTheFewestBits) {
  Hardware hardware{{{generate_multiplier({{4, 4}})}}};
  HardwareLayer& layer = add_layer(hardware, 0, 2, 37);
  std::ranges::fill(layer.codes.activations, 15);
  for (int at = 0; at < 2 * 37; ++at) layer.codes.weights[at] = at < 37 ? 15 : 0;
  layer.zero_points = {0, 15};
  layer.scales = {-32768, -32768};
  set_expected(layer, hardware.circuits[0]);
  ASSERT_EQ(layer.expected_accumulators[1], -8325);
  EXPECT_EQ(accumulator_bits(hardware), 15);
  EXPECT_THAT(run_testbench(hardware).log, testing::StartsWith("PASS"));
}

/// A module that drives `unit` as a dump says, and prints its accumulator whenever that changes.
std::string replay_of(const std::string& dump, const std::string& unit) {
  std::map<std::string_view, std::string_view> names;
  std::string declarations;
  std::string connections;
  std::string changes;
  for (TextLines lines(dump); lines.next();) {
    std::vector<std::string_view> words;
    append_words(lines.line(), kBlanks, words);
    if (words[0] == "$var") {
      names[words[3]] = words[4];
      declarations += fmt::format("reg [{}:1] {};\n", words[2], words[4]);
      connections += fmt::format(", .{0}({0})", words[4]);
    } else if (words[0][0] == '#') {
      changes += fmt::format("#({} - $time);\n", words[0].substr(1));
    } else if (words[0][0] == 'b') {
      changes += fmt::format("{} = '{};\n", names.at(words[1]), words[0]);
    } else if (words[0][0] != '$') {
      changes += fmt::format("{} = {};\n", names.at(words[0].substr(1)), words[0][0]);
    }
  }
  return fmt::format(
      "module replay;\n{}{} unit({});\ninitial begin\n{}end\n"
      "always @(unit.accumulator) $display(\"%0d at %0d\", unit.accumulator, $time);\nendmodule\n",
      declarations, unit, connections.substr(1), changes);
}

TEST(SignOffFiles, TheDumpReplaysTheLayersDotProducts) {
  Hardware hardware{{corrected_circuit()}};
  const HardwareLayer layer = add_layer(hardware, 0, 2, 40);
  const test::ScratchFolder folder;
  write_hardware(folder.path(), hardware, test::quick_meter(), {.columns = 2});
  folder.write("replay.v",
               replay_of(read_file(folder.path() / "dot_unit.vcd", kMebibyte), "dot_unit"));
  EXPECT_THAT(test::run_icarus(folder.path(), {"replay.v", "dot_unit.v", "multiplier.v"}).log,
              testing::StartsWith(fmt::format(
                  "{} at 425000\n{} at 435000\n{} at 855000\n", layer.expected_accumulators[0],
                  layer.expected_accumulators[1], layer.expected_accumulators[2])));
}

TEST(SignOffFiles, OpenStaTimesTheUnitUnderItsConstraints) {
  SKIP_WITHOUT(test::kOpenSta);
  SKIP_WITHOUT(test::kOsu018);
  Hardware hardware{{corrected_circuit()}};
  add_layer(hardware, 0, 2, 9);
  const test::ScratchFolder folder;
  write_hardware(folder.path(), hardware, PowerMeter({{test::kOsu018}, 50}, thread_pool()),
                 {.columns = 2});
  const ProgramRun mapped =
      run_program({test::environment_program("yosys"), "-q", "-p",
                   fmt::format("read_verilog dot_unit.v multiplier.v; synth -flatten -noabc -top "
                               "dot_unit; dfflibmap -liberty {0}; "
                               "abc -liberty {0} -script +strash;map; splitnets; opt_clean -purge; "
                               "write_verilog -noattr mapped.v",
                               test::kOsu018)},
                  folder.path());
  ASSERT_TRUE(mapped.succeeded) << mapped.log;
  // This OpenSTA does not parse `signed`.
  std::string netlist = read_file(folder.path() / "mapped.v", 16 * kMebibyte);
  for (std::size_t at = 0; (at = netlist.find(" signed ", at)) != std::string::npos;)
    netlist.erase(at, 7);
  folder.write("mapped.v", netlist);
  const std::string log = test::run_opensta(
      folder, fmt::format("read_liberty {}\nread_verilog mapped.v\nlink_design dot_unit\nread_sdc "
                          "dot_unit.sdc\ncheck_setup\nreport_checks\n",
                          test::kOsu018));
  EXPECT_THAT(log, testing::AllOf(testing::ContainsRegex("20.00 +clock clk"),
                                  testing::HasSubstr("slack (MET)"),
                                  testing::Not(testing::ContainsRegex("Warning|Error"))));
}

TEST(Workload, FollowsTheDataflow) {
  const HardwareLayer layer{.multiplications = 10 * 40 * 64, .outputs = 40, .depth = 64};
  int new_weights = 0;
  for (const auto& [before, after] : sample_steps(layer, 8, {}, 4000, 1)) {
    if (before.k == after.k) {
      ASSERT_EQ(std::pair(after.output, after.row), std::pair(before.output, before.row + 1));
    } else {
      ASSERT_EQ(after.k, (before.k + 16) % 64);
      ++new_weights;
    }
  }
  EXPECT_NEAR(new_weights, 400, 60);
  for (const auto& [before, after] :
       sample_steps(layer, 8, {Dataflow::kOutputStationary}, 500, 1)) {
    ASSERT_EQ(after.k, (before.k + 1) % 64);
    ASSERT_TRUE(after.k == 0 || (after.row == before.row && after.output == before.output));
  }
  EXPECT_DOUBLE_EQ(outputs_sharing(layer, {}), 40 / 3.0);
}

TEST(DesignPower, TheBaselineItselfScoresOne) {
  Hardware hardware{{{generate_multiplier()}}};
  add_layer(hardware, 0, 4, 30);
  const PowerRatios total =
      measure_design(hardware, test::quick_meter(), {}).total.value_or(PowerRatios{});
  EXPECT_NEAR(total.power_ratio.mean, 1, 1e-9);
  EXPECT_NEAR(total.workload_power_ratio.mean, 1, 1e-9);
}

TEST(DesignPower, WeighsLayersAndDividesTheSharedTerm) {
  Hardware hardware{{corrected_circuit()}};
  add_layer(hardware, 0, 32, 20, 10);
  add_layer(hardware, 0, 1, 20, 160);
  add_layer(hardware, std::nullopt, 16, 20, 10);
  const PowerMeter& meter = test::quick_meter();
  const DesignPower power = measure_design(hardware, meter, {});
  const PowerRatios wide = power.layers[0].value_or(PowerRatios{});
  const PowerRatios depthwise = power.layers[1].value_or(PowerRatios{});
  const PowerRatios total = power.total.value_or(PowerRatios{});
  const PowerReport alone = meter.measure(generate_netlist({.operands = {4, 5}, .truncate = 3}));
  EXPECT_GT(wide.shared_term_ratio, 0);
  EXPECT_NEAR(depthwise.shared_term_ratio, 16 * wide.shared_term_ratio, 1e-9);
  EXPECT_NEAR(wide.power_ratio.mean, alone.power_ratio.mean + wide.shared_term_ratio, 1e-9);
  for (const auto ratio : {&PowerRatios::power_ratio, &PowerRatios::workload_power_ratio}) {
    EXPECT_NEAR((total.*ratio).mean, (2 * (wide.*ratio).mean + (depthwise.*ratio).mean + 1) / 4,
                1e-9);
  }
  EXPECT_GT(power.area_um2, alone.area_um2.mean + meter.baseline_report().area_um2.mean);

  // Output-stationary on uniform codes, both operands are new in every cycle.
  const PowerRatios streaming = measure_design(hardware, meter, {Dataflow::kOutputStationary})
                                    .layers[0]
                                    .value_or(PowerRatios{});
  EXPECT_NEAR(streaming.workload_power_ratio.mean / wide.power_ratio.mean, 1, 0.1);
}

TEST(DesignPower, ATableHasNone) {
  const DesignPower power = measure_design(mixed_hardware(), test::quick_meter(), {});
  EXPECT_FALSE(power.total || power.area_um2 || power.layers[3] || power.circuits[2]);
  EXPECT_TRUE(power.layers[0] && power.circuits[1]);
}

TEST(UnitPower, ANarrowUnitCostsMoreThanItsMultiplierAndLessThanTheExactUnit) {
  Hardware hardware{{corrected_circuit()}};
  add_layer(hardware, 0, 16, 144);
  const PowerMeter& meter = test::quick_meter();
  const UnitComparison units = measure_units(hardware, meter, {}).value_or(UnitComparison{});
  const UnitFigures design = units.design.value_or(UnitFigures{});
  const PowerReport multiplier =
      meter.measure(generate_netlist({.operands = {4, 5}, .truncate = 3}));
  EXPECT_GT(design.lane_pj, 2 * multiplier.power_uw.mean / meter.microwatts(1000));
  EXPECT_LT(design.pj_per_mac(), units.exact_signed8.pj_per_mac());
  EXPECT_GT(design.shared_pj, units.exact_signed8.shared_pj);
  EXPECT_GT(design.rescale_pj, 0);
  EXPECT_GT(design.area_um2, 16 * multiplier.area_um2.mean);
  EXPECT_LT(design.area_um2, units.exact_signed8.area_um2);
}

TEST(Hardware, RefusesPartsThatDoNotFit) {
  Hardware hardware = mixed_hardware();
  hardware.layers[1].codes.weights[0] = 16;
  EXPECT_THAT([&] { hardware.check(); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("too wide")));
}

}  // namespace
}  // namespace lutra

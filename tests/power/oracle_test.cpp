#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "base/files.h"
#include "circuit/generators.h"
#include "circuit/simulation.h"
#include "circuit/varied_multipliers.h"
#include "power/fitted_library.h"
#include "power/liberty.h"
#include "power/oracles.h"

namespace lutra {
namespace {

void expect_delay_as_opensta(const std::vector<std::filesystem::path>& files, double load) {
  const CellLibrary library = read_liberty(files);
  const test::ScratchFolder folder;
  std::string read_libraries;
  for (const auto& file : files) {
    const auto plain = folder.write(file.stem().string(), read_file(file, 64 * kMebibyte));
    read_libraries += fmt::format("read_liberty {}\n", plain.filename().string());
  }
  for (const GeneratorParams& params : {GeneratorParams{}, {{6, 7, true}, Tree::kArray, 3}}) {
    const MappedCircuit circuit = synthesise(generate_netlist(params), library, 1);
    folder.write("mapped.v", format_mapped_verilog(circuit, "top"));
    const std::string log = test::run_opensta(
        folder, read_libraries + fmt::format(R"(
read_verilog mapped.v
link_design top
create_clock -name clk -period 10000
set_input_delay -clock clk 0 [all_inputs]
set_output_delay -clock clk 0 [all_outputs]
set_input_transition {} [all_inputs]
set_load {} [all_outputs]
puts "arrival [expr [[lindex [find_timing_paths -sort_by_slack] 0] data_arrival_time] * 1e12]"
)",
                                             library.typical_slew() / library.file_time_unit,
                                             load / library.file_capacitance_unit));
    ASSERT_THAT(log, testing::HasSubstr("arrival "));
    const double theirs = test::number_after(log, "arrival ");
    const double ours = analyse_timing(circuit, library, load).delay;
    fmt::print("delay: {:.1f} ps, OpenSTA {:.1f} ps\n", ours, theirs);
    EXPECT_NEAR(ours / theirs, 1, 0.02);
  }
}

TEST(StaticTiming, AgreesWithOpenStaOnOsu018) {
  SKIP_WITHOUT(test::kOpenSta);
  SKIP_WITHOUT(test::kOsu018);
  expect_delay_as_opensta({test::kOsu018}, 20);
}

TEST(StaticTiming, AgreesWithOpenStaOnAsap7) {
  SKIP_WITHOUT(test::kOpenSta);
  SKIP_WITHOUT(test::shared_data("cells"));
  expect_delay_as_opensta(test::asap7_files(), 1);
}

/// A module for one instance. The pin that changes picks the delay of a continuous assignment,
/// which Verilog defines to be inertial.
std::string timed_cell_verilog(const TimedCircuit& timed, int index) {
  const Cell& cell = *timed.circuit().instances[index].cell;
  std::string ports;
  std::string reactions;
  for (int pin = 0; pin < cell.pin_count(); ++pin) {
    ports += fmt::format("input p{}, ", pin);
    reactions += fmt::format("always @(p{0}) begin\nstate[{0}] = p{0};\n", pin);
    for (int state = 0; state < cell.state_count(); ++state) {
      if (const auto delay = timed.reaction(index, pin, state).delay; delay > 0) {
        reactions += fmt::format("if (state == {}) delay = {};\n", state, delay);
      }
    }
    reactions += fmt::format("value = 64'h{:x} >> state;\nend\n", cell.function);
  }
  return fmt::format(
      "module cell{}({}output y);\nreg [5:0] state = 0;\nreg [31:0] delay = 1;\nreg value;\n"
      "assign #(delay) y = value;\n{}endmodule\n",
      index, ports, reactions);
}

TEST(EventSimulation, TogglesAgreeWithIcarus) {
  constexpr int kSteps = 400;
  const CellLibrary library = built_in_library();
  for (const Tree tree : {Tree::kDadda, Tree::kArray}) {
    const TimedCircuit timed(synthesise(generate_netlist({.tree = tree}), library, 1), library, 1);
    std::string cells;
    std::string bench = "module bench;\ninteger toggles = 0;\nreg [15:0] in;\n";
    for (int i = 0; i < 16; ++i) bench += fmt::format("wire n{} = in[{}];\n", i + 2, i);
    for (int i = 0; const auto& [cell, inputs] : timed.circuit().instances) {
      cells += timed_cell_verilog(timed, i);
      bench += fmt::format(
          "wire n{0};\nalways @(n{0}) toggles = toggles + 1;\ncell{1} u{1}(n{2}, n{0});\n", i + 18,
          i, fmt::join(std::span(inputs).first(cell->pin_count()), ", n"));
      ++i;
    }
    std::mt19937 random(3);
    std::vector<std::int64_t> patterns{0};
    bench += "initial begin\n#1 in = 0;\n#1000000 toggles = 0;\n";
    for (int step = 0; step < kSteps; ++step) {
      bench += fmt::format("in = {}; #1000000;\n", patterns.emplace_back(random() & 0xFFFF));
    }
    const test::ScratchFolder folder;
    folder.write("bench.v",
                 cells + bench + "$display(\"toggles %0d\", toggles);\nend\nendmodule\n");
    const double theirs =
        test::number_after(test::run_icarus(folder.path(), {"bench.v"}).log, "toggles ") / kSteps;
    const Activity ours = timed.simulate(Stimulus().add_port(16, changes_along(patterns)));
    fmt::print("toggles: {:.2f}, Icarus {:.2f}, without glitches {:.2f}\n", ours.toggles, theirs,
               ours.settled_toggles);
    EXPECT_NEAR(ours.toggles / theirs, 1, 0.02);
  }
}

std::uint32_t evaluate_mapped(const MappedCircuit& circuit, std::uint32_t pattern) {
  std::vector<int> nets{0, 1};
  for (int i = 0; i < circuit.input_count; ++i) nets.push_back((pattern >> i) & 1);
  for (const auto& [cell, inputs] : circuit.instances) {
    int state = 0;
    for (int pin = 0; pin < cell->pin_count(); ++pin) state |= nets[inputs[pin]] << pin;
    nets.push_back(holds(cell->function, state));
  }
  std::uint32_t result = 0;
  for (int bit = 0; const int net : circuit.outputs) result |= nets[net] << bit++;
  return result;
}

TEST(Synthesis, KeepsTheFunction) {
  const CellLibrary library = built_in_library();
  std::vector<Netlist> circuits = varied_multipliers(8, 5);
  circuits.push_back({4, {}, {kZero, kOne, Signal(1), Signal(1), !Signal(2), !Signal(2)}});
  circuits.push_back({4, {}, {kZero, kZero}});
  std::mt19937 random(1);
  for (const Netlist& netlist : circuits) {
    const MappedCircuit mapped = synthesise(netlist, library, 3);
    std::vector<std::uint32_t> patterns(300);
    std::ranges::generate(patterns, std::ref(random));
    std::vector<std::uint32_t> outputs = patterns;
    simulate(netlist, outputs);
    for (std::size_t i = 0; i < patterns.size(); ++i)
      ASSERT_EQ(evaluate_mapped(mapped, patterns[i]), outputs[i]);
  }
}

}  // namespace
}  // namespace lutra

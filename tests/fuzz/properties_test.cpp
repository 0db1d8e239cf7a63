// Round trips and invariants of the readers and writers. RC_PARAMS="seed=N max_success=N" tries
// other cases than the fixed ones.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/npy.h"
#include "circuit/ports.h"
#include "circuit/table_arrays.h"
#include "circuit/table_text.h"
#include "circuit/text_lines.h"
#include "circuit/verilog.h"
#include "circuit/verilog_screen.h"
#include "csram/executable.h"
#include "csram/machine_file.h"
#include "data/dataset.h"
#include "llm/width_plan.h"
#include "power/liberty_syntax.h"
#include "report/csv.h"
#include "report/html.h"
#include "support/support.h"
// After GoogleTest.
#include <rapidcheck/gtest.h>

namespace lutra::test {
namespace {

const int kSeeded = setenv("RC_PARAMS", "seed=1", 0);

/// From `least` to `most`, at any size of case.
int any(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

template <typename T>
T one_of(const std::vector<T>& choices) {
  return choices[any(0, choices.size() - 1)];
}

/// Mostly the characters that mean something in a format.
std::string any_name() {
  return *rc::gen::container<std::string>(
      rc::gen::elementOf(std::string("a1 \t\r\n\"',;=+-@<>&\\/*`$")));
}

Operands any_operands() {
  return {any(2, 4), any(2, 4), any(0, 1) == 1};
}

ProductTable any_table() {
  const Operands operands = any_operands();
  return {operands, *rc::gen::container<std::vector<std::int32_t>>(
                        1 << operands.total_bits(), rc::gen::inRange(-INT32_MAX, INT32_MAX))};
}

Multiplier any_circuit() {
  const Operands operands{any(2, 4), any(2, 4)};
  NetlistBuilder builder(operands.total_bits());
  std::vector<Signal> signals = builder.inputs(0, operands.total_bits());
  signals.push_back(kZero);
  const auto pick = [&] { return one_of(signals).inverted_if(any(0, 1) == 1); };
  for (int gates = any(0, 40); gates > 0; --gates) {
    signals.push_back(builder.add({static_cast<GateKind>(any(0, 2)), {pick(), pick(), pick()}}));
  }
  std::vector<Signal> outputs(operands.total_bits());
  std::ranges::generate(outputs, pick);
  return {.operands = operands, .netlist = builder.finish(outputs)};
}

/// The same lines, with other line ends, blank lines and trailing blanks.
std::string resaved(const std::string& text) {
  const auto end = one_of<std::string>({"\n", "\r\n", "\r", " \n", "\t\r\n\r\n"});
  std::string saved;
  for (const char c : text) saved += c == '\n' ? end : std::string(1, c);
  return saved;
}

RC_GTEST_PROP(Property, TablesComeBackFromEveryFormat, ()) {
  ProductTable table = any_table();
  RC_ASSERT(parse_text_table(resaved(format_text_table(table))) == table);
  table.operands.is_signed = false;
  RC_ASSERT(parse_npy_table(format_npy_table(table)) == table);
  RC_ASSERT(parse_c_table(resaved(format_c_table(table))) == table);
}

RC_GTEST_PROP(Property, TableRowsMayComeInAnyOrderWithAnySeparator, ()) {
  const int bits = any(2, 4);
  const ProductTable table = exact_table({bits, bits, any(0, 1) == 1});
  const auto separator = one_of<std::string>({" ", "\t", ",", ", ", ";", ",\t", "\t,"});
  auto text = one_of<std::string>({"", "A title\n", "# 8 bits\n\n"});
  for (const std::int64_t index : shuffled_indices(table.products.size(), any(0, 1000))) {
    const std::array row{table.operands.activation_value(index % (1 << bits)),
                         table.operands.weight_value(index >> bits), table.products[index]};
    text += fmt::format("{}\n", fmt::join(row, separator));
  }
  RC_ASSERT(parse_text_table(resaved(text)) == table);
}

RC_GTEST_PROP(Property, CircuitsComeBackFromBlif, ()) {
  const Multiplier circuit = any_circuit();
  const std::string text =
      format_blif({circuit.netlist.value_or(Netlist{}), bit_names(operand_ports(circuit.operands)),
                   bit_names({{"p", circuit.operands.total_bits()}})},
                  module_name(any_name()));
  RC_ASSERT(multiplier_from_ports(parse_blif(resaved(text)), BitOrder::kByIndex).table() ==
            circuit.table());
}

RC_GTEST_PROP(Property, SwappingOperandsTransposesCircuitsAndTablesAlike, ()) {
  const Multiplier circuit = any_circuit();
  const Multiplier swapped = with_swapped_operands(circuit);
  RC_ASSERT(swapped.table() ==
            with_swapped_operands(multiplier_from_table("", circuit.table())).table());
  RC_ASSERT(with_swapped_operands(swapped).table() == circuit.table());
}

RC_GTEST_PROP(Property, AnyNameGivesVerilogOfOneModuleAndNothingElse, ()) {
  const std::string name = module_name(any_name() + *rc::gen::arbitrary<std::string>());
  RC_ASSERT(name.starts_with("mul"));
  RC_ASSERT(std::ranges::all_of(
      name, [](unsigned char c) { return c == '_' || (c < 128 && std::isalnum(c)); }));
  const Multiplier circuit = any_circuit();
  const std::string text =
      format_verilog(circuit.netlist.value_or(Netlist{}), name, operand_ports(circuit.operands),
                     {{"p", circuit.operands.total_bits()}});
  RC_ASSERT(screen_verilog(text) == text);
}

RC_GTEST_PROP(Property, LibertyExpressionsMeanTheSameInEachSpelling, ()) {
  const liberty::Variables pins{{"A", kPinStates[0]}, {"B", kPinStates[1]}, {"C", kPinStates[2]}};
  std::vector<std::pair<std::string, States>> known(pins.begin(), pins.end());
  for (int step = 0; step < 6; ++step) {
    const auto [a, x] = one_of(known);
    const auto [b, y] = one_of(known);
    const auto [pattern, states] =
        one_of<std::pair<std::string, States>>({{"({} {})", x & y},
                                                {"({}&{})", x & y},
                                                {"({} * {})", x & y},
                                                {"({}+{})", x | y},
                                                {"({} | {})", x | y},
                                                {"({}^{})", x ^ y},
                                                {"(!{})", ~x},
                                                {"({}')", ~x},
                                                {"({}^{}')", ~(x ^ y)},
                                                {"({}'+!{})", ~(x & y)}});
    known.emplace_back(fmt::format(fmt::runtime(pattern), a, b), states);
    RC_ASSERT(liberty::evaluate(known.back().first, pins) == states);
  }
}

RC_GTEST_PROP(Property, ArraysReadTheSameInEitherOrder, ()) {
  const std::array<std::int64_t, 3> shape{any(1, 4), any(1, 4), any(1, 4)};
  const int each = shape[1] * shape[2];
  const auto values = *rc::gen::container<std::string>(shape[0] * each, rc::gen::arbitrary<char>());
  std::string header = format_npy_header("|i1", shape);
  std::string stored = values;
  if (any(0, 1) == 1) {
    header.replace(header.find("False"), 5, "True ");
    for (int i = 0; i < std::ssize(values); ++i) {
      stored[i / each + shape[0] * (i % each / shape[2] + shape[1] * (i % shape[2]))] = values[i];
    }
  }
  const ScratchFolder folder;
  std::ofstream(folder.path() / "x.npy") << header << stored;
  const Dataset set = open_test_data(folder.path(), {});
  std::vector<float> read(values.size());
  for (const std::int64_t record : set.records) set.inputs[0].read(record, &read[record * each]);
  RC_ASSERT(std::ranges::equal(read, values, {}, {}, [](signed char c) { return c; }));
}

RC_GTEST_PROP(Property, DataDirectivesHoldTheirValues, (const std::vector<std::int64_t>& values)) {
  std::string source = "nop\n.data\n";
  for (const std::int64_t value : values) {
    source += fmt::format(
        fmt::runtime(one_of<std::string>({".dword {}\n", ".quad {:#x}\n", ".fill 1, 8, {:#o}\n"})),
        value);
  }
  RC_ASSERT(csram::assemble(resaved(source)).segments[1].bytes ==
            std::string_view(reinterpret_cast<const char*>(values.data()), 8 * values.size()));
}

RC_GTEST_PROP(Property, MachinesComeBackFromTheirFiles, ()) {
  csram::Machine machine = csram::load_machine();
  machine.name = any_name();
  machine.sources["core.clock"] = any_name();
  machine.core.clock = any(1, 1'000'000) / 10007.0 + 0.001;
  machine.dram.channels = any(1, 128);
  const ScratchFolder folder;
  std::ofstream(folder.path() / "m.toml") << csram::machine_toml(machine);
  const csram::Machine back = csram::load_machine(folder.path() / "m.toml");
  RC_ASSERT(back.name == machine.name && back.sources == machine.sources);
  RC_ASSERT(back.core.clock == machine.core.clock && back.dram.channels == machine.dram.channels);
}

RC_GTEST_PROP(Property, PlansComeBackFromTheirFiles, ()) {
  const int layers = any(1, 4);
  llm::WidthPlan plan = llm::uniform_plan(layers, 4);
  for (auto& [id, bits] : plan) bits = any(0, 3) == 0 ? any(2, 8) : bits;
  const ScratchFolder folder;
  std::ofstream(folder.path() / "p.json") << resaved(llm::plan_to_json(plan).dump(1));
  RC_ASSERT((llm::read_plan(folder.path() / "p.json", layers) == plan) == true);
}

RC_GTEST_PROP(Property, CsvKeepsTextAndStartsNoFormula, ()) {
  const Table table{{"row", any_name(), any_name()}, {"row", any_name()}};
  const Table back = parse_csv(csv_text(table));
  const auto bare = [](std::string text) {
    std::erase(text, '\'');
    return text;
  };
  RC_ASSERT(back.size() == 2U && back[0].size() == 3U && back[1].size() == 2U);
  RC_ASSERT(bare(back[0][2]) == bare(table[0][2]) && bare(back[1][1]) == bare(table[1][1]));
  std::vector<std::string_view> pieces;
  append_words(back[0][1], ";\t\r\n", pieces);
  for (const std::string_view piece : pieces) {
    const std::size_t first = std::min(piece.find_first_not_of(" \""), piece.size());
    RC_ASSERT(piece.find_first_of("=+-@") != first || parse_number<double>(back[0][1]).has_value());
  }
}

RC_GTEST_PROP(Property, HtmlEscapesCanBeUndoneAndHoldNoMarkup, ()) {
  const std::string name = any_name();
  std::string text = escape_html(name);
  RC_ASSERT(text.find_first_of("<>\"'") == std::string::npos);
  for (std::size_t at = text.find('&'); at != std::string::npos; at = text.find('&', at + 1)) {
    text.replace(at, 5, 1, std::stoi(text.substr(at + 2, 2)));
  }
  RC_ASSERT(text == name);
}

}  // namespace
}  // namespace lutra::test

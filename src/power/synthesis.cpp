#include "power/synthesis.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <unordered_map>

#include "circuit/blif_syntax.h"
#include "circuit/ports.h"
#include "circuit/text_lines.h"
#include "power/yosys.h"

namespace lutra {
namespace {

/// The library as ABC derives it from Liberty: areas, functions, and a delay of 1 for every cell.
/// Cells are called c0, c1, ... and pins a to f, so that none of the user's text reaches ABC.
std::string format_genlib(const CellLibrary& library) {
  constexpr std::string_view kUnitDelay = "PIN * UNKNOWN 1 999 1 0 1 0";
  std::string text =
      fmt::format("GATE zero 0 y=CONST0;\nGATE one 0 y=CONST1;\nGATE wire 1 y=a; {}\n", kUnitDelay);
  for (int index = 0; const Cell& cell : library.cells) {
    std::string sum;
    for (int state = 0; state < cell.state_count(); ++state) {
      if (!holds(cell.function, state)) continue;
      for (int pin = 0; pin < cell.pin_count(); ++pin) {
        sum += fmt::format("{}{}{:c}", pin == 0 ? '+' : '*',
                           holds(kPinStates[pin], state) ? "" : "!", 'a' + pin);
      }
    }
    text += fmt::format("GATE c{} {:.4f} y={}; {}\n", index++, cell.area / library.inverter().area,
                        sum.substr(1), kUnitDelay);
  }
  return text;
}

/// ABC lists gates in topological order, each with its output last.
MappedCircuit parse_mapping(std::string_view text, const BlifCircuit& source,
                            const CellLibrary& library) {
  MappedCircuit circuit{source.netlist.input_count};
  std::unordered_map<std::string_view, int> nets;
  for (int net = MappedCircuit::kFirstInputNet; const std::string& name : source.input_names) {
    nets[name] = net++;
  }
  const blif::Model model = blif::parse_models(text).front();
  for (const auto& [gate, connections] : model.subcircuits) {
    int output = circuit.net_count();
    if (gate == "zero" || gate == "one") {
      output = gate == "one" ? 1 : 0;
    } else if (gate == "wire") {
      output = nets.at(connections.front().second);
    } else {
      CellInstance& instance = circuit.instances.emplace_back();
      instance.cell = &library.cells.at(parse_number<int>(gate.substr(1)).value_or(-1));
      for (const auto& [pin, net] : connections) {
        if (pin != "y") instance.inputs.at(pin[0] - 'a') = nets.at(net);
      }
    }
    nets[connections.back().second] = output;
  }
  for (const blif::Cover& alias : model.covers)
    nets[alias.nets.back()] = nets.at(alias.nets.front());
  for (const std::string& name : source.output_names) circuit.outputs.push_back(nets.at(name));
  return circuit;
}

}  // namespace

double MappedCircuit::area() const {
  double sum = 0;
  for (const CellInstance& instance : instances) sum += instance.cell->area;
  return sum;
}

double MappedCircuit::leakage() const {
  double sum = 0;
  for (const CellInstance& instance : instances) sum += instance.cell->leakage;
  return sum;
}

MappedCircuit synthesise(const Netlist& netlist, const CellLibrary& library, int ordering) {
  const BlifCircuit source{in_canonical_order(netlist), bit_names({{"in", netlist.input_count}}),
                           bit_names({{"out", static_cast<int>(netlist.outputs.size())}})};
  const std::string script = fmt::format(
      "read_library cells.genlib; read_blif in.blif; strash; permute -S {}; strash; "
      "&get -n; &dch; &nf; &put; write_blif out.blif",
      ordering);
  const ToolRun run = run_yosys_tool(
      "yosys-abc", {"-s", "-q", script},
      {{"cells.genlib", format_genlib(library)}, {"in.blif", format_blif(source, "circuit")}},
      "out.blif");
  if (run.output.empty()) throw std::runtime_error("Yosys's ABC failed: " + run.log);
  return parse_mapping(run.output, source, library);
}

std::string format_mapped_verilog(const MappedCircuit& circuit, std::string_view module) {
  const auto name_of = [&](int net) {
    if (net < MappedCircuit::kFirstInputNet) return fmt::format("1'b{}", net);
    return net < circuit.first_cell_net()
               ? fmt::format("in[{}]", net - MappedCircuit::kFirstInputNet)
               : fmt::format("n{}", net);
  };
  // Escaped, any name is one identifier.
  const auto escaped = [](std::string name) {
    std::ranges::replace_if(name, [](char c) { return c <= ' ' || c == '`'; }, '_');
    return '\\' + name + ' ';
  };
  std::string text = fmt::format("module {} (in, out);\n  input [{}:0] in;\n  output [{}:0] out;\n",
                                 module, circuit.input_count - 1, circuit.outputs.size() - 1);
  const auto out = std::back_inserter(text);
  for (int index = 0; const auto& [cell, inputs] : circuit.instances) {
    const std::string output = name_of(circuit.first_cell_net() + index);
    fmt::format_to(out, "  wire {};\n  {}u{} (", output, escaped(cell->name), index++);
    for (int pin = 0; pin < cell->pin_count(); ++pin) {
      fmt::format_to(out, ".{}({}), ", escaped(cell->inputs[pin].name), name_of(inputs[pin]));
    }
    fmt::format_to(out, ".{}({}));\n", escaped(cell->output), output);
  }
  for (int bit = 0; const int net : circuit.outputs) {
    fmt::format_to(out, "  assign out[{}] = {};\n", bit++, name_of(net));
  }
  return text + "endmodule\n";
}

}  // namespace lutra

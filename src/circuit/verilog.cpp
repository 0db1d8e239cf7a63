#include "circuit/verilog.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <iterator>

namespace lutra {

std::string module_name(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, [](unsigned char c) { return c > 127 || !std::isalnum(c); }, '_');
  // No keyword of these languages starts with "mul".
  return name.starts_with("mul") ? name : "mul_" + name;
}

std::string for_ports(const std::vector<Port>& ports, std::string_view pattern) {
  std::string text;
  for (const Port& port : ports) {
    text += fmt::format(fmt::runtime(pattern),
                        fmt::format("{}[{}:0]", port.is_signed ? "signed " : "", port.bits - 1),
                        port.name);
  }
  return text;
}

std::string format_verilog(const Netlist& netlist, std::string_view module,
                           const std::vector<Port>& inputs, const std::vector<Port>& outputs) {
  const std::string ports = for_ports(inputs, ",\n    input  wire {} {}") +
                            for_ports(outputs, ",\n    output wire {} {}");
  std::string text = fmt::format("module {} ({}\n);\n", module, ports.substr(1));

  const std::vector<std::string> input_names = bit_names(inputs);
  const auto term = [&](Signal signal) -> std::string {
    if (signal.is_constant()) return signal == kOne ? "1'b1" : "1'b0";
    const int node = signal.node();
    return (signal.inverted() ? "~" : "") +
           (node < netlist.first_gate_node() ? input_names[node - 1] : fmt::format("n{}", node));
  };
  // NetlistBuilder recognises this form of the majority when the file is read back.
  constexpr std::array kExpressions{"{0} & {1}", "{0} ^ {1}", "({0} & ({1} | {2})) | ({1} & {2})"};
  for (int node = netlist.first_gate_node(); const auto& [kind, in] : netlist.gates) {
    fmt::format_to(std::back_inserter(text), "  wire n{} = {};\n", node++,
                   fmt::format(fmt::runtime(kExpressions[static_cast<int>(kind)]), term(in[0]),
                               term(in[1]), term(in[2])));
  }
  for (int i = 0; const std::string& name : bit_names(outputs)) {
    fmt::format_to(std::back_inserter(text), "  assign {} = {};\n", name,
                   term(netlist.outputs[i++]));
  }
  return text + "endmodule\n";
}

}  // namespace lutra

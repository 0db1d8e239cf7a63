#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "circuit/netlist.h"
#include "circuit/ports.h"

namespace lutra {

/// Any text as a module name that is safe in Verilog, BLIF and C, and is no keyword.
std::string module_name(std::string_view text);

/// `pattern` once for each port, with {0} for its type, as in "signed [7:0]", and {1} for its name.
std::string for_ports(const std::vector<Port>& ports, std::string_view pattern);

/// A Verilog-2001 module of continuous assignments. The ports take the netlist's inputs and outputs
/// in order, lowest bit first.
std::string format_verilog(const Netlist& netlist, std::string_view module,
                           const std::vector<Port>& inputs, const std::vector<Port>& outputs);

}  // namespace lutra

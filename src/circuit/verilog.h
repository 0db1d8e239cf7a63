#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "circuit/netlist.h"
#include "circuit/ports.h"

namespace lutra {

/// Any text as a module name that is safe in Verilog, BLIF and C, and is no keyword.
std::string module_name(std::string_view text);

/// A Verilog-2001 module of continuous assignments. The ports take the netlist's inputs and outputs
/// in order, lowest bit first.
std::string format_verilog(const Netlist& netlist, std::string_view module,
                           const std::vector<Port>& inputs, const std::vector<Port>& outputs);

}  // namespace lutra

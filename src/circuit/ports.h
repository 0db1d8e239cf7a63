#pragma once

#include <string>
#include <vector>

#include "circuit/blif.h"
#include "circuit/multiplier.h"

namespace lutra {

/// A named bus.
struct Port {
  std::string name;
  int bits = 1;
  bool is_signed = false;
};

/// "name[0]", "name[1]" and so on, for one port after another.
std::vector<std::string> bit_names(const std::vector<Port>& ports);

/// What tells a bit's significance within its port.
enum class BitOrder {
  kByIndex,   ///< The number in its name: A[3], A3, A_3_.
  kAsListed,  ///< Its place in the list, lowest first. Yosys lists an `input [0:7]` so.
};

/// Finds two operands and a product among a circuit's ports; the first operand is the activation.
/// The result is unsigned. Throws InputError, naming the ports, if they are anything else.
Multiplier multiplier_from_ports(const BlifCircuit& circuit, BitOrder order);

/// The ports that Lutra gives a multiplier: activation and weight.
std::vector<Port> operand_ports(const Operands& operands);

}  // namespace lutra

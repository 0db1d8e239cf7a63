#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "circuit/netlist.h"

namespace lutra {

/// A flattened BLIF file.
struct BlifCircuit {
  Netlist netlist;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<std::string> notes;  ///< What the user should be told, such as of undriven nets.
};

/// Flattens the model named `top`, or by default the widest that no other uses. Throws InputError
/// for a latch, a loop, a cut-off file, or more than a million connections or 64 levels of
/// subcircuits.
BlifCircuit parse_blif(std::string_view text, std::string_view top = {});

/// Port names must hold no blanks.
std::string format_blif(const BlifCircuit& circuit, std::string_view model);

}  // namespace lutra

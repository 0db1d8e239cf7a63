#include <algorithm>
#include <array>
#include <cmath>

#include "circuit/operand_files.h"
#include "circuit/ports.h"
#include "circuit/table_arrays.h"
#include "circuit/table_text.h"
#include "circuit/verilog_screen.h"
#include "fuzz.h"
#include "power/fitted_library.h"
#include "power/liberty.h"

namespace lutra {

bool fuzz::blif(std::string_view bytes) {
  Multiplier multiplier;
  const BitOrder order = bytes.size() % 2 == 0 ? BitOrder::kByIndex : BitOrder::kAsListed;
  if (!accepts([&] { multiplier = multiplier_from_ports(parse_blif(bytes), order); })) return false;

  const Netlist netlist = multiplier.netlist.value_or(Netlist{});
  const std::string text =
      format_blif({netlist, bit_names(operand_ports(multiplier.operands)),
                   bit_names({{"product", static_cast<int>(netlist.outputs.size())}})},
                  "m");
  const std::array<std::uint32_t, 6> patterns{0, 3, 6, 9, 13, 15};
  require(multiplier_from_ports(parse_blif(text), order).products(patterns) ==
              multiplier.products(patterns),
          "a circuit comes back from BLIF");
  return true;
}

bool fuzz::verilog(std::string_view bytes) {
  std::string text;
  if (!accepts([&] { text = screen_verilog(bytes); })) return false;
  require(text.find('"') == std::string::npos, "Yosys gets no string");
  require(text.find("`include ") == std::string::npos, "Yosys includes no file");
  return true;
}

bool fuzz::tables(std::string_view bytes) {
  bool accepted = false;
  for (const auto parse : {parse_text_table, parse_c_table, parse_npy_table, parse_bin_table}) {
    ProductTable table;
    if (!accepts([&] { table = parse(bytes); })) continue;
    require(parse_text_table(format_text_table(table)) == table, "a table comes back from text");
    accepted = true;
  }
  const std::filesystem::path file = file_of("operands.txt", bytes);
  const Operands operands{4, 5, bytes.size() % 2 == 0};
  accepted |= accepts([&] { distribution_of(read_operand_stream(file, operands), operands); });
  accepted |= accepts([&] { read_distribution(file, operands); });
  return accepted;
}

bool fuzz::liberty(std::string_view bytes) {
  CellLibrary library;
  if (!accepts([&] { library = read_liberty({file_of("cells.lib", bytes)}); })) return false;
  const double slew = library.typical_slew();
  const double load = library.typical_load();
  double sum = library.switching_energy(load);
  for (const Cell& cell : library.cells) {
    sum += cell.area + cell.leakage + cell.mean_energy(0, ~States{0}, slew, load);
    for (const TimingArc& arc : cell.arcs) sum += arc.delay.at(slew, load);
  }
  require(std::isfinite(sum), "a library's figures are finite");
  fit_library(library, "name", "credit");
  return true;
}

}  // namespace lutra

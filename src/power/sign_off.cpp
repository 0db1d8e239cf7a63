#include "power/sign_off.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "power/unit_verilog.h"

namespace lutra {
namespace {

constexpr double kDumpedCycles = 8192;

/// Writes a value change dump, a clock cycle at a time. Inputs change on the falling edge.
class CycleDump {
 public:
  CycleDump(std::string_view scope, const std::vector<Port>& ports, double clock_mhz)
      : half_period_ps_(std::llround(5e5 / clock_mhz)),
        text_(fmt::format("$timescale 1ps $end\n$scope module {} $end\n$var wire 1 ! clk $end\n",
                          scope)) {
    for (const Port& port : ports) {
      const char code = static_cast<char>('a' + wires_.size());
      wires_[port.name] = {code, std::string(port.bits, '0')};
      text_ += fmt::format("$var wire {} {} {}{} $end\n", port.bits, code, port.name,
                           port.bits > 1 ? fmt::format(" [{}:0]", port.bits - 1) : "");
    }
    text_ += "$upscope $end\n$enddefinitions $end\n";
  }

  /// Divides the port evenly among `values`, the first lowest. Ignores a port that the unit lacks.
  void set(const std::string& port, const std::vector<std::int64_t>& values) {
    const auto wire = wires_.find(port);
    if (wire == wires_.end()) return;
    std::string& bits = wire->second.bits;
    const std::size_t each = bits.size() / values.size();
    for (std::size_t at = 0; at < bits.size(); ++at) {
      bits[bits.size() - 1 - at] = (values[at / each] >> at % each) & 1 ? '1' : '0';
    }
  }

  void tick() {
    text_ += fmt::format("#{}\n0!\n", half_period_ps_ * half_cycles_++);
    for (auto& [name, wire] : wires_) {
      if (wire.bits == wire.written) continue;
      wire.written = wire.bits;
      text_ += wire.bits.size() > 1 ? fmt::format("b{} {}\n", wire.bits, wire.code)
                                    : fmt::format("{}{}\n", wire.bits, wire.code);
    }
    text_ += fmt::format("#{}\n1!\n", half_period_ps_ * half_cycles_++);
  }

  const std::string& text() const { return text_; }

 private:
  struct Wire {
    char code = 0;
    std::string bits;
    std::string written;
  };
  std::int64_t half_period_ps_;
  std::int64_t half_cycles_ = 0;
  std::string text_;
  std::map<std::string, Wire> wires_;
};

void dump_tile(const Tile& tile, int lanes, CycleDump& dump) {
  dump.set("valid", {1});
  for (int k = 0; k < tile.layer.depth; ++k) {
    dump.set("first", {k == 0 ? 1 : 0});
    dump.set("activation", {tile.activation(k)});
    dump.set("weights", tile.weights(k, lanes));
    dump.tick();
  }
  dump.set("valid", {0});
  dump.tick();
  dump.set("finish", {1});
  for (int lane = 0; lane < tile.used_lanes(lanes); ++lane) {
    dump.set("lane", {lane});
    for (const auto& [port, value] : rescale_parameters(tile.layer, tile.first_output + lane))
      dump.set(port, {value});
    dump.tick();
  }
  dump.set("finish", {0});
}

}  // namespace

std::string format_sdc(const PowerMeter& meter, const RescaleRanges& ranges) {
  const CellLibrary& library = meter.library();
  return fmt::format(
      R"(# For a dot_unit module. The units are those of the cell library that the design was measured
# with: time in {0:g} ps and capacitance in {1:g} fF. Scale the figures if yours differ.
create_clock -name clk -period {2:g} [get_ports clk]
set data_inputs [get_ports {{valid first activation* weights* finish lane* scale* bias* shift*{5}}}]
set_input_delay -clock clk 0 $data_inputs
set_input_transition {3:.4g} $data_inputs
set_output_delay -clock clk 0 [all_outputs]
set_load {4:g} [all_outputs]
)",
      library.file_time_unit, library.file_capacitance_unit,
      1e6 / meter.settings().clock_mhz / library.file_time_unit,
      library.typical_slew() / library.file_time_unit,
      meter.settings().load_ff / library.file_capacitance_unit,
      ranges.has_zero_point() ? " zero_point*" : "");
}

std::string format_vcd(const Hardware& hardware, const std::vector<DotUnit>& units, int circuit,
                       int lanes, double clock_mhz) {
  CycleDump dump("dot_unit" + hardware.suffix_of(circuit),
                 unit_input_ports(units[circuit], rescale_ranges(units), lanes), clock_mhz);
  const std::vector<double> shares = multiplication_shares(hardware.layers);
  for (const HardwareLayer* const layer : hardware.layers_of(circuit)) {
    const double share = shares[layer - hardware.layers.data()];
    const int tiles = static_cast<int>(std::ceil(kDumpedCycles * share / layer->depth));
    const int tiles_a_row = (layer->outputs + lanes - 1) / lanes;
    for (int t = 0; t < tiles; ++t) {
      dump_tile({*layer, t % layer->rows_of(layer->codes), t % tiles_a_row * lanes}, lanes, dump);
    }
  }
  dump.tick();
  dump.tick();
  return dump.text();
}

}  // namespace lutra

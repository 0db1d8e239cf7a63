#include "circuit/ports.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra {
namespace {

struct Bus {
  struct Bit {
    int index;  ///< The number in its name.
    int place;  ///< In the circuit's list of inputs or outputs.
  };
  std::string_view name;
  std::vector<Bit> bits;
};

std::vector<Bus> group_into_buses(const std::vector<std::string>& names, BitOrder order) {
  constexpr std::size_t kMostBits = 256;
  if (names.size() > kMostBits) {
    throw InputError(fmt::format("{} port bits are too many for a multiplier", names.size()));
  }
  std::vector<Bus> buses;
  for (int place = 0; const std::string_view name : names) {
    const std::string_view unclosed = name.substr(0, name.find_last_not_of("])>_") + 1);
    const std::size_t digits = unclosed.find_last_not_of("0123456789") + 1;
    const std::string_view stem = unclosed.substr(0, digits);
    const std::string_view bus_name = stem.substr(0, stem.find_last_not_of("[(<_") + 1);
    auto bus = std::ranges::find(buses, bus_name, &Bus::name);
    if (bus == buses.end()) bus = buses.insert(bus, {bus_name});
    // Scalar ports such as a7, a6 go by their numbers even in Verilog.
    const bool listed = order == BitOrder::kAsListed && name.ends_with(']');
    bus->bits.push_back({listed ? static_cast<int>(bus->bits.size())
                                : parse_number<int>(unclosed.substr(digits)).value_or(0),
                         place++});
  }
  for (Bus& bus : buses) {
    std::ranges::sort(bus.bits, {}, &Bus::Bit::index);
    for (std::size_t i = 1; i < bus.bits.size(); ++i) {
      if (bus.bits[i].index - 1 == bus.bits[i - 1].index) continue;
      throw InputError(fmt::format("the port {} goes from bit {} to bit {}", excerpt(bus.name),
                                   bus.bits[i - 1].index, bus.bits[i].index));
    }
  }
  return buses;
}

std::string describe(const std::vector<Bus>& buses) {
  std::string text;
  for (const Bus& bus : buses) {
    text += fmt::format("{}{} of width {}", text.empty() ? "" : ", ", excerpt(bus.name),
                        bus.bits.size());
  }
  return text.empty() ? "none" : text;
}

}  // namespace

std::vector<std::string> bit_names(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    for (int bit = 0; bit < port.bits; ++bit)
      names.push_back(fmt::format("{}[{}]", port.name, bit));
  }
  return names;
}

Multiplier multiplier_from_ports(const BlifCircuit& circuit, BitOrder order) {
  const std::vector<Bus> in = group_into_buses(circuit.input_names, order);
  const std::vector<Bus> out = group_into_buses(circuit.output_names, order);
  const auto is_operand = [](const Bus& bus) {
    return bus.bits.size() >= 2 && bus.bits.size() <= kMaxOperandBits;
  };
  if (in.size() != 2 || !std::ranges::all_of(in, is_operand)) {
    throw InputError(fmt::format("a multiplier has 2 input ports of 2 to {} bits; found {}: {}",
                                 kMaxOperandBits, in.size(), describe(in)));
  }
  const Operands operands{static_cast<int>(in[1].bits.size()), static_cast<int>(in[0].bits.size())};
  const int widest = std::min(operands.total_bits() + 4, 2 * kMaxOperandBits);
  if (out.size() != 1 || std::ssize(out[0].bits) > widest) {
    throw InputError(
        fmt::format("a {} multiplier has 1 output port of at most {} bits; found {}: {}",
                    operands.name(), widest, out.size(), describe(out)));
  }

  NetlistBuilder builder(operands.total_bits());
  std::vector<Signal> inputs(operands.total_bits());
  for (int next = 0; const Bus& bus : in) {
    for (const Bus::Bit& bit : bus.bits) inputs[bit.place] = builder.input(next++);
  }
  const std::vector<Signal> listed = builder.instantiate(circuit.netlist, inputs);
  std::vector<Signal> product;
  for (const Bus::Bit& bit : out[0].bits) product.push_back(listed[bit.place]);

  Multiplier multiplier{
      .operands = operands, .netlist = builder.finish(product), .notes = circuit.notes};
  if (std::ssize(product) < operands.total_bits()) {
    multiplier.notes.push_back(fmt::format("its output has {} bits, read as the lowest of {}",
                                           product.size(), operands.total_bits()));
  }
  return multiplier;
}

std::vector<Port> operand_ports(const Operands& operands) {
  return {{"activation", operands.activation_bits, operands.is_signed},
          {"weight", operands.weight_bits, operands.is_signed}};
}

}  // namespace lutra

#include "power/unit_verilog.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "circuit/verilog.h"

namespace lutra {
namespace {

using namespace fmt::literals;

constexpr std::string_view kRescaleModule =
    R"(// Turns the sums of one output into its accumulator, and that into the layer's scale.
module dot_rescale (
{inputs}    output wire signed [{accumulator_top}:0] accumulator,
    output wire signed [{result_top}:0] result
);
  assign accumulator = product_sum{shared}{zero_point};
  wire signed [{scaled_top}:0] scaled = accumulator * scale + bias;
  assign result = scaled >>> shift;
endmodule
)";

constexpr std::string_view kUnitModule =
    R"(// LANES dot products over one stream of activations. No operands can overflow it within {depth} terms.
//
// Give one term in each cycle with `valid`, and `first` with a dot product's first term. From the
// second rising edge after the last term, `finish` takes one lane through the rescale stage;
// `accumulator` and `result` hold it after the edge that follows. No reset is needed.
module dot_unit{suffix} #(
    parameter LANES = {lanes}  // At most {most_lanes}.
) (
    input  wire clk,
    input  wire valid,
    input  wire first,
    input  wire [{activation_top}:0] activation,
    input  wire [LANES*{weight_bits}-1:0] weights,  // Lane 0 lowest.
    input  wire finish,
    input  wire [{lane_top}:0] lane,
{parameters}    output reg signed [{accumulator_top}:0] accumulator,
    output reg signed [{result_top}:0] result
);
  reg valid_q, first_q, finish_q;
  reg [{activation_top}:0] activation_q;
  reg [LANES*{weight_bits}-1:0] weights_q;
  always @(posedge clk) begin
    valid_q <= valid;
    first_q <= first;
    finish_q <= finish;
    if (valid) begin
      activation_q <= activation;
      weights_q <= weights;
    end
  end
{shared_sums}
  wire [LANES*{sum_bits}-1:0] product_sums;
  genvar i;
  generate
    for (i = 0; i < LANES; i = i + 1) begin : lanes
      wire [{product_top}:0] product;
      multiplier{suffix} multiply (.activation(activation_q), .weight(weights_q[i*{weight_bits} +: {weight_bits}]), .product(product));
{lane_sum}      assign product_sums[i*{sum_bits} +: {sum_bits}] = product_sum;
    end
  endgenerate
  wire {sum_sign}[{sum_bits}-1:0] product_sum = product_sums[lane*{sum_bits} +: {sum_bits}];

  // The rescale stage has registers of its own, so that it rests while the sums run.
{held}  wire signed [{accumulator_top}:0] next_accumulator;
  wire signed [{result_top}:0] next_result;
  dot_rescale rescale ({connections}next_accumulator, next_result);
  always @(posedge clk) begin
    if (finish) begin
{captures}    end
    if (finish_q) begin
      accumulator <= next_accumulator;
      result <= next_result;
    end
  end
endmodule
)";

constexpr std::string_view kRunningSum = R"({indent}reg {sign}[{top}:0] {name};
{indent}wire [{top}:0] next_{name};
{indent}dot_{name}{suffix} add_{name} ({word}, {name}, first_q, next_{name});
{indent}always @(posedge clk) if (valid_q) {name} <= next_{name};
)";

constexpr std::string_view kTableModule =
    R"(// For simulation only: this multiplier is known by its table, not by a circuit.
module multiplier{suffix} (
    input  wire [{activation_top}:0] activation,
    input  wire [{weight_top}:0] weight,
    output wire [{bits}-1:0] product
);
  reg [{codes}*{bits}-1:0] products [0:{last_weight}];
  assign product = products[weight][activation*{bits} +: {bits}];
  initial begin
{rows}  end
endmodule
)";

int lane_bits(int lanes) {
  return std::max(1, std::bit_width(static_cast<unsigned>(lanes - 1)));
}

}  // namespace

std::string format_rescale_verilog(const RescaleRanges& ranges) {
  return fmt::format(
      kRescaleModule, "inputs"_a = for_ports(ranges.ports(), "    input  wire {} {},\n"),
      "accumulator_top"_a = ranges.accumulator.signed_bits() - 1,
      "result_top"_a = ranges.result_bits() - 1, "scaled_top"_a = ranges.scaled_bits() - 1,
      "shared"_a = ranges.has_shared_sum() ? " + shared_sum" : "",
      "zero_point"_a = ranges.has_zero_point() ? " - zero_point * activation_sum" : "");
}

std::vector<Port> rescale_parameter_ports(const RescaleRanges& ranges) {
  std::vector<Port> ports = ranges.ports();
  std::erase_if(ports, [](const Port& port) { return port.name.ends_with("_sum"); });
  return ports;
}

std::vector<Port> unit_input_ports(const DotUnit& unit, const RescaleRanges& ranges, int lanes) {
  std::vector<Port> ports{{"valid"},
                          {"first"},
                          {"activation", unit.operands().activation_bits},
                          {"weights", lanes * unit.operands().weight_bits},
                          {"finish"},
                          {"lane", lane_bits(lanes)}};
  for (const Port& port : rescale_parameter_ports(ranges)) ports.push_back(port);
  return ports;
}

std::string format_unit_verilog(const DotUnit& unit, const RescaleRanges& ranges,
                                std::string_view suffix, int lanes) {
  std::string adders;
  const auto running_sum = [&](const Accumulator& sum, std::string_view name, std::string_view word,
                               std::string_view indent) {
    const int bits = sum.range.bits();
    adders += '\n' + format_verilog(
                         sum.netlist(), fmt::format("dot_{}{}", name, suffix),
                         {{"word", static_cast<int>(sum.weights.size())}, {"sum", bits}, {"clear"}},
                         {{"next", bits}});
    return fmt::format(kRunningSum, "indent"_a = indent,
                       "sign"_a = sum.range.is_signed() ? "signed " : "", "top"_a = bits - 1,
                       "name"_a = name, "suffix"_a = suffix, "word"_a = word);
  };
  std::string shared_sums;
  const auto share = [&](const std::optional<Accumulator>& sum, std::string_view name,
                         bool is_read) {
    if (sum) shared_sums += '\n' + running_sum(*sum, name, "activation_q", "  ");
    if (!sum && is_read) shared_sums += fmt::format("\n  wire {} = 1'b0;\n", name);
  };
  share(unit.shared_sum, "shared_sum", ranges.has_shared_sum());
  share(unit.activation_sum, "activation_sum", ranges.has_zero_point());
  const std::string lane_sum = running_sum(unit.product_sum, "product_sum", "product", "      ");
  const std::vector<Port> held = ranges.ports();
  return fmt::format(kUnitModule, "suffix"_a = suffix, "depth"_a = unit.depth, "lanes"_a = lanes,
                     "most_lanes"_a = 1 << lane_bits(lanes), "lane_top"_a = lane_bits(lanes) - 1,
                     "activation_top"_a = unit.operands().activation_bits - 1,
                     "weight_bits"_a = unit.operands().weight_bits,
                     "parameters"_a =
                         for_ports(rescale_parameter_ports(ranges), "    input  wire {} {},\n"),
                     "accumulator_top"_a = ranges.accumulator.signed_bits() - 1,
                     "result_top"_a = ranges.result_bits() - 1, "shared_sums"_a = shared_sums,
                     "lane_sum"_a = lane_sum, "product_top"_a = unit.product_bits - 1,
                     "sum_bits"_a = unit.product_sum.range.bits(),
                     "sum_sign"_a = unit.product_sum.range.is_signed() ? "signed " : "",
                     "held"_a = for_ports(held, "  reg {} held_{};\n"),
                     "connections"_a = for_ports(held, "held_{1}, "),
                     "captures"_a = for_ports(held, "      held_{1} <= {1};\n")) +
         adders;
}

std::string packed_constant(const std::vector<std::int64_t>& values, int bits) {
  const std::size_t total = values.size() * bits;
  std::vector<int> digits((total + 3) / 4);
  for (std::size_t at = 0; at < total; ++at) {
    digits[at / 4] |= static_cast<int>((values[at / bits] >> at % bits) & 1) << at % 4;
  }
  std::string text = fmt::format("{}'h", total);
  for (const int digit : std::views::reverse(digits)) text += "0123456789abcdef"[digit];
  return text;
}

std::string format_table_rows(const DotUnit& unit, std::string_view array) {
  std::string text;
  const int codes = unit.operands().activation_codes();
  for (int w = 0; w < unit.operands().weight_codes(); ++w) {
    const auto row = unit.table.products.begin() + w * codes;
    text += fmt::format("    {}[{}] = {};\n", array, w,
                        packed_constant({row, row + codes}, unit.product_bits));
  }
  return text;
}

std::string format_table_verilog(const DotUnit& unit, std::string_view suffix) {
  const Operands& operands = unit.operands();
  return fmt::format(
      kTableModule, "suffix"_a = suffix, "activation_top"_a = operands.activation_bits - 1,
      "weight_top"_a = operands.weight_bits - 1, "bits"_a = unit.product_bits,
      "codes"_a = operands.activation_codes(), "last_weight"_a = operands.weight_codes() - 1,
      "rows"_a = format_table_rows(unit, "products"));
}

}  // namespace lutra

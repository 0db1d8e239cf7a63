#include "power/testbench.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "circuit/verilog.h"
#include "power/unit_verilog.h"

namespace lutra {
namespace {

using namespace fmt::literals;

constexpr int kCheckedLanes = 2;
constexpr int kTilesALayer = 3;
constexpr int kTermsALine = 16;

constexpr std::string_view kTop =
    R"(// Checks each multiplier on all inputs, and each unit on vectors from the model's layers:
//   iverilog -o testbench testbench.v dot_unit.v multiplier*.v && vvp testbench
module testbench;
{instances}  initial begin
{runs}    $display("PASS");
    $finish;
  end
endmodule
)";

constexpr std::string_view kChecker = R"(
module check_unit{suffix};
  localparam A = {activation_bits}, W = {weight_bits}, P = {product_bits}, LANES = {lanes}, TERMS = {terms};

  reg [A-1:0] a;
  reg [W-1:0] w;
  wire [P-1:0] product;
  reg [(P<<A)-1:0] products [0:(1<<W)-1];
  multiplier{suffix} multiply (.activation(a), .weight(w), .product(product));

  task check_multiplier;
    integer i;
    for (i = 0; i < 1 << (W + A); i = i + 1) begin
      {{w, a}} = i ^ (i >> 1);  // One bit changes at a time, which simulates fastest.
      #1;
      if (product !== products[w][a*P +: P])
        $fatal(1, "FAIL: multiplier{suffix} gives 'h%h for activation %0d, weight %0d; expected 'h%h",
               product, a, w, products[w][a*P +: P]);
    end
  endtask

  reg clk = 0;
{inputs}  wire signed [{accumulator_top}:0] accumulator;
  wire signed [{result_top}:0] result;
  dot_unit{suffix} #(LANES) unit (clk, {connections}accumulator, result);

  task tick;
    begin
      #1 clk = 1;
      #1 clk = 0;
    end
  endtask

  // Feeds `count` terms, the first from the lowest bits, and then idles for a cycle.
  task feed(input starts, input integer count, input [TERMS*A-1:0] xs, input [TERMS*LANES*W-1:0] ws);
    integer k;
    begin
      finish = 0;
      for (k = 0; k < count; k = k + 1) begin
        valid = 1;
        first = starts && k == 0;
        activation = xs[k*A +: A];
        weights = ws[k*LANES*W +: LANES*W];
        tick;
      end
      valid = 0;
      tick;
    end
  endtask

  task check(input integer layer, input integer which, input signed [63:0] wanted_accumulator,
             input signed [63:0] wanted_result);
    begin
      lane = which;
      finish = 1;
      tick;
      finish = 0;
      tick;
      if (accumulator !== wanted_accumulator || result !== wanted_result)
        $fatal(1, "FAIL: dot_unit{suffix} gives %0d and %0d in layer %0d; expected %0d and %0d",
               accumulator, result, layer, wanted_accumulator, wanted_result);
    end
  endtask

  task run;
  begin
{rows}    check_multiplier;
{vectors}  end
  endtask
endmodule
)";

std::string wide_constant(std::int64_t value) {
  const auto pattern = static_cast<std::uint64_t>(value);
  return value < 0 ? fmt::format("-64'sd{}", 0 - pattern) : fmt::format("64'sd{}", pattern);
}

std::string tile_vectors(const Tile& tile, int layer_index, const DotUnit& unit,
                         const RescaleRanges& ranges, int lanes) {
  const HardwareLayer& layer = tile.layer;
  std::string text;
  for (int first = 0; first < layer.depth; first += kTermsALine) {
    std::vector<std::int64_t> activations;
    std::vector<std::int64_t> weights;
    for (int k = first; k < std::min(layer.depth, first + kTermsALine); ++k) {
      activations.push_back(tile.activation(k));
      for (const std::int64_t weight : tile.weights(k, lanes)) weights.push_back(weight);
    }
    text += fmt::format("    feed({:d}, {}, {}, {});\n", first == 0, activations.size(),
                        packed_constant(activations, unit.operands().activation_bits),
                        packed_constant(weights, unit.operands().weight_bits));
  }
  for (int lane = 0; lane < tile.used_lanes(lanes); ++lane) {
    const auto parameters = rescale_parameters(layer, tile.first_output + lane);
    text += "   ";
    for (const Port& port : rescale_parameter_ports(ranges)) {
      text += fmt::format(" {} = {};", port.name, wide_constant(parameters.at(port.name)));
    }
    const int at = tile.row * layer.outputs + tile.first_output + lane;
    text += fmt::format("\n    check({}, {}, {}, {});\n", layer_index, lane,
                        wide_constant(layer.expected_accumulators[at]),
                        wide_constant(layer.expected_results[at]));
  }
  return text;
}

/// Tiles from the first row and outputs to the last.
std::string layer_vectors(const HardwareLayer& layer, int index, const DotUnit& unit,
                          const RescaleRanges& ranges, int lanes) {
  const int rows = layer.rows_of(layer.codes);
  if (std::ssize(layer.expected_accumulators) != rows * layer.outputs ||
      layer.expected_results.size() != layer.expected_accumulators.size()) {
    throw std::invalid_argument(
        fmt::format("layer {}: it needs expected values for each row and output", layer.name));
  }
  std::string text = fmt::format("\n    // Layer {}: {:?}\n", index, layer.name);
  for (int t = 0; t < kTilesALayer; ++t) {
    const Tile tile{layer, t * (rows - 1) / (kTilesALayer - 1),
                    t * std::max(0, layer.outputs - lanes) / (kTilesALayer - 1)};
    text += tile_vectors(tile, index, unit, ranges, lanes);
  }
  return text;
}

}  // namespace

std::string format_testbench(const Hardware& hardware, const std::vector<DotUnit>& units,
                             int lanes) {
  const RescaleRanges ranges = rescale_ranges(units);
  const int checked_lanes = std::min(lanes, kCheckedLanes);
  std::string instances;
  std::string runs;
  std::string checkers;
  for (int c = 0; c < std::ssize(units); ++c) {
    const DotUnit& unit = units[c];
    const std::string suffix = hardware.suffix_of(c);
    std::string vectors;
    for (int l = 0; l < std::ssize(hardware.layers); ++l) {
      if (hardware.layers[l].circuit == c)
        vectors += layer_vectors(hardware.layers[l], l, unit, ranges, checked_lanes);
    }
    std::vector<Port> inputs = unit_input_ports(unit, ranges, lanes);
    std::ranges::find(inputs, "weights", &Port::name)->bits =
        checked_lanes * unit.operands().weight_bits;
    instances += fmt::format("  check_unit{0} unit{0} ();\n", suffix);
    runs += fmt::format("    unit{}.run;\n", suffix);
    checkers += fmt::format(
        kChecker, "suffix"_a = suffix, "activation_bits"_a = unit.operands().activation_bits,
        "weight_bits"_a = unit.operands().weight_bits, "product_bits"_a = unit.product_bits,
        "lanes"_a = checked_lanes, "terms"_a = kTermsALine,
        "inputs"_a = for_ports(inputs, "  reg {} {};\n"),
        "connections"_a = for_ports(inputs, "{1}, "),
        "accumulator_top"_a = ranges.accumulator.signed_bits() - 1,
        "result_top"_a = ranges.result_bits() - 1, "rows"_a = format_table_rows(unit, "products"),
        "vectors"_a = vectors);
  }
  return fmt::format(kTop, "instances"_a = instances, "runs"_a = runs) + checkers;
}

}  // namespace lutra

#include "power/hardware.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace lutra {
namespace {

void require(bool holds, const HardwareLayer& layer, std::string_view what) {
  if (!holds) throw std::invalid_argument(fmt::format("layer {}: {}", layer.name, what));
}

void check_codes(const HardwareLayer& layer, const LayerCodes& codes, const Operands& operands) {
  require(std::ssize(codes.weights) == std::int64_t{layer.outputs} * layer.depth &&
              layer.rows_of(codes) > 0 && codes.activations.size() % layer.depth == 0 &&
              codes.activations.size() == layer.signed8.activations.size(),
          layer, "its matrices of codes do not fit its outputs and depth, or each other");
  require(std::ranges::max(codes.weights) < operands.weight_codes() &&
              std::ranges::max(codes.activations) < operands.activation_codes(),
          layer, "a code is too wide for its circuit");
}

}  // namespace

bool HardwareCircuit::has_shared_term() const {
  return std::ranges::any_of(shared_term, [](int coefficient) { return coefficient != 0; });
}

std::int64_t HardwareCircuit::shared_value(int activation_code) const {
  std::int64_t sum = 0;
  for (std::size_t bit = 0; bit < shared_term.size(); ++bit) {
    if ((activation_code >> bit) & 1) sum += shared_term[bit];
  }
  return sum;
}

std::vector<const HardwareLayer*> Hardware::layers_of(int circuit) const {
  std::vector<const HardwareLayer*> found;
  for (const HardwareLayer& layer : layers) {
    if (layer.circuit == circuit) found.push_back(&layer);
  }
  return found;
}

int Hardware::depth_of(int circuit) const {
  int depth = 0;
  for (const HardwareLayer* const layer : layers_of(circuit)) depth = std::max(depth, layer->depth);
  return depth;
}

bool Hardware::has_exact_layer() const {
  return std::ranges::any_of(layers, [](const HardwareLayer& layer) { return !layer.circuit; });
}

std::string Hardware::suffix_of(int circuit) const {
  return circuits.size() > 1 ? fmt::format("_{}", circuit) : "";
}

void Hardware::check() const {
  if (layers.empty()) throw std::invalid_argument("a design needs a layer");
  for (const HardwareLayer& layer : layers) {
    require(layer.multiplications > 0 && layer.groups > 0 && layer.outputs > 0 && layer.depth > 0,
            layer, "it is empty");
    check_codes(layer, layer.signed8, {8, 8});
    if (!layer.circuit) continue;
    const HardwareCircuit& circuit = circuits.at(*layer.circuit);
    check_codes(layer, layer.codes, circuit.multiplier.operands);
    check_codes(layer, layer.unsigned8, {8, 8});
    require(std::ssize(circuit.shared_term) <= circuit.multiplier.operands.activation_bits, layer,
            "its shared term has more coefficients than the activation has bits");
    require(std::ssize(layer.zero_points) == layer.outputs &&
                std::ssize(layer.scales) == layer.outputs &&
                std::ssize(layer.biases) == layer.outputs && layer.shift >= 0 && layer.shift < 64,
            layer,
            "it needs a zero point, scale and bias for each output, and a shift from 0 to 63");
  }
}

}  // namespace lutra

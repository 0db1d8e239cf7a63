#include <fmt/format.h>

#include "base/error.h"
#include "graph/layer_choice.h"
#include "python/bindings.h"
#include "train/calibration.h"
#include "train/theta.h"

namespace lutra::python {
namespace {

using Names = std::vector<std::string>;
using Settings = std::vector<std::int64_t>;
using Widths = std::pair<int, int>;

struct FittedLayer {
  FittedLayer(const QuantizedLayer& layer, Tensor y)
      : tensors(own_tensors(layer)), x_zero(layer.x_zero), output(std::move(y)) {}

  std::vector<Tensor> tensors;
  int x_zero;
  Tensor output;
};

Names choose_layers(const Names& names, const Names& include, const Names& exclude) {
  Names chosen;
  for (std::size_t i = 0; const bool is_chosen : LayerChoice{include, exclude}.choose(names)) {
    if (is_chosen) chosen.push_back(names[i]);
    ++i;
  }
  return chosen;
}

FittedLayer fit_layer(const Tensor& weight, const Tensor& bias, const Settings& settings,
                      const Multiplier& multiplier, const Tensor& x, const Tensor& wanted,
                      bool compensate) {
  WeightLayer source{
      .weight = channels_last(weight), .bias = bias, .geometry = ConvGeometry::unpack(settings)};
  source.depth = weight[0].numel();
  QuantizedLayer layer{std::make_shared<LayerArithmetic>(arithmetic_of(multiplier, false))};
  const Tensor y = fit_weights(layer, source, channels_last(x), wanted,
                               compensate ? Rounding::kCompensated : Rounding::kNearest);
  return {layer, y};
}

FittedLayer refit_layer(const LayerState& state, const Multiplier& multiplier, bool plain,
                        const Tensor& x, const Tensor& wanted) {
  QuantizedLayer layer = state.layer();
  const Tensor y =
      change_multiplier(layer, std::make_shared<LayerArithmetic>(arithmetic_of(multiplier, plain)),
                        {channels_last(x)}, wanted);
  return {layer, y};
}

std::tuple<Tensor, Tensor, Tensor> integers_of(const LayerState& state, const Tensor& x) {
  const IntegerConv conv = state.layer().freeze();
  const Tensor accumulators = conv.accumulate(x);  // First, because it checks the shapes.
  return {conv.quantize(x), conv.codes, accumulators};
}

}  // namespace

Arithmetic arithmetic_of(const Multiplier& multiplier, bool plain) {
  if (std::max(multiplier.operands.weight_bits, multiplier.operands.activation_bits) > 8) {
    throw InputError(fmt::format("the multiplier is {}; networks run on 2 to 8 bits",
                                 multiplier.operands.name()));
  }
  return plain ? plain_arithmetic(multiplier) : inferred_arithmetic(multiplier);
}

void bind_layers(py::module_& module) {
  py::class_<FittedLayer>(module, "FittedLayer")
      .def_readonly("tensors", &FittedLayer::tensors)
      .def_readonly("x_zero", &FittedLayer::x_zero)
      .def_readonly("output", &FittedLayer::output);
  py::class_<IntegerConv>(module, "FrozenLayer")
      .def(
          "run", [](const IntegerConv& conv, const Tensor& x) { return conv.run(x); },
          py::call_guard<py::gil_scoped_release>());
  py::class_<LayerState>(module, "LayerState")
      .def(py::init<std::vector<Tensor>, std::optional<Tensor>, Settings>())
      .def("freeze", [](const LayerState& state) { return state.layer().freeze(); })
      .def("integers", integers_of)
      .def("refit", refit_layer);
  module.def("keep_freed_memory", keep_freed_memory);
  module.def("choose_layers", choose_layers);
  module.def("fit_layer", fit_layer);
  module.def("layer_tables", [](const Multiplier& multiplier, bool plain) {
    const LayerArithmetic arithmetic(arithmetic_of(multiplier, plain));
    return std::pair{arithmetic.table, arithmetic.level_table};
  });
  module.def("float_conv", [](const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const Settings& settings) {
    return ConvGeometry::unpack(settings).conv(x, channels_last(weight), bias);
  });
  module.def("starting_theta", [](Widths bits, std::optional<int> columns) {
    return starting_theta({bits.first, bits.second}, columns);
  });
  module.def("column_savings",
             [](Widths bits, int columns, const std::vector<float>& multiplications) {
               return column_savings({bits.first, bits.second}, columns, multiplications, {});
             });
}

}  // namespace lutra::python

#include "train/calibration.h"

#include <map>

#include "search/grid.h"
#include "train/weight_rounding.h"

namespace lutra {
namespace {

/// The first images of a batch: as many as hold `count` elements.
Tensor sample_of(const Tensor& x, std::int64_t count) {
  return x.slice(0, 0, std::max<std::int64_t>(1, count / x[0].numel()));
}

/// [rows, channels], thinned evenly to about `count` rows.
Tensor sample_rows(const Tensor& x, std::int64_t count) {
  const Tensor rows = x.permute({0, 2, 3, 1}).flatten(0, 2);
  return rows.slice(0, 0, rows.size(0), rows.size(0) / count | 1).contiguous();
}

/// Evens out the channels' ranges, which the weights then take up. Going half of the way shares
/// the spread between the two operands.
Tensor channel_ratios(const Tensor& rows) {
  const Tensor size = rows.square().square_().mean(0).pow_(0.25) + 1e-12;
  return (size / size.mean()).clamp(0.1, 10).sqrt();
}

void fit_activations(QuantizedLayer& layer, const Tensor& x, Rounding rounding) {
  const Operands& operands = layer.arithmetic->operands;
  const Tensor rows = sample_rows(x, (1 << 19) / x.size(1) + 1);
  layer.x_ratio = rounding == Rounding::kCompensated ? channel_ratios(rows) : at::ones({x.size(1)});
  const Tensor scaled = rows / layer.x_ratio;
  const int codes = operands.activation_codes();
  const Grid grid =
      fit_activation_grid(elements<float>(scaled), operands.is_signed ? -codes / 2 : 0, codes);
  layer.log_x_scale = at::full({1}, std::log(grid.scale));
  layer.x_zero = grid.zero;
}

void fit_weight_grids(QuantizedLayer& layer) {
  const std::int64_t outputs = layer.weight.size(0);
  const std::int64_t depth = layer.weight[0].numel();
  std::vector<float> scales(outputs);
  std::vector<std::int32_t> zeros(outputs);
  const std::span<const float> weights = elements<float>(layer.weight);
  torch_pool().for_each(outputs, [&](std::int64_t n) {
    const Grid grid = fit_grid(weights.subspan(n * depth, depth), {}, layer.arithmetic->levels,
                               layer.arithmetic->operands.is_signed);
    scales[n] = grid.scale;
    zeros[n] = grid.zero;
  });
  layer.log_weight_scale = at::tensor(scales).log();
  layer.weight_zero = at::tensor(zeros);
}

/// Fits each output's gain and bias to `wanted`, and returns the layer's output with them.
Tensor fit_outputs(QuantizedLayer& layer, const Tensor& x, const Tensor& wanted) {
  const Tensor y = layer.freeze().run(x);
  const Tensor got = sample_rows(y, 1 << 14);
  const Tensor target = sample_rows(wanted, 1 << 14);
  const Tensor mean = got.mean(0);
  const Tensor target_mean = target.mean(0);
  const Tensor variance = (got - mean).square_().mean(0);
  const Tensor covariance = ((got - mean) * (target - target_mean)).mean(0);
  const Tensor gain =
      at::where(variance > 1e-10 * mean.square(), (covariance / variance).clamp(1e-3, 4), 1);
  const Tensor shift = target_mean - gain * mean;
  layer.log_gain = layer.log_gain + gain.log();
  layer.bias = layer.bias * gain + shift;
  return y.mul_(by_channel(gain)).add_(by_channel(shift));
}

/// Runs the images twice in one batch, through `reference` and through the layers as `fit` leaves
/// them. fit(layer, x, wanted) returns the layer's output.
template <typename Fit>
void fit_in_order(const Network& network, const Tensor& images, const LayerRunner& reference,
                  const Fit& fit) {
  const c10::NoGradGuard no_gradients;
  network.run(at::cat({images, images}), [&](std::size_t layer, const Tensor& both) {
    const std::vector<Tensor> halves = channels_last(both).chunk(2);
    const Tensor wanted = reference(layer, halves[0]);
    return at::cat({wanted, fit(layer, halves[1], wanted)});
  });
}

std::vector<std::shared_ptr<const LayerArithmetic>> layer_arithmetics(
    const Assignment& assignment) {
  std::map<int, std::shared_ptr<const LayerArithmetic>> by_circuit;
  std::vector<std::shared_ptr<const LayerArithmetic>> by_layer;
  for (std::size_t layer = 0; layer < assignment.by_layer.size(); ++layer) {
    auto& shared = by_circuit[assignment.by_layer[layer]];
    if (!shared) shared = std::make_shared<LayerArithmetic>(assignment.of_layer(layer));
    by_layer.push_back(shared);
  }
  return by_layer;
}

}  // namespace

Tensor code_histogram(const IntegerConv& conv, const Tensor& x) {
  const Tensor codes = channels_last(
      conv.geometry.pad(conv.quantize(sample_of(x, 1 << 20)), conv.quantizer().code(conv.x_zero)));
  const std::int64_t channels = x.size(1);
  const std::int64_t width = conv.table.size(1);
  std::vector<float> counts(channels * width);
  for (std::int64_t channel = 0; const std::uint8_t code : elements<std::uint8_t>(codes)) {
    ++counts[channel * width + code];
    if (++channel == channels) channel = 0;
  }
  return at::tensor(counts).view({channels, width}) / (codes.numel() / channels);
}

QuantizedModel calibrate(const Network& network, const Assignment& assignment, const Tensor& images,
                         Rounding rounding) {
  QuantizedModel model{network.clone(), std::vector<QuantizedLayer>(network.layers().size())};
  const auto arithmetics = layer_arithmetics(assignment);
  const auto fit = [&](std::size_t index, const Tensor& x, const Tensor& wanted) {
    const WeightLayer& source = network.layers()[index];
    QuantizedLayer& layer = model.layers[index];
    layer.arithmetic = arithmetics[index];
    layer.geometry = source.geometry;
    layer.weight = source.weight;
    layer.bias = source.bias;
    layer.log_gain = at::zeros_like(source.bias);
    fit_activations(layer, x, rounding);
    layer.weight = channels_last(source.weight * layer.x_ratio.take(layer.weight_channels()));
    const IntegerConv input_stage{.geometry = layer.geometry,
                                  .table = layer.arithmetic->table,
                                  .is_signed = layer.arithmetic->operands.is_signed,
                                  .x_scale = layer.log_x_scale.exp() * layer.x_ratio,
                                  .x_zero = layer.x_zero};
    layer.histogram = code_histogram(input_stage, x);
    layer.use(arithmetics[index]);
    if (rounding == Rounding::kNearest || layer.weight[0].numel() > LayerRegression::kMaxDepth) {
      fit_weight_grids(layer);
    } else {
      const LayerRegression regression(layer, input_stage, x, wanted);
      layer.weight = regression.best_weights();
      fit_weight_grids(layer);
      layer.weight = regression.round_with_feedback(layer);
    }
    return fit_outputs(layer, x, wanted);
  };
  fit_in_order(network, images, network.float_layers(), fit);
  return model;
}

void change_multipliers(QuantizedModel& model, const Assignment& assignment, const Tensor& images) {
  const IntegerModel before = model.freeze();
  const auto arithmetics = layer_arithmetics(assignment);
  fit_in_order(
      model.network, images,
      [&](std::size_t layer, const Tensor& x) { return before.layers[layer].run(x); },
      [&](std::size_t index, const Tensor& x, const Tensor& wanted) {
        QuantizedLayer& layer = model.layers[index];
        layer.drop.reset();
        layer.histogram = code_histogram(before.layers[index], x);
        layer.use(arithmetics[index]);
        return fit_outputs(layer, x, wanted);
      });
}

Assignment assign_to_all(const Network& network, const Arithmetic& arithmetic) {
  Assignment assignment{{arithmetic}, {}};
  for (std::size_t layer = 0; layer < network.layers().size(); ++layer) {
    assignment.by_layer.push_back(network.is_classifier(layer) ? Assignment::kExact : 0);
  }
  return assignment;
}

}  // namespace lutra

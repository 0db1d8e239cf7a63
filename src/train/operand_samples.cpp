#include "train/operand_samples.h"

#include <ATen/CPUGeneratorImpl.h>
#include <torch/csrc/autograd/autograd.h>

#include "kernels/table_conv.h"
#include "train/fixed_point.h"

namespace lutra {
namespace {

constexpr std::int64_t kProfileSamples = 8192;
constexpr std::int64_t kRowsAnImage = 32;

/// Pairs of one channel's values at neighbouring pixels, at variance 1. Also returns the variance.
std::pair<Tensor, double> activation_pairs(const Tensor& x, const at::Generator& random) {
  const Tensor values = x.permute({0, 2, 3, 1}).flatten();
  const Tensor first = at::randint(values.numel(), {kProfileSamples}, random, at::kLong);
  const Tensor pairs = values.take(at::stack({first, (first + x.size(1)) % values.numel()}, 1));
  const double variance = pairs.var().item<double>() + 1e-20;
  return {pairs / std::sqrt(variance), variance};
}

/// Runs of consecutive rows, which start at a different place in each image.
std::vector<std::int64_t> sampled_rows(const ConvShape& shape) {
  const std::int64_t an_image = shape.rows() / shape.batch;
  const std::int64_t run = std::min(an_image, kRowsAnImage);
  std::vector<std::int64_t> rows;
  for (int image = 0; image < shape.batch; ++image) {
    const std::int64_t start = image * an_image + image * (an_image - run + 1) / shape.batch;
    for (std::int64_t row = start; row < start + run; ++row) rows.push_back(row);
  }
  return rows;
}

/// The first group's operands.
LayerCodes layer_codes(const IntegerConv& conv, const Tensor& x) {
  const ConvShape shape = conv.geometry.shape(x, conv.codes);
  const Tensor activations = conv.quantize(x);
  const ConvArrays arrays{.activations = activations.const_data_ptr<std::uint8_t>(),
                          .padding = conv.quantizer().code(conv.x_zero)};
  LayerCodes codes{to_vector<std::uint8_t>(
      conv.codes.narrow(0, 0, shape.group_outputs()).permute({0, 2, 3, 1}))};
  for (const std::int64_t row : sampled_rows(shape)) {
    codes.activations.resize(codes.activations.size() + shape.depth());
    copy_window(shape, arrays, row, 0, &*(codes.activations.end() - shape.depth()));
  }
  return codes;
}

void add_results(HardwareLayer& layer, const IntegerConv& conv, const Tensor& x) {
  const FixedPointRescale rescale(conv);
  const Tensor accumulators = conv.accumulate(x);
  const Tensor rows = at::tensor(sampled_rows(conv.geometry.shape(x, conv.codes)));
  const auto group = [&](const Tensor& values) { return values.narrow(-1, 0, layer.outputs); };
  const auto sampled = [&](const Tensor& values) {
    return to_vector<std::int64_t>(
        group(values.permute({0, 2, 3, 1}).flatten(0, 2).index_select(0, rows)));
  };
  layer.zero_points = to_vector<std::int32_t>(group(conv.weight_zero));
  layer.scales = to_vector<std::int16_t>(group(rescale.scale));
  layer.biases = to_vector<std::int64_t>(group(rescale.bias));
  layer.shift = FixedPointRescale::kShift;
  layer.expected_accumulators = sampled(accumulators);
  layer.expected_results = sampled(rescale.outputs(accumulators));
}

}  // namespace

std::vector<LayerProfile> profile_layers(const QuantizedModel& model, const Tensor& images) {
  const c10::AutoGradMode gradients(true);
  const at::Generator random = at::detail::createCPUGenerator(1);
  std::vector<LayerProfile> profiles(model.layers.size());
  std::vector<Tensor> outputs(profiles.size());
  std::vector<Tensor> noise_gains(profiles.size());
  const Tensor logits = model.network.run(
      images.detach().requires_grad_(true), [&](std::size_t index, const Tensor& x) {
        const QuantizedLayer& layer = model.layers[index];
        const auto [pairs, x_variance] =
            activation_pairs(x.detach() / by_channel(layer.x_ratio), random);
        const Tensor weights = layer.weight.flatten(1);
        const Tensor centred = weights - weights.mean(1, true);
        const Tensor energy = centred.square().sum(1);
        const Tensor standard = centred * (energy / weights.size(1) + 1e-30).rsqrt().unsqueeze(1);
        profiles[index] = {to_vector<float>(standard.take(
                               at::randint(weights.numel(), {kProfileSamples}, random, at::kLong))),
                           to_vector<float>(pairs)};
        noise_gains[index] = energy * x_variance;
        return outputs[index] = layer.forward(x);
      });
  // Random directions among the logits' differences measure their variance in one backward pass.
  const Tensor directions = at::randn(logits.sizes(), random);
  const std::vector<Tensor> slopes = torch::autograd::grad(
      {logits}, outputs, {directions - directions.mean(1, true)}, false, false, true);
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    if (!slopes[index].defined()) continue;
    profiles[index].sensitivity =
        slopes[index].square().sum({0, 2, 3}).dot(noise_gains[index]).item<double>() /
        logits.numel();
  }
  return profiles;
}

Hardware sample_hardware(const IntegerModel& model, const Assignment& assignment,
                         const IntegerModel& unsigned_baseline, const IntegerModel& signed_baseline,
                         const Tensor& images) {
  const c10::NoGradGuard no_gradients;
  Hardware hardware;
  for (const Arithmetic& circuit : assignment.circuits) {
    hardware.circuits.push_back({circuit.multiplier, circuit.shared_term, circuit.usage_comment()});
  }
  for (const WeightLayer& layer : model.network.layers()) {
    const int circuit = assignment.by_layer[hardware.layers.size()];
    hardware.layers.push_back(
        {.name = layer.name,
         .multiplications = layer.multiplications,
         .circuit = circuit == Assignment::kExact ? std::nullopt : std::optional(circuit),
         .groups = static_cast<int>(layer.geometry.groups),
         .outputs = static_cast<int>(layer.weight.size(0) / layer.geometry.groups),
         .depth = static_cast<int>(layer.weight[0].numel())});
  }
  const auto record = [&](const IntegerModel& source, LayerCodes HardwareLayer::* codes) {
    source.network.run(images, [&](std::size_t index, const Tensor& x) {
      hardware.layers[index].*codes = layer_codes(source.layers[index], x);
      if (&source == &model) add_results(hardware.layers[index], source.layers[index], x);
      return source.layers[index].run(x);
    });
  };
  record(model, &HardwareLayer::codes);
  record(unsigned_baseline, &HardwareLayer::unsigned8);
  record(signed_baseline, &HardwareLayer::signed8);
  return hardware;
}

}  // namespace lutra

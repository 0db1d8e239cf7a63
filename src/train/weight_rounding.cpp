#include "train/weight_rounding.h"

#include "search/grid.h"

namespace lutra {
namespace {

constexpr std::int64_t kRegressionRows = 1 << 14;

/// [images, y, x, groups, y tap, x tap, channels of a group], as a view of the padded input.
Tensor windows(const ConvGeometry& geometry, const Tensor& x, const Tensor& weight) {
  Tensor view = geometry.pad(x, 0).unflatten(1, {geometry.groups, -1});
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t reach = (weight.size(2 + axis) - 1) * geometry.dilation[axis] + 1;
    view = view.unfold(3 + axis, reach, geometry.stride[axis])
               .slice(-1, 0, reach, geometry.dilation[axis]);
  }
  return view.permute({0, 3, 4, 1, 5, 6, 2});
}

}  // namespace

LayerRegression::LayerRegression(const QuantizedLayer& layer, const IntegerConv& input_stage,
                                 const Tensor& x, const Tensor& wanted)
    : shape_(layer.weight.permute({0, 2, 3, 1}).sizes().vec()) {
  const std::int64_t groups = layer.geometry.groups;
  const std::int64_t depth = layer.weight[0].numel();
  // Neighbouring rows say much the same, so take a few from every image.
  const auto step = static_cast<std::int64_t>(std::max(
      1.0, std::round(std::sqrt(1.0 * wanted.numel() / wanted.size(1) / kRegressionRows))));
  const auto centred_rows = [&](const Tensor& by_position) {
    const auto thin = [&](const Tensor& tensor, int axis) {
      return tensor.slice(axis, (tensor.size(axis) - 1) % step / 2, std::nullopt, step);
    };
    const Tensor rows = thin(thin(by_position, 1), 2).flatten(0, 2).flatten(2);
    return (rows - rows.mean(0)).transpose(0, 1);
  };
  const Tensor inputs =
      centred_rows(windows(layer.geometry, input_stage.centred_values(x), layer.weight))
          .mul_(layer.log_x_scale.exp());
  const Tensor outputs = centred_rows(wanted.permute({0, 2, 3, 1}).unflatten(3, {groups, -1}));
  const Tensor prior = layer.weight.permute({0, 2, 3, 1}).reshape({groups, -1, depth});

  covariance_ = inputs.mT().bmm(inputs).to(at::kDouble);
  const Tensor diagonal = covariance_.diagonal(0, 1, 2);
  // Fewer rows for each unknown call for more trust in the prior.
  const double damping = 0.05 + 0.25 * depth / inputs.size(1);
  diagonal.add_(diagonal.mean(1, true) * damping + 1e-30);
  const Tensor misfit = inputs.mT().bmm(outputs - inputs.bmm(prior.mT())).to(at::kDouble);
  weights_ = prior + misfit.cholesky_solve(at::linalg_cholesky(covariance_)).mT().to(at::kFloat);
}

Tensor LayerRegression::as_layer_weights(const Tensor& matrix) const {
  return channels_last(matrix.reshape(shape_).permute({0, 3, 1, 2}));
}

Tensor LayerRegression::best_weights() const {
  return as_layer_weights(weights_);
}

Tensor LayerRegression::round_with_feedback(const QuantizedLayer& layer) const {
  // The most active inputs go first, while many weights are left to make up for them.
  const Tensor order = covariance_.diagonal(0, 1, 2).sum(0).argsort(true, 0, true);
  const Tensor inverse =
      at::linalg_cholesky(covariance_.index_select(1, order).index_select(2, order))
          .cholesky_inverse();
  const std::vector<float> factors = to_vector<float>(at::linalg_cholesky(inverse, true));
  const Tensor weights = weights_.index_select(2, order).contiguous();
  const std::vector<float> scales = to_vector<float>(layer.log_weight_scale.exp());
  const std::vector<float> zeros = to_vector<float>(layer.weight_zero);
  const std::vector<float>& levels = layer.arithmetic->levels;
  const std::int64_t depth = weights.size(2);
  torch_pool().for_each(shape_[0], [&](std::int64_t n) {
    float* row = weights.data_ptr<float>() + n * depth;
    const float* factor = &factors[n / weights.size(1) * depth * depth];
    for (std::int64_t k = 0; k < depth; ++k, factor += depth) {
      const float level = levels[nearest_level(levels, row[k] / scales[n] + zeros[n])];
      const float rounded = (level - zeros[n]) * scales[n];
      const float miss = (std::exchange(row[k], rounded) - rounded) / factor[k];
#pragma omp simd
      for (std::int64_t later = k + 1; later < depth; ++later) row[later] -= miss * factor[later];
    }
  });
  return as_layer_weights(weights.index_select(2, order.argsort()));
}

}  // namespace lutra

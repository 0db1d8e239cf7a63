#include "train/distillation.h"

namespace lutra {
namespace {

constexpr double kChannelRate = 3e-4;
constexpr double kWeightRate = 0.02;  // Of the mean gap between a layer's levels.
// The float model is sure of its training images, so its answers are softened to say more.
constexpr double kSoftening = 4;
// The last hidden layer says far more than the logits do, which counts when images are few.
constexpr double kFeatureWeight = 3;

/// The mean Kullback-Leibler divergence from the teacher's softened probabilities.
Tensor divergence(const Tensor& logits, const Tensor& teacher, double temperature) {
  const Tensor wanted = (teacher / temperature).log_softmax(1);
  return (wanted.exp() * (wanted - (logits / temperature).log_softmax(1))).sum(1).mean();
}

}  // namespace

TrainingCurve distil(QuantizedModel& model, const ImageTask& task, const TrainingStage& stage,
                     const TrainingOptions& options, double temperature, bool is_last) {
  std::vector<ParameterGroup> groups = {{.tensors = model.channel_parameters(),
                                         .rate = kChannelRate * options.rate_factor,
                                         .cosine = is_last}};
  for (const QuantizedLayer& layer : model.layers) {
    const std::vector<float>& levels = layer.arithmetic->levels;
    const double gap = layer.log_weight_scale.exp().mean().item<double>() *
                       (levels.back() - levels.front()) / levels.size();
    groups.push_back({.tensors = {layer.weight},
                      .rate = kWeightRate * gap * options.rate_factor,
                      .cosine = is_last});
  }
  const std::size_t last_hidden =
      model.layers.size() - (model.network.is_classifier(model.layers.size() - 1) ? 2 : 1);
  // The logits, and the last hidden layer's output.
  const auto outputs = [&](const Network& network, const Tensor& images, const LayerRunner& run) {
    Tensor features;
    const Tensor logits = network.run(images, [&](std::size_t layer, const Tensor& x) {
      Tensor y = run(layer, x);
      if (layer == last_hidden) features = y.clone();
      return y;
    });
    return std::pair{logits, features};
  };
  const auto loss = [&](const Batch& batch) {
    const auto [wanted, wanted_features] =
        outputs(task.network(), batch.inputs, task.network().float_layers());
    const auto [logits, features] = outputs(model.network, batch.inputs, model.trainable_layers());
    return divergence(logits, wanted, kSoftening * temperature) +
           kFeatureWeight * at::mse_loss(features, wanted_features) /
               wanted_features.var().clamp_min(1e-6);
  };
  return train(stage, groups, {.batch = task.training_batches(options.augment), .loss = loss});
}

}  // namespace lutra

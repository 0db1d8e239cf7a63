#include "train/distillation.h"

namespace lutra {
namespace {

constexpr double kChannelRate = 3e-4;
constexpr double kWeightRate = 3e-4;  // Of each layer's root mean square.
// The float model is sure of its training images, so its answers are softened to say more.
constexpr double kSoftening = 2;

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
    const auto size = layer.weight.square().mean().sqrt().item<double>();
    groups.push_back({.tensors = {layer.weight},
                      .rate = kWeightRate * size * options.rate_factor,
                      .cosine = is_last});
  }
  const auto batch = [&](std::span<const std::int64_t> indices, std::uint64_t seed) {
    const c10::NoGradGuard no_gradients;
    const Tensor images = task.training_batch(indices, options.augment, seed).inputs;
    return Batch{images, task.network().run(images)};
  };
  const auto loss = [&](const Batch& examples) {
    return divergence(model.forward(examples.inputs), examples.targets, kSoftening * temperature);
  };
  return train(stage, groups, {.batch = batch, .loss = loss});
}

}  // namespace lutra

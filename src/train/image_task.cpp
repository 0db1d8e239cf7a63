#include "train/image_task.h"

#include <fmt/format.h>

#include <numeric>

#include "base/error.h"

namespace lutra {

ImageTask::ImageTask(Graph graph, const ModelInputs& inputs, bool with_training_images)
    : inputs_(inputs),
      normalisation_{inputs.mean.value_or(std::vector{0.0F}),
                     inputs.deviation.value_or(std::vector{1.0F})},
      evaluation_(read_images(inputs.data, Split::kEvaluation)),
      network_(std::move(graph), evaluation_.shape) {
  normalisation_.check(evaluation_.shape.channels);
  evaluation_.check_labels(network_.classes());
  if (inputs.limit > 0 && inputs.limit < evaluation_.size())
    evaluation_.labels.resize(inputs.limit);
  if (with_training_images) training_ = read_more(inputs.data, Split::kTraining);
}

ImageSet ImageTask::read_more(const std::filesystem::path& path, Split split) const {
  ImageSet set = read_images(path, split);
  if (set.shape != evaluation_.shape) {
    throw InputError(set.sources.back().file, "its images differ in size from the test images");
  }
  set.check_labels(network_.classes());
  return set;
}

std::int64_t ImageTask::pass_size() const {
  return std::clamp<std::int64_t>((1 << 21) / network_.largest_activation(), 16, 128);
}

Tensor ImageTask::images(const ImageSet& set, std::span<const std::int64_t> indices,
                         const Augmentation& augmentation) const {
  const auto [channels, height, width] = set.shape;
  Tensor batch = at::empty({std::ssize(indices), height, width, channels});
  torch_pool().for_each(std::ssize(indices), [&](std::int64_t i) {
    fill_batch(set, indices.subspan(i, 1), normalisation_, augmentation,
               batch.data_ptr<float>() + i * set.shape.bytes());
  });
  return batch.permute({0, 3, 1, 2});
}

Tensor ImageTask::calibration_images(std::int64_t count) const {
  const ImageSet& set = training_.size() > 0 ? training_ : evaluation_;
  const std::int64_t fitting =
      std::max<std::int64_t>(16, (1 << 24) / network_.largest_activation());
  std::vector<std::int64_t> indices = shuffled_indices(set.size(), inputs_.seed);
  indices.resize(std::min({count, fitting, set.size()}));
  return images(set, indices, {});
}

BatchSource ImageTask::training_batches(Augment augment) const {
  const bool crop = augment != Augment::kNone;
  const bool flip =
      augment == Augment::kAuto ? training_.mirrors : augment == Augment::kCropAndFlip;
  return [this, crop, flip](std::span<const std::int64_t> indices, std::uint64_t seed) {
    std::vector<std::int64_t> labels;
    for (const std::int64_t index : indices) labels.push_back(training_.labels[index]);
    return Batch{images(training_, indices, {crop, flip, seed}), at::tensor(labels)};
  };
}

Tensor ImageTask::logits(const Classifier& classify, const ImageSet& set,
                         std::string_view stage) const {
  const c10::NoGradGuard no_gradients;
  Tensor all = at::empty({set.size(), network_.classes()});
  for (std::int64_t first = 0; first < set.size();) {
    if (!stage.empty()) inputs_.progress(stage, first, set.size(), "");
    std::vector<std::int64_t> indices(std::min(pass_size(), set.size() - first));
    std::iota(indices.begin(), indices.end(), first);
    all.narrow(0, first, std::ssize(indices)).copy_(classify(images(set, indices, {})));
    first += std::ssize(indices);
  }
  if (!stage.empty()) inputs_.progress(stage, set.size(), set.size(), "");
  return all;
}

Classifier ImageTask::float_classifier() const {
  return [this](const Tensor& batch) { return network_.run(batch); };
}

TrainingStage ImageTask::stage(std::string name, int epochs, int batch,
                               const std::filesystem::path& checkpoints) const {
  std::string file = name + ".pt";
  std::ranges::replace(file, ' ', '-');
  const std::uint64_t seed =
      std::accumulate(name.begin(), name.end(), inputs_.seed,
                      [](std::uint64_t sum, char c) { return sum * 31 + c; });
  return {.name = std::move(name),
          .epochs = epochs,
          .examples = training_.size(),
          .batch = batch,
          .pass = pass_size(),
          .seed = seed,
          .checkpoint = checkpoints.empty() ? "" : checkpoints / file,
          .progress = inputs_.progress};
}

std::vector<std::uint8_t> correct_answers(const Tensor& logits, const ImageSet& set) {
  return to_vector<std::uint8_t>(logits.argmax(1) == at::tensor(set.labels));
}

}  // namespace lutra

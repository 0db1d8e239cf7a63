#pragma once

#include "train/jobs.h"
#include "train/network.h"
#include "train/trainer.h"

namespace lutra {

using Classifier = std::function<Tensor(const Tensor& images)>;

/// A float network with the images that it is trained and scored on.
class ImageTask {
 public:
  /// Reads and checks the model and the data. Throws InputError.
  ImageTask(Graph graph, const ModelInputs& inputs, bool with_training_images);

  const Network& network() const { return network_; }
  const Normalisation& normalisation() const { return normalisation_; }
  const ImageSet& training_set() const { return training_; }
  const ImageSet& evaluation_set() const { return evaluation_; }
  /// Reads more labelled images of the same kind. Throws InputError.
  ImageSet read_more(const std::filesystem::path& path, Split split) const;

  /// Images in one pass through the network, so that a layer's activations stay in cache.
  std::int64_t pass_size() const;
  /// Up to `count` training images, fewer if the network is large.
  Tensor calibration_images(std::int64_t count) const;
  BatchSource training_batches(Augment augment) const;
  /// [images, classes]. An empty `stage` shows no progress.
  Tensor logits(const Classifier& classify, const ImageSet& set, std::string_view stage) const;
  Classifier float_classifier() const;

  /// A stage over all training images.
  TrainingStage stage(std::string name, int epochs, int batch,
                      const std::filesystem::path& checkpoints) const;

 private:
  Tensor images(const ImageSet& set, std::span<const std::int64_t> indices,
                const Augmentation& augmentation) const;

  ModelInputs inputs_;
  Normalisation normalisation_;
  ImageSet evaluation_;
  Network network_;
  ImageSet training_;
};

/// For each image, whether the largest logit is its label's.
std::vector<std::uint8_t> correct_answers(const Tensor& logits, const ImageSet& set);

}  // namespace lutra

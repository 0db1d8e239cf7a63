#pragma once

#include "search/evaluator.h"
#include "train/image_task.h"
#include "train/quantized_model.h"

namespace lutra {

/// An image classifier as the search sees it.
class ImageEvaluator : public Evaluator {
 public:
  /// Runs the float model. A search validates on the job's validation data or else on a seeded half
  /// of the test images. Other methods validate on nothing, so all test images are held out.
  ImageEvaluator(const ImageTask& task, const DesignJob& job, std::optional<ImageSet> validation,
                 std::filesystem::path checkpoints);

  std::vector<LayerInfo> layers() const override;
  std::shared_ptr<FittedModel> fit(const Assignment& assignment) const override;
  std::vector<std::int64_t> held_out_examples() const override { return held_out_; }
  std::vector<std::uint8_t> float_answers() const override { return float_answers_; }

  /// For a model that was quantised and trained elsewhere.
  std::shared_ptr<FittedModel> adopt(QuantizedModel model, Assignment assignment) const;

 private:
  class Fitted;

  Validation compare(const Tensor& logits) const;

  const ImageTask& task_;
  TrainingOptions training_;
  std::filesystem::path checkpoints_;
  std::vector<std::uint8_t> float_answers_;
  std::vector<std::int64_t> held_out_;
  ImageSet validation_;
  Tensor float_logits_;  ///< On the validation images.
  double temperature_ = 1;
  Tensor calibration_images_;
  IntegerModel unsigned_baseline_;
  IntegerModel signed_baseline_;
};

}  // namespace lutra

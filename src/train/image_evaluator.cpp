#include "train/image_evaluator.h"

#include <fmt/format.h>

#include <numeric>

#include "search/accuracy.h"
#include "train/calibration.h"
#include "train/distillation.h"
#include "train/model_file.h"
#include "train/operand_samples.h"

namespace lutra {
namespace {

constexpr std::int64_t kCalibrationImages = 256;
constexpr std::int64_t kSampleImages = 32;

/// The temperature at which the model's probabilities match how often it is right.
double calibrated_temperature(const Tensor& logits, const Tensor& labels) {
  const Tensor temperatures = at::logspace(-1, 1.5, 101);
  std::vector<double> losses;
  for (const float temperature : elements<float>(temperatures)) {
    losses.push_back(at::cross_entropy_loss(logits / temperature, labels).item<double>());
  }
  return temperatures[std::ranges::min_element(losses) - losses.begin()].item<double>();
}

/// What the changed answers should cost, in points, if the float model's calibrated probabilities
/// are true. The logits' errors are also mirrored and doubled, which brings more images into play:
/// the cost grows with the square of the errors.
double expected_drop(const Tensor& logits, const Tensor& float_logits, double temperature) {
  const Tensor probabilities = (float_logits / temperature).softmax(1);
  const Tensor regrets = probabilities.amax(1, true) - probabilities;
  constexpr std::array kFactors = {1.0, -1.0, 2.0, -2.0};
  double total = 0;
  for (const double factor : kFactors) {
    const Tensor answers = float_logits.lerp(logits, factor).argmax(1, true);
    total += regrets.gather(1, answers).mean().item<double>() / (factor * factor);
  }
  return 100 * total / kFactors.size();
}

IntegerModel exact_baseline(const ImageTask& task, bool is_signed) {
  const Assignment assignment{{exact_arithmetic({8, 8, is_signed})},
                              std::vector(task.network().layers().size(), 0)};
  return calibrate(task.network(), assignment, task.calibration_images(64), Rounding::kNearest)
      .freeze();
}

/// Tells checkpoints of different circuits apart, should a resumed search take another turn.
std::size_t fingerprint(const Assignment& assignment) {
  std::string text(assignment.by_layer.begin(), assignment.by_layer.end());
  for (const Arithmetic& circuit : assignment.circuits) {
    for (const std::int32_t product : circuit.corrected_table().products)
      text += std::to_string(product);
  }
  return std::hash<std::string>()(text) % 1000000;
}

}  // namespace

class ImageEvaluator::Fitted : public FittedModel {
 public:
  Fitted(const ImageEvaluator& owner, QuantizedModel model, Assignment assignment)
      : owner_(owner),
        task_(owner.task_),
        model_(std::move(model)),
        assignment_(std::move(assignment)) {}

  std::vector<LayerProfile> profile() override {
    return profile_layers(model_,
                          task_.calibration_images(std::min(task_.pass_size(), kSampleImages * 2)));
  }

  Validation validate() override { return owner_.compare(logits(owner_.validation_, "")); }

  TrainingCurve train(const std::string& name, int epochs, bool is_last) override {
    TrainingStage stage = task_.stage(name, epochs, owner_.training_.batch, owner_.checkpoints_);
    stage.checkpoint.replace_extension(fmt::format("{}.pt", fingerprint(assignment_)));
    stage.fixed = model_.calibrated_tensors();
    return distil(model_, task_, stage, owner_.training_, owner_.temperature_, is_last);
  }

  void change(const Assignment& assignment) override {
    assignment_ = assignment;
    change_multipliers(model_, assignment, owner_.calibration_images_);
  }

  std::vector<std::uint8_t> answers() override {
    return correct_answers(logits(task_.evaluation_set(), "score"), task_.evaluation_set());
  }

  Hardware hardware() override {
    return sample_hardware(model_.freeze(), assignment_, owner_.unsigned_baseline_,
                           owner_.signed_baseline_, task_.calibration_images(kSampleImages));
  }

  void store(const std::filesystem::path& folder) override {
    write_model(folder, model_.freeze(), assignment_);
  }

 private:
  Tensor logits(const ImageSet& set, std::string_view stage) const {
    const IntegerModel frozen = model_.freeze();
    return task_.logits([&](const Tensor& images) { return frozen.run(images); }, set, stage);
  }

  const ImageEvaluator& owner_;
  const ImageTask& task_;
  QuantizedModel model_;
  Assignment assignment_;
};

ImageEvaluator::ImageEvaluator(const ImageTask& task, const DesignJob& job,
                               std::optional<ImageSet> validation,
                               std::filesystem::path checkpoints)
    : task_(task),
      training_(job.training),
      checkpoints_(std::move(checkpoints)),
      calibration_images_(task.calibration_images(kCalibrationImages)),
      unsigned_baseline_(exact_baseline(task, false)),
      signed_baseline_(exact_baseline(task, true)) {
  const ImageSet& test = task.evaluation_set();
  const Tensor logits = task.logits(task.float_classifier(), test, "float model");
  float_answers_ = correct_answers(logits, test);
  job.tell(fmt::format("float top-1: {:.2f}%", top1(float_answers_)));
  held_out_ = shuffled_indices(test.size(), job.inputs.seed);
  if (job.method != Method::kSearch) return;
  if (validation) {
    validation_ = std::move(*validation);
    float_logits_ = task.logits(task.float_classifier(), validation_, "");
  } else {
    const std::vector seen(held_out_.begin() + (test.size() + 1) / 2, held_out_.end());
    held_out_.resize(held_out_.size() - seen.size());
    validation_ = test.subset(seen);
    float_logits_ = logits.index_select(0, at::tensor(seen));
  }
  temperature_ = calibrated_temperature(float_logits_, at::tensor(validation_.labels));
}

std::vector<LayerInfo> ImageEvaluator::layers() const {
  std::vector<LayerInfo> layers;
  for (const WeightLayer& layer : task_.network().layers()) {
    layers.emplace_back(layer.name, layer.multiplications,
                        layer.weight.size(0) / layer.geometry.groups, layer.weight[0].numel());
  }
  return layers;
}

std::shared_ptr<FittedModel> ImageEvaluator::fit(const Assignment& assignment) const {
  return adopt(calibrate(task_.network(), assignment, calibration_images_, Rounding::kCompensated),
               assignment);
}

std::shared_ptr<FittedModel> ImageEvaluator::adopt(QuantizedModel model,
                                                   Assignment assignment) const {
  return std::make_shared<Fitted>(*this, std::move(model), std::move(assignment));
}

Validation ImageEvaluator::compare(const Tensor& logits) const {
  const std::vector<std::uint8_t> reference = correct_answers(float_logits_, validation_);
  const std::vector<std::uint8_t> answers = correct_answers(logits, validation_);
  const double differing = std::transform_reduce(
      reference.begin(), reference.end(), answers.begin(), 0.0, std::plus(), std::not_equal_to());
  return {top1(reference) - top1(answers), expected_drop(logits, float_logits_, temperature_),
          differing / answers.size()};
}

}  // namespace lutra

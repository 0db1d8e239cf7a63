#include "train/network_evaluator.h"

#include <fmt/format.h>

#include <numeric>

#include "data/dataset.h"
#include "search/accuracy.h"
#include "search/checksum.h"
#include "train/calibration.h"
#include "train/distillation.h"
#include "train/model_file.h"

namespace lutra {
namespace {

constexpr std::int64_t kCalibrationExamples = 256;
constexpr std::int64_t kProfileExamples = 64;
constexpr std::int64_t kHardwareExamples = 32;

/// Checkpoints are named after their circuits, should a resumed search take another turn.
std::filesystem::path checkpoint_for(std::filesystem::path file, const Assignment& assignment) {
  std::string text(assignment.by_layer.begin(), assignment.by_layer.end());
  for (const Arithmetic& circuit : assignment.circuits) {
    for (const std::int32_t product : circuit.corrected_table().products)
      text += std::to_string(product);
  }
  return file.replace_extension(sha256(text).substr(0, 12) + ".pt");
}

/// Whether each answer is right or, in a regression, better than the targets' mean usually is.
std::vector<std::uint8_t> right_answers(const Scores& scores) {
  std::vector<std::uint8_t> right;
  right.reserve(scores.errors.size());
  for (const float error : scores.errors) right.push_back(error < scores.unit);
  return right;
}

}  // namespace

class NetworkEvaluator::Fitted : public FittedModel {
 public:
  Fitted(const NetworkEvaluator& owner, QuantizedModel model, Assignment assignment)
      : owner_(owner),
        task_(owner.task_),
        model_(std::move(model)),
        assignment_(std::move(assignment)) {}

  std::vector<LayerProfile> profile() override {
    std::vector<LayerProfile> profiles = profile_layers(
        model_, *task_.metric, owner_.samples(kProfileExamples), task_.gradient_pass_size());
    // A team's searches keep in step by deciding on the leader's figures.
    const Team& team = task_.team;
    for (LayerProfile& profile : profiles) {
      profile = {team.leaders_list(profile.weights), team.leaders_list(profile.activations),
                 team.leaders(profile.sensitivity)};
    }
    return profiles;
  }

  Validation validate() override {
    const Scores scores = scored(owner_.validation_, "");
    const std::vector<float> losses = scores.losses();
    return task_.team.leaders(Validation{
        scores.points(scores.errors) - scores.points(scores.float_errors),
        scores.points(scores.expected_errors),
        std::inner_product(losses.begin(), losses.end(), losses.begin(), 0.0) / losses.size()});
  }

  TrainingCurve train(const std::string& name, int epochs, bool is_last) override {
    const EvaluatorOptions& options = owner_.options_;
    TrainingStage stage = task_.stage(name, epochs, options.batch, options.checkpoints);
    if (!stage.checkpoint.empty()) stage.checkpoint = checkpoint_for(stage.checkpoint, assignment_);
    model_.join(stage);
    test_scores_.reset();
    return distil(model_, task_, stage, options.rate_factor, is_last);
  }

  void change(const Assignment& assignment) override {
    assignment_ = assignment;
    test_scores_.reset();
    change_multipliers(model_, assignment, task_.calibration_inputs(kCalibrationExamples));
  }

  std::vector<std::uint8_t> answers() override { return right_answers(test_scores()); }

  Json details() override {
    Json results = test_scores().results(*task_.metric);
    if (task_.metric->classes() > 0) return results;
    const std::vector<float> all = test_scores().losses();
    std::vector<float> losses;
    losses.reserve(owner_.held_out_.size());
    for (const std::int64_t example : owner_.held_out_) losses.push_back(all[example]);
    const Drop drop = mean_drop(losses);
    results["held_out_drop"] = drop.points;
    results["held_out_interval"] = {drop.low, drop.high};
    return results;
  }

  Hardware hardware() override {
    return sample_hardware(model_.freeze(), assignment_, owner_.baselines(),
                           owner_.samples(kHardwareExamples));
  }

  void store(const std::filesystem::path& folder) override {
    write_model(folder, model_.freeze(), assignment_);
  }

 private:
  Scores scored(const Selection& selection, std::string_view stage) const {
    const IntegerModel frozen = model_.freeze();
    return score(task_, [&](const Inputs& inputs) { return frozen.run(inputs); }, selection, stage);
  }

  const Scores& test_scores() {
    if (!test_scores_) test_scores_ = scored(owner_.test_, "score");
    return *test_scores_;
  }

  const NetworkEvaluator& owner_;
  const ModelTask& task_;
  QuantizedModel model_;
  Assignment assignment_;
  std::optional<Scores> test_scores_;
};

NetworkEvaluator::NetworkEvaluator(const ModelTask& task, EvaluatorOptions options)
    : task_(task),
      options_(std::move(options)),
      test_(task.test, task, "float model"),
      validation_(test_),
      float_scores_(score_float(task, test_)),
      held_out_(shuffled_indices(task.test->size(), task.seed)) {
  if (!options_.validates) return;
  if (options_.validation) {
    validation_ = Selection(options_.validation, task, "");
  } else {
    validation_.indices.assign(held_out_.begin() + (task.test->size() + 1) / 2, held_out_.end());
    held_out_.resize(held_out_.size() - validation_.indices.size());
  }
  task.metric->calibrate(replay_float(task, validation_));
}

std::vector<LayerInfo> NetworkEvaluator::layers() const {
  std::vector<LayerInfo> layers;
  for (const WeightLayer& layer : task_.model->layers()) {
    layers.emplace_back(layer.name, layer.multiplications, layer.outputs, layer.depth,
                        !task_.chosen[layers.size()]);
  }
  return layers;
}

std::vector<std::uint8_t> NetworkEvaluator::float_answers() const {
  return right_answers(float_scores_);
}

std::shared_ptr<FittedModel> NetworkEvaluator::fit(const Assignment& assignment) const {
  return adopt(calibrate(*task_.model, assignment, task_.calibration_inputs(kCalibrationExamples),
                         Rounding::kCompensated, task_.progress),
               assignment);
}

std::shared_ptr<FittedModel> NetworkEvaluator::adopt(QuantizedModel model,
                                                     Assignment assignment) const {
  return std::make_shared<Fitted>(*this, std::move(model), std::move(assignment));
}

Inputs NetworkEvaluator::samples(std::int64_t most) const {
  return task_.calibration_inputs(std::min(most, task_.pass_size()));
}

const Baselines& NetworkEvaluator::baselines() const {
  const auto operands_on_exact = [&](bool is_signed) {
    const Assignment assignment{{exact_arithmetic({8, 8, is_signed})},
                                std::vector(task_.model->layers().size(), 0)};
    const QuantizedModel model =
        calibrate(*task_.model, assignment, samples(kProfileExamples), Rounding::kNearest);
    return sample_operands(model.freeze(), samples(kHardwareExamples));
  };
  if (!baselines_) baselines_ = {operands_on_exact(false), operands_on_exact(true)};
  return *baselines_;
}

}  // namespace lutra

#include <fmt/format.h>

#include "base/stopwatch.h"
#include "kernels/table_conv.h"
#include "power/estimate_survey.h"
#include "search/tram_mapping.h"
#include "train/calibration.h"
#include "train/tram.h"

namespace lutra {
namespace {

constexpr double kSecondsATurn = 0.3;

using Action = std::function<void()>;

class Bench {
 public:
  explicit Bench(const BenchJob& job)
      : job_(job), task_(read_onnx(job.inputs.model), job.inputs, true) {}

  Json run() && {
    const Assignment exact = assign_to_all(task_.network(), exact_arithmetic({8, 8}));
    QuantizedModel model = calibrated(exact);
    table_gemms(model.freeze());
    whole_model();
    training_steps(model, exact);
    mapping();
    estimator();
    return {{"kernel", table_kernel_name()},
            {"threads", torch_pool().threads},
            {"model", job_.inputs.model.filename().string()},
            {"rows", rows_}};
  }

 private:
  QuantizedModel calibrated(const Assignment& assignment) const {
    return calibrate(task_.network(), assignment, task_.calibration_images(128),
                     Rounding::kNearest);
  }

  /// The best time of each action. They take turns, so that a busy spell slows them all.
  std::vector<double> best_seconds(const std::string& name,
                                   const std::vector<Action>& actions) const {
    std::vector<double> best(actions.size(), std::numeric_limits<double>::infinity());
    const int rounds = job_.quick ? 1 : 5;
    for (int round = 0; round < rounds; ++round) {
      job_.inputs.progress(name, round, rounds, "");
      for (std::size_t i = 0; i < actions.size(); ++i) {
        for (const Stopwatch turn; true;) {
          const Stopwatch once;
          actions[i]();
          best[i] = std::min(best[i], once.seconds());
          if (job_.quick || turn.seconds() >= kSecondsATurn) break;
        }
      }
    }
    job_.inputs.progress(name, rounds, rounds, "");
    return best;
  }

  void add_row(const std::string& name, const char* unit, double value, const char* baseline,
               double baseline_value, const char* target) {
    rows_.push_back({{"case", name},
                     {"unit", unit},
                     {"value", value},
                     {"baseline", baseline},
                     {"baseline_value", baseline_value},
                     {"ratio", value / baseline_value},
                     {"target", target}});
  }

  /// The model's own codes, from the inputs of all its inner layers, on a random table.
  void table_gemms(const IntegerModel& model) {
    std::vector<Tensor> activations;
    std::vector<Tensor> weights;
    model.network.run(task_.calibration_images(32), [&](std::size_t index, const Tensor& x) {
      const IntegerConv& layer = model.layers[index];
      if (index > 0 || model.layers.size() == 1) {
        activations.push_back(layer.quantize(x).permute({0, 2, 3, 1}).flatten());
        weights.push_back(layer.codes.permute({0, 2, 3, 1}).flatten());
      }
      return layer.run(x);
    });
    const auto filled = [](const std::vector<Tensor>& parts, std::int64_t count) {
      const std::int64_t share = count / std::ssize(parts) + 1;
      std::vector<Tensor> shares;
      shares.reserve(parts.size());
      for (const Tensor& part : parts) {
        shares.push_back(part.repeat(share / part.numel() + 1).narrow(0, 0, share));
      }
      return at::cat(shares);
    };
    at::manual_seed(job_.inputs.seed);
    const PackedTable table({{8, 8}, to_vector<std::int32_t>(at::randint(1 << 16, {1 << 16}))});
    // ResNet-18's four stages, on 32 images of 224 x 224.
    for (int channels = 64, side = 56; channels <= 512; channels *= 2, side /= 2) {
      const ConvAxis axis{side, 3, 1, 1, 1, 1};
      const ConvShape shape{job_.quick ? 1 : 32, channels, channels, 1, axis, axis};
      const std::int64_t inputs = shape.pixels() * channels;
      const std::int64_t codes = channels * shape.depth();
      table_gemm("real operands", "14 or more", table, shape, filled(activations, inputs),
                 filled(weights, codes));
      table_gemm("uniform bytes", "7 or more", table, shape, at::randint(256, {inputs}, at::kByte),
                 at::randint(256, {codes}, at::kByte));
    }
  }

  void table_gemm(const char* operands, const char* target, const PackedTable& table,
                  const ConvShape& shape, const Tensor& activations, const Tensor& weights) {
    std::vector<std::int32_t> fast(shape.rows() * shape.outputs);
    std::vector<std::int32_t> plain(fast.size());
    const auto with = [&](auto kernel, std::vector<std::int32_t>& sums) {
      return [&, kernel] {
        kernel(table, shape,
               {activations.const_data_ptr<std::uint8_t>(), weights.const_data_ptr<std::uint8_t>(),
                0, sums.data()},
               torch_pool());
      };
    };
    const std::string name = fmt::format("table GEMM {}x{}x{}, {}", shape.rows(), shape.outputs,
                                         shape.depth(), operands);
    const auto seconds =
        best_seconds(name, {with(table_conv, fast), with(plain_table_conv, plain)});
    if (fast != plain) throw std::runtime_error(name + ": the kernel's sums are wrong");
    const double billions = shape.multiplications() / 1e9;
    add_row(name, "GMAC/s", billions / seconds[0], "plain loop", billions / seconds[1], target);
  }

  void whole_model() {
    const Multiplier multiplier = job_.multiplier.value_or(generate_multiplier({.truncate = 6}));
    const IntegerModel model =
        calibrated(assign_to_all(task_.network(), plain_arithmetic(multiplier))).freeze();
    const ImageSet set =
        random_sample(task_.evaluation_set(), job_.quick ? 16 : 256, job_.inputs.seed);
    std::array<Tensor, 2> logits;
    const auto with = [&](bool plain_loop) {
      return [&, plain_loop] {
        logits[plain_loop] = task_.logits(
            [&](const Tensor& images) { return model.run(images, plain_loop); }, set, "");
      };
    };
    const std::string name = "eval with " + multiplier.name;
    const auto seconds = best_seconds(name, {with(false), with(true)});
    if (!logits[0].equal(logits[1])) throw std::runtime_error(name + ": the logits differ");
    add_row(name, "images/s", set.size() / seconds[0], "plain loop", set.size() / seconds[1],
            "8 or more");
  }

  /// Whole steps through the trainer: batch, forward, backward and update.
  void training_steps(QuantizedModel& model, const Assignment& exact) {
    TrainingStage stage = task_.stage("step", 1, 256, {});
    stage.examples = std::min(stage.examples, stage.batch);
    stage.progress = silent_progress();
    const auto hooks = [&](Classifier classify) {
      return supervised_hooks(task_, Augment::kAuto, std::move(classify));
    };

    const Network network = task_.network().clone();
    std::vector<WeightLayer> layers = network.layers();
    ParameterGroup floats{network.normalisation_parameters(), ParameterGroup::Rule::kMomentum, 5e-4,
                          5e-4};
    for (WeightLayer& layer : layers) {
      layer.weight = layer.weight.clone();
      layer.bias = layer.bias.clone();
      floats.tensors.insert(floats.tensors.end(), {layer.weight, layer.bias});
    }
    const TrainingHooks float_hooks = hooks([&](const Tensor& images) {
      return network.run(images, [&](std::size_t i, const Tensor& x) { return layers[i].run(x); });
    });

    ThetaStructure structure(model, exact, 8, false, {});
    std::vector<ParameterGroup> explore_groups = tram_parameters(model, 1, false);
    explore_groups.push_back({{structure.theta()}});
    const TrainingHooks explore_hooks = structure.hooks(task_, Augment::kAuto, 1);

    QuantizedModel fixed = calibrated(
        assign_to_all(task_.network(), plain_arithmetic(generate_multiplier({.truncate = 6}))));
    const TrainingHooks recover_hooks =
        hooks([&](const Tensor& images) { return fixed.forward(images); });

    const auto seconds = best_seconds(
        "training steps", {[&] { train(stage, {floats}, float_hooks); },
                           [&] { train(stage, explore_groups, explore_hooks); },
                           [&] { train(stage, tram_parameters(fixed, 1, true), recover_hooks); }});
    add_row("training step, phase 1", "ms", 1e3 * seconds[1], "LibTorch float", 1e3 * seconds[0],
            "2 or less");
    add_row("training step, phase 3", "ms", 1e3 * seconds[2], "LibTorch float", 1e3 * seconds[0],
            "1.6 or less");
  }

  void mapping() {
    const std::vector theta = {1.0, 1.0, 1.0, 1.0, 0.174248, 0.199563, 0.194773, 0.147112};
    const std::string name = "map theta to an 8-bit circuit";
    add_row(name, "ms", 1e3 * best_seconds(name, {[&] { map_theta({8, 8}, theta); }})[0],
            "TRAM's mapper (quoted, not run)", 8500, "under 50 ms");
  }

  void estimator() {
    const PowerMeter meter({}, torch_pool());
    const EstimateSurvey survey = survey_estimator(meter, {.circuits = job_.quick ? 8 : 200});
    add_row("power estimate of an 8-bit circuit", "a second", survey.estimates_per_second,
            "synthesis and simulation", survey.measurements_per_second, "2,000 a second or more");
    add_row("its ranking of varied circuits", "Spearman", survey.spearman,
            "synthesis and simulation", 1, "0.95 or more");
  }

  const BenchJob& job_;
  ImageTask task_;
  Json rows_ = Json::array();
};

}  // namespace

Json run_bench(const BenchJob& job) {
  start_libtorch(job.inputs.threads);
  return Bench(job).run();
}

}  // namespace lutra

#include "circuit/generators.h"
#include "train/bench.h"
#include "train/calibration.h"
#include "train/device.h"
#include "train/loaded_task.h"
#include "train/tram.h"

namespace lutra {
namespace {

/// Whole steps through the trainer: batch, forward, backward and update.
void training_steps(Bench& bench, const ModelTask& task, QuantizedModel& model) {
  const Assignment exact = assign_to_all(*task.model, task.chosen, exact_arithmetic({8, 8}));
  TrainingStage stage =
      task.stage("step", 1, std::min<std::int64_t>(256, 4 * task.gradient_pass_size()), {});
  stage.examples = std::min(stage.examples, stage.batch);
  stage.progress = silent_progress();

  const std::shared_ptr<const Model> network = task.model->clone();
  std::vector<WeightLayer> layers = network->layers();
  ParameterGroup floats{network->normalisation_parameters(), ParameterGroup::Rule::kMomentum, 5e-4,
                        5e-4};
  for (WeightLayer& layer : layers) {
    layer.weight = layer.weight.clone();
    layer.bias = layer.bias.clone();
    floats.tensors.insert(floats.tensors.end(), {layer.weight, layer.bias});
  }
  const TrainingHooks float_hooks = supervised_hooks(task, [&](const Inputs& inputs) {
    return network->run(inputs,
                        [&](std::size_t i, const LayerInput& x) { return layers[i].run(x); });
  });

  ThetaStructure structure(model, exact, 8, false, {});
  std::vector<ParameterGroup> explore_groups = tram_parameters(model, 1, false);
  explore_groups.push_back({{structure.theta()}});
  const TrainingHooks explore_hooks = structure.hooks(task, 1);

  QuantizedModel fixed = quickly_calibrated(task, generate_multiplier({.truncate = 6}));
  const TrainingHooks recover_hooks =
      supervised_hooks(task, [&](const Inputs& inputs) { return fixed.forward(inputs); });

  const auto seconds = bench.best_seconds(
      "training steps", {[&] { train(stage, {floats}, float_hooks); },
                         [&] { train(stage, explore_groups, explore_hooks); },
                         [&] { train(stage, tram_parameters(fixed, 1, true), recover_hooks); }});
  bench.rows.push_back({"training step, phase 1", "ms", 1e3 * seconds[1], "LibTorch float",
                        1e3 * seconds[0], "2 or less"});
  bench.rows.push_back({"training step, phase 3", "ms", 1e3 * seconds[2], "LibTorch float",
                        1e3 * seconds[0], "1.6 or less"});
}

}  // namespace

QuantizedModel quickly_calibrated(const ModelTask& task, const Multiplier& multiplier) {
  return calibrate(*task.model,
                   assign_to_all(*task.model, task.chosen, inferred_arithmetic(multiplier)),
                   task.calibration_inputs(task.pass_size()), Rounding::kNearest);
}

std::string run_bench(const BenchJob& job, Bench& bench) {
  start_libtorch(job.inputs.threads);
  const Offload offload(job.inputs.device);
  const LoadedTask task(read_onnx(job.inputs.model), job.inputs, Use::kCalibration);
  QuantizedModel model = quickly_calibrated(task, generate_multiplier({}));
  at::manual_seed(job.inputs.seed);
  if (bench.wants("kernels")) {
    const double speed = bench_kernels(bench, task, model.freeze());
    bench_data(bench, speed);
  }
  if (bench.wants("layers")) bench_odd_layers(bench);
  if (bench.wants("models")) {
    bench_whole_models(bench, task, job.multiplier.value_or(generate_multiplier({.truncate = 6})));
  }
  if (bench.wants("training")) training_steps(bench, task, model);
  return layer_kernel_name();
}

}  // namespace lutra

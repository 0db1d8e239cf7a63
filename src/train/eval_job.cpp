#include <fmt/format.h>

#include "base/error.h"
#include "base/stopwatch.h"
#include "kernels/table_conv.h"
#include "search/accuracy.h"
#include "search/design_record.h"
#include "train/calibration.h"
#include "train/fixed_point.h"
#include "train/image_task.h"
#include "train/model_file.h"

namespace lutra {
namespace {

Json score(const ImageTask& task, const Classifier& classify, const std::string& kernel,
           const std::string& arithmetic) {
  const ImageSet& set = task.evaluation_set();
  const Stopwatch stopwatch;
  const Tensor logits = task.logits(classify, set, "evaluate");
  return {{"top1", top1(correct_answers(logits, set))},
          {"images", set.size()},
          {"images_per_second", set.size() / stopwatch.seconds()},
          {"kernel", kernel},
          {"arithmetic", arithmetic}};
}

Json evaluate_design(const EvalJob& job) {
  const std::filesystem::path& folder = job.inputs.model;
  if (job.multiplier) {
    throw InputError(folder, "a design has its own multipliers; drop --bits and --multiplier");
  }
  const Json design = read_design(folder);
  const Assignment assignment = read_circuits(folder, design);
  ModelInputs inputs = job.inputs;
  try {
    if (!inputs.mean) inputs.mean = design.at("settings").at("mean").get<std::vector<float>>();
    if (!inputs.deviation)
      inputs.deviation = design["settings"].at("std").get<std::vector<float>>();
  } catch (const Json::exception& error) {
    throw InputError(folder / "design.json", fmt::format("damaged: {}", error.what()));
  }
  const StoredModel stored(folder);
  const ImageTask task(stored.graph(), inputs, false);
  const IntegerModel model = stored.on(task.network(), assignment);
  const auto classify = [&](const Tensor& images) {
    return job.integer ? run_in_fixed_point(model, images) : model.run(images);
  };
  return score(
      task, classify, table_kernel_name(),
      fmt::format("the design's multipliers, {} rescale", job.integer ? "fixed-point" : "float"));
}

}  // namespace

Json run_eval(const EvalJob& job) {
  start_libtorch(job.inputs.threads);
  if (std::filesystem::is_directory(job.inputs.model)) return evaluate_design(job);
  if (!job.multiplier) {
    if (job.integer) throw InputError("--integer needs a design folder, --bits or --multiplier");
    const ImageTask task(read_onnx(job.inputs.model), job.inputs, false);
    return score(task, task.float_classifier(), "LibTorch float", "float32");
  }
  const bool has_training = has_training_images(job.inputs.data);
  const ImageTask task(read_onnx(job.inputs.model), job.inputs, has_training);
  const Arithmetic arithmetic = inferred_arithmetic(*job.multiplier);
  const Assignment assignment = assign_to_all(task.network(), arithmetic);
  const IntegerModel model =
      calibrate(task.network(), assignment, task.calibration_images(1024), Rounding::kNearest)
          .freeze();
  const auto classify = [&](const Tensor& images) {
    return job.integer ? run_in_fixed_point(model, images) : model.run(images);
  };
  const Operands& operands = job.multiplier->operands;
  Json result = score(task, classify, table_kernel_name(),
                      fmt::format("{} ({}, {}{})", job.multiplier->name, operands.name(),
                                  operands.is_signed ? "signed" : "unsigned",
                                  arithmetic.is_plain() ? "" : ", recoded weights"));
  result["calibrated_on"] = has_training ? "training images" : "test images, without their labels";
  return result;
}

}  // namespace lutra

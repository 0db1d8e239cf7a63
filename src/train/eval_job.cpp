#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/npy.h"
#include "base/output_check.h"
#include "base/stopwatch.h"
#include "kernels/table_conv.h"
#include "search/checksum.h"
#include "search/design_record.h"
#include "train/calibration.h"
#include "train/device.h"
#include "train/diagnosis.h"
#include "train/fixed_point.h"
#include "train/model_file.h"
#include "train/scoring.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kEvalCalibrationExamples = 1024;

/// `reference` is the float model to compare with, if any.
Json evaluate(const EvalJob& job, const ModelTask& task, const Forward& forward,
              const ModelTask* reference) {
  const Selection test =
      reference ? Selection(task.test, *reference, "float model") : Selection(task.test);
  const std::array shape = {task.test->size(), task.model->sizes().outputs};
  const std::string header = format_npy_header("<f4", shape);
  std::optional<NewFile> logits;
  if (!job.logits.empty()) logits.emplace(job.logits).append(header.data(), header.size());
  const Stopwatch stopwatch;
  const Scores scores = score(task, forward, test, "evaluate", [&](const Tensor& outputs) {
    if (logits) logits->append(outputs.contiguous().const_data_ptr(), outputs.nbytes());
  });
  Json result = scores.results(*task.metric);
  result["images_per_second"] = task.test->size() / stopwatch.seconds();
  if (logits) logits->finish();
  return result;
}

Json evaluate_integers(const EvalJob& job, const ModelTask& task, const IntegerModel& model,
                       const ModelTask* reference) {
  const auto forward = [&](const Inputs& inputs) {
    return job.integer ? run_in_fixed_point(model, inputs) : model.run(inputs);
  };
  Json result = evaluate(job, task, forward, reference);
  result["kernel"] = layer_kernel_name();
  return result;
}

/// The command line does not name the files of a model's external data.
Graph read_model(const fs::path& file, const EvalJob& job) {
  Graph graph = read_onnx(file);
  check_outputs({job.logits}, {graph.data_files.begin(), graph.data_files.end()});
  return graph;
}

std::optional<LoadedTask> load_reference(const fs::path& file, const ModelTask& task,
                                         const EvalJob& job, ModelInputs inputs) {
  if (file.empty()) return {};
  check_outputs({job.logits}, {file});
  inputs.layers = {};
  inputs.tell = ModelInputs().tell;
  LoadedTask reference(read_model(file, job), inputs, Use::kScoring);
  if (reference.model->sizes().outputs != task.model->sizes().outputs) {
    throw InputError(file, "has another number of outputs than the model");
  }
  return reference;
}

/// The float model that a design was made from, if it is still where it was.
fs::path original_model(const fs::path& folder, const Json& design) {
  const Json& input = design.at("inputs").at(0);
  fs::path file = input.at("file").get<std::string>();
  if (fs::is_regular_file(file) && input.at("sha256") == checksum(file)) return file;
  throw InputError(folder,
                   fmt::format("without labels it is scored against its float model, and {} "
                               "is gone or changed; give it with --reference",
                               file.string()));
}

/// The design's seed, if it trained on a part of this very data.
std::optional<std::uint64_t> divided_by(const Json& design, const Graph& graph,
                                        const ModelInputs& inputs) {
  if (!design.contains("divided")) return {};
  const Dataset set = open_test_data(inputs.data, data_request(graph, inputs.images));
  if (design["divided"] != checksum(set.sources[0])) return {};
  inputs.tell("leaving out the examples that the design was trained on");
  return design.at("seed").get<std::uint64_t>();
}

Json evaluate_design(const EvalJob& job) try {
  const fs::path& folder = job.inputs.model;
  const LayerChoice& layers = job.inputs.layers;
  if (job.multiplier || layers.attention || !layers.include.empty() || !layers.exclude.empty()) {
    throw InputError(folder,
                     "a design has its own multipliers; drop --bits, --multiplier, --include, "
                     "--exclude and --attention");
  }
  const Json design = read_design(folder);
  check_outputs({job.logits}, design_files(folder));
  const Assignment assignment = read_circuits(folder, design);
  ModelInputs inputs = job.inputs;
  restore_data_settings(design.at("settings"), inputs);
  const StoredModel stored(folder);
  const LoadedTask task(stored.graph(), inputs, Use::kScoring,
                        {.attention = stored.has_attention(), .placeholder_weights = true},
                        divided_by(design, stored.graph(), inputs));
  const bool needs_float = job.reference.empty() && !task.test_data->set().labels;
  const std::optional<LoadedTask> reference = load_reference(
      needs_float ? original_model(folder, design) : job.reference, task, job, inputs);
  Json result = evaluate_integers(job, task, stored.on(task.model, assignment),
                                  reference ? &*reference : nullptr);
  result["arithmetic"] =
      fmt::format("the design's multipliers, {} rescale", job.integer ? "fixed-point" : "float");
  return result;
} catch (const Json::exception& error) {
  throw InputError(job.inputs.model / kDesignFile, fmt::format("damaged: {}", error.what()));
}

Json evaluate_quantised(const EvalJob& job, const Multiplier& multiplier, const LoadedTask& task,
                        const ModelTask* reference) {
  const Arithmetic arithmetic = inferred_arithmetic(multiplier);
  const IntegerModel model =
      calibrate(*task.model, assign_to_all(*task.model, task.chosen, arithmetic),
                task.calibration_inputs(kEvalCalibrationExamples), Rounding::kNearest,
                task.progress)
          .freeze();
  Json result = evaluate_integers(job, task, model, reference);
  result["arithmetic"] = fmt::format("{} ({}, {}{})", multiplier.name, multiplier.operands.name(),
                                     multiplier.operands.is_signed ? "signed" : "unsigned",
                                     arithmetic.is_plain() ? "" : ", recoded weights");
  result["calibrated_on"] =
      task.training_data ? "training images" : "test images, without their labels";
  return result;
}

}  // namespace

Json run_eval(const EvalJob& job) {
  start_libtorch(job.inputs.threads);
  const Offload offload(job.inputs.device);
  if (fs::is_directory(job.inputs.model)) return evaluate_design(job);
  if (job.integer && !job.multiplier) {
    throw InputError("--integer needs a design folder, --bits or --multiplier");
  }
  const LoadedTask task(read_model(job.inputs.model, job), job.inputs,
                        job.multiplier ? Use::kCalibration : Use::kScoring);
  const std::optional<LoadedTask> other = load_reference(job.reference, task, job, job.inputs);
  const ModelTask* reference = task.test_data->set().labels ? nullptr : &task;
  if (other) reference = &*other;
  Json result = job.multiplier ? evaluate_quantised(job, *job.multiplier, task, reference)
                               : evaluate(job, task, task.float_forward(), reference);
  if (!job.multiplier) result.update({{"kernel", "LibTorch float"}, {"arithmetic", "float32"}});
  const bool is_normalised = job.inputs.mean || job.inputs.deviation;
  if (result["top1"] < chance_limit(task) || !is_normalised) {
    if (const auto fault = diagnose(task, *task.test_data, job.inputs))
      result["diagnosis"] = *fault;
  }
  return result;
}

}  // namespace lutra

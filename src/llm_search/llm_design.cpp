#include "llm_search/llm_design.h"

#include "llm_search/llm_evaluator.h"
#include "llm_search/operand_samples.h"
#include "search/checksum.h"
#include "search/design_record.h"
#include "search/noise_model.h"

namespace lutra::llm {
namespace {

namespace fs = std::filesystem;

constexpr int kValidationChunks = 6;

TextSplit split_text(const LlmDesignJob& job, const ModelFile& file, int length) {
  const Vocabulary vocabulary(file);
  const auto split = [&](const fs::path& path) {
    Chunks chunks = read_chunks(path, vocabulary, length);
    return naming_file(path, [&] {
      return TextSplit(std::move(chunks), kValidationChunks,
                       divide_up(job.held_out_tokens, length - length / 2 - 1), job.search.seed);
    });
  };
  TextSplit text = split(job.text);
  if (job.validation.empty()) return text;
  const TextSplit other = split(job.validation);
  for (const Chunks* part : {&other.calibration, &other.validation, &other.held_out}) {
    if (std::ranges::find_first_of(*part, text.held_out) == part->end()) continue;
    throw InputError(job.validation,
                     "shares text with --data; --val needs its own, or leave it out");
  }
  text.calibration = other.calibration;
  text.validation = other.validation;
  return text;
}

std::vector<LayerInfo> chosen_layers(const LlmDesignJob& job, const ModelConfig& config,
                                     int tokens) {
  std::vector<LayerInfo> layers = layers_of(config, tokens);
  std::vector<std::string> names;
  names.reserve(layers.size());
  for (const LayerInfo& layer : layers) names.push_back(layer.name);
  const std::vector<bool> chosen = naming_file(job.model, [&] { return job.layers.choose(names); });
  for (std::size_t i = 0; i < layers.size(); ++i) layers[i].stays_exact = !chosen[i];
  return layers;
}

}  // namespace

Json design_for_llm(const LlmDesignJob& job) {
  const Stopwatch stopwatch;
  const ModelFile file(job.model);
  const int length = usual_chunk_length(file.config());
  const TextSplit text = split_text(job, file, length);
  const std::vector<LayerInfo> layers = chosen_layers(job, file.config(), length);
  const Parallel parallel = thread_pool(job.threads);
  const PowerMeter meter(job.power, parallel);

  std::vector<fs::path> inputs = {job.model, job.text};
  if (!job.validation.empty()) inputs.push_back(job.validation);
  inputs.insert(inputs.end(), job.other_inputs.begin(), job.other_inputs.end());
  inputs.insert(inputs.end(), job.power.liberty.begin(), job.power.liberty.end());
  const Json header = design_header(job.command, job.settings, job.search.seed, inputs);
  const Json compared = read_comparisons(job.compared);
  const DesignFolder folder(job.folder, job_identity(header), inputs, job.force);
  meter.baseline();  // A missing Yosys should show before the scoring, not after.

  const Model model(file, parallel);
  const LlmEvaluator evaluator(model, text, layers, job.search.array.columns, parallel,
                               job.search.progress);
  return publish_design(folder, search_design(evaluator, meter, job.search),
                        {header, Json::object(), compared, evaluator, meter, job.search.array,
                         job.search.budget.power_ratio, stopwatch});
}

ApproximateModel open_llm_design(const fs::path& folder, const ModelFile& file) {
  const Json design = read_design(folder);
  if (!is_llm_design(design)) throw InputError(folder, "is not a design for a language model");
  const Assignment assignment = read_circuits(folder, design);
  if (design.value("/inputs/0/sha256"_json_pointer, "") != checksum(file.path())) {
    throw InputError(folder, "was designed for another model file than " + file.path().string());
  }
  return {folder / kLlmCodesFile, file.config(), assignment};
}

ApproximateModel approximate_with(const Model& model, const Multiplier& multiplier,
                                  const Parallel& parallel, const Progress& progress) {
  const Calibration calibration =
      calibrate(model.file, measure_own_inputs(model, 0, parallel, progress), parallel);
  return {model.file,
          calibration,
          {{inferred_arithmetic(multiplier)}, std::vector(calibration.size(), 0)},
          parallel};
}

}  // namespace lutra::llm

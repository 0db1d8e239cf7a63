#include <fmt/format.h>

#include "base/error.h"
#include "base/stopwatch.h"
#include "power/part_costs.h"
#include "search/accuracy.h"
#include "search/design_output.h"
#include "train/image_evaluator.h"
#include "train/tram.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFewestTestImages = 20;

/// Every file that the result rests on.
std::vector<fs::path> input_files(const DesignJob& job, const ImageTask& task,
                                  const std::optional<ImageSet>& validation) {
  std::vector<fs::path> files = {job.inputs.model};
  const auto add = [&](const ImageSet& set) {
    for (const ImageSet::Source& source : set.sources) files.push_back(source.file);
  };
  add(task.training_set());
  add(task.evaluation_set());
  if (validation) add(*validation);
  files.insert(files.end(), job.multiplier_files.begin(), job.multiplier_files.end());
  files.insert(files.end(), job.power.liberty.begin(), job.power.liberty.end());
  return files;
}

/// Refuses what would otherwise be trained on for minutes, to no purpose.
void check_task(const DesignJob& job, const ImageTask& task) {
  if (task.network().layers().empty()) {
    throw InputError(job.inputs.model, "has no Conv, Gemm or MatMul with constant weights");
  }
  if (task.evaluation_set().size() < kFewestTestImages) {
    throw InputError(job.inputs.data,
                     fmt::format("a design needs {} test images or more", kFewestTestImages));
  }
  const ImageSet sample = random_sample(task.training_set(), 256, job.inputs.seed);
  const double right =
      top1(correct_answers(task.logits(task.float_classifier(), sample, ""), sample));
  const double chance = 100.0 / task.network().classes();
  if (right < chance + std::min(chance, 10.0)) {
    throw InputError(job.inputs.model,
                     fmt::format("its float top-1 on the training images is {:.1f}%, near chance; "
                                 "check --mean, --std and the order of the classes",
                                 right));
  }
}

std::optional<ImageSet> read_validation(const DesignJob& job, const ImageTask& task) {
  if (job.validation.empty()) return {};
  ImageSet set = task.read_more(job.validation, Split::kEvaluation);
  // Real data sets have a few chance duplicates.
  constexpr double kMostShared = 0.02;
  const auto check_apart = [&](const ImageSet& other, const char* kind) {
    if (std::max(set.overlap(other), other.overlap(set)) <= kMostShared) return;
    throw InputError(job.validation,
                     fmt::format("shares images with the {} set; --val needs images "
                                 "of its own, or leave it out",
                                 kind));
  };
  check_apart(task.evaluation_set(), "test");
  check_apart(task.training_set(), "training");
  return set;
}

}  // namespace

Json run_design(const DesignJob& job) {
  const Stopwatch stopwatch;
  start_libtorch(job.inputs.threads);
  const ImageTask task(read_onnx(job.inputs.model), job.inputs, true);
  check_task(job, task);
  std::optional<ImageSet> validation = read_validation(job, task);
  const PowerMeter meter(job.power, torch_pool());

  Json header = {{"command", job.command}, {"settings", job.settings}};
  header["settings"]["mean"] = task.normalisation().mean;
  header["settings"]["std"] = task.normalisation().deviation;
  header["seed"] = job.inputs.seed;
  Json identity = header["settings"];
  const std::vector<fs::path> inputs = input_files(job, task, validation);
  for (const fs::path& file : inputs) {
    header["inputs"].push_back({{"file", file.string()}, {"sha256", checksum(file)}});
    identity["input"].push_back(header["inputs"].back()["sha256"]);
  }
  const Json compared = read_comparisons(job.compared);
  const DesignFolder folder(job.folder, identity, inputs, job.force);
  if (folder.resumed()) job.tell(fmt::format("resuming the run in {}", job.folder.string()));
  meter.baseline();  // A missing Yosys should show before the training, not after.

  const ImageEvaluator evaluator(task, job, std::move(validation), folder.checkpoints());
  SearchResult found;
  Json method_results = Json::object();
  if (job.method == Method::kSearch) {
    found = search_design(evaluator, meter, job.search);
  } else {
    const bool is_tram = job.method == Method::kTram;
    TrainedDesign trained =
        is_tram ? design_with_tram(task, job,
                                   job.tram.library_costs ? characterise_parts(meter) : PartCosts{},
                                   folder.checkpoints())
                : retrain(task, job, folder.checkpoints());
    method_results = trained.results;
    found.best.push_back({is_tram ? "tram" : "retrain", trained.assignment,
                          evaluator.adopt(std::move(trained.model), trained.assignment),
                          std::move(trained.curves)});
  }
  return publish_design(folder, found,
                        {header, method_results, compared, evaluator, meter, job.array,
                         job.search.budget.power_ratio, stopwatch});
}

}  // namespace lutra

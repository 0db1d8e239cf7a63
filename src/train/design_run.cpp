#include "train/design_run.h"

#include <fmt/format.h>

#include "base/error.h"
#include "power/part_costs.h"
#include "search/design_output.h"
#include "train/loaded_task.h"
#include "train/network_evaluator.h"

namespace lutra {
namespace {

constexpr std::int64_t kFewestTestExamples = 20;

void check_same_job(const Team& team, const Json& identity) {
  const Json changes = Json::diff(Json::parse(team.leaders_list(identity.dump())), identity);
  if (changes.empty()) return;
  throw InputError(fmt::format("process {} has a different {} than process 0", team.rank,
                               changes[0]["path"].get<std::string>().substr(1)));
}

TrainedDesign train_by_method(const DesignJob& job, const ModelTask& task, const PowerMeter& meter,
                              const std::filesystem::path& checkpoints) {
  if (job.method == Method::kRetrain) return retrain(task, job, checkpoints);
  const PartCosts costs = job.tram.library_costs ? characterise_parts(meter) : PartCosts{};
  TrainedDesign design = design_with_tram(task, job, costs, checkpoints);
  if (job.team.size > 1) {
    job.inputs.tell(
        fmt::format("process {}: theta {}", job.team.rank, design.results["theta"].dump()));
  }
  return design;
}

}  // namespace

void check_sizes(const DesignJob& job, const ModelTask& task) {
  if (task.model->layers().empty()) {
    throw InputError(job.inputs.model, "has no Conv, Gemm or MatMul with constant weights");
  }
  if (task.test->size() < kFewestTestExamples) {
    throw InputError(job.inputs.data,
                     fmt::format("a design needs {} test examples or more", kFewestTestExamples));
  }
}

Json design_for(const DesignJob& job, const ModelTask& task, const DesignSources& sources,
                std::optional<TrainedDesign> trained) {
  const PowerMeter meter(job.power, torch_pool());
  std::vector<std::filesystem::path> inputs = sources.files;
  inputs.insert(inputs.end(), job.multiplier_files.begin(), job.multiplier_files.end());
  inputs.insert(inputs.end(), job.power.liberty.begin(), job.power.liberty.end());
  Json settings = job.settings;
  settings.update(data_settings(job.inputs));
  Json header = design_header(job.command, settings, job.inputs.seed, inputs);
  const Json identity = job_identity(header);
  header.update(sources.header);
  if (job.team.size > 1) check_same_job(job.team, identity);
  const Json compared = read_comparisons(job.compared);
  std::optional<DesignFolder> folder;
  if (job.team.leads()) folder.emplace(job.folder, identity, inputs, job.force);
  if (folder && folder->resumed()) {
    job.inputs.tell(fmt::format("resuming the run in {}", job.folder.string()));
  }
  // The other processes only name checkpoints, so that each can tell that it is in step.
  const std::filesystem::path checkpoints = folder ? folder->checkpoints() : job.folder;
  meter.baseline();  // A missing Yosys should show before the training, not after.

  const bool searches = !trained && job.method == Method::kSearch;
  const NetworkEvaluator evaluator(task, {searches, sources.validation, job.training.batch,
                                          job.training.rate_factor, checkpoints});
  if (folder) {
    job.inputs.tell(fmt::format("float {}: {:.2f}%", task.metric->name(), evaluator.float_score()));
  }
  SearchResult found;
  Json method_results = Json::object();
  if (searches) {
    found = search_design(evaluator, meter, job.search);
  } else {
    TrainedDesign design =
        trained ? std::move(*trained) : train_by_method(job, task, meter, checkpoints);
    method_results = design.results;
    found.best.push_back({job.method == Method::kTram ? "tram" : "retrain", design.assignment,
                          evaluator.adopt(std::move(design.model), design.assignment),
                          std::move(design.curves)});
  }
  if (!folder) return Json::object();
  return publish_design(*folder, found,
                        {header, method_results, compared, evaluator, meter, job.array,
                         job.search.budget.power_ratio, sources.stopwatch});
}

}  // namespace lutra

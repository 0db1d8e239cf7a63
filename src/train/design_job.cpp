#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "search/checksum.h"
#include "train/design_run.h"
#include "train/device.h"
#include "train/diagnosis.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

/// Every file, or folder of images, that the result rests on. The model is the first.
std::vector<fs::path> input_files(const DesignJob& job, std::vector<fs::path> files,
                                  const std::vector<const DatasetExamples*>& sets) {
  for (const DatasetExamples* examples : sets) {
    if (examples == nullptr) continue;
    for (const fs::path& source : examples->set().sources) {
      if (fs::is_directory(source) && is_within(job.folder, source)) {
        throw InputError(
            job.folder,
            fmt::format("would become a class of {}; choose another folder", source.string()));
      }
      if (std::ranges::count(files, source) == 0) files.push_back(source);
    }
  }
  return files;
}

/// Refuses what would otherwise be trained on for minutes, to no purpose.
void check_task(const DesignJob& job, const LoadedTask& task) {
  check_sizes(job, task);
  if (const auto fault = diagnose(task, *task.training_data, job.inputs)) {
    throw InputError(job.inputs.model, *fault);
  }
}

std::shared_ptr<const DatasetExamples> open_validation(const DesignJob& job,
                                                       const LoadedTask& task) {
  if (job.validation.empty()) return nullptr;
  auto validation = task.open_more(job.validation);
  // Real data sets have a few chance duplicates.
  constexpr double kMostShared = 0.02;
  const auto check_apart = [&](const DatasetExamples& other, const char* kind) {
    if (validation->set().overlap(other.set()) <= kMostShared) return;
    throw InputError(job.validation,
                     fmt::format("shares images with the {} set; --val needs examples "
                                 "of its own, or leave it out",
                                 kind));
  };
  check_apart(*task.test_data, "test");
  check_apart(*task.training_data, "training");
  return validation;
}

}  // namespace

Json run_design(const DesignJob& job) {
  DesignSources sources;
  start_libtorch(job.inputs.threads);
  const Offload offload(job.inputs.device);
  Graph graph = read_onnx(job.inputs.model);
  std::vector<fs::path> model_files = {job.inputs.model};
  model_files.insert(model_files.end(), graph.data_files.begin(), graph.data_files.end());
  LoadedTask task(std::move(graph), job.inputs, Use::kTraining);
  task.team = job.team;
  check_task(job, task);
  const auto validation = open_validation(job, task);
  sources.validation = validation;
  sources.files = input_files(job, model_files,
                              {task.training_data.get(), task.test_data.get(), validation.get()});
  if (task.divided) {
    sources.header["divided"] = checksum(task.test_data->set().sources[0]);
    job.inputs.tell(
        fmt::format("{} has no training split: a seeded {} of its examples serve as one",
                    job.inputs.data.string(), task.training->size()));
  }
  return design_for(job, task, sources);
}

}  // namespace lutra

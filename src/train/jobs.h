#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/bench.h"
#include "base/progress.h"
#include "circuit/multiplier.h"
#include "data/request.h"
#include "graph/layer_choice.h"
#include "search/design_folder.h"
#include "search/search.h"
#include "train/team.h"

// The work that needs LibTorch. This header does not: the program loads the module on demand.
namespace lutra {

enum class Augment { kAuto, kNone, kCrop, kCropAndFlip };
enum class TaskKind { kAuto, kClasses, kRegression };

struct ModelInputs {
  std::filesystem::path model;
  std::filesystem::path data;
  /// Unset: a design folder's own, or else none.
  std::optional<std::vector<float>> mean;
  std::optional<std::vector<float>> deviation;
  bool bgr = false;
  ImageOptions images;
  Augment augment = Augment::kAuto;
  TaskKind task = TaskKind::kAuto;
  bool no_labels = false;
  LayerChoice layers;
  std::int64_t limit = 0;  ///< Test examples to use; 0 for all.
  int threads = 0;
  std::string device = "cpu";
  std::uint64_t seed = 0;
  Progress progress = silent_progress();
  std::function<void(const std::string&)> tell = [](const std::string&) {};
};

struct EvalJob {
  ModelInputs inputs;  ///< `model` may be a design folder.
  std::optional<Multiplier> multiplier;
  bool integer = false;  ///< Rescale in the design's fixed point.
  /// A float model to compare with. May be empty, unless a design meets data without labels and its
  /// own float model has moved.
  std::filesystem::path reference;
  std::filesystem::path logits;  ///< A .npy file to write the outputs to. May be empty.
};

struct TrainingOptions {
  int epochs = 10;  ///< For each TRAM stage. A search has its own.
  int batch = 256;
  double rate_factor = 1;  ///< Multiplies every learning rate.
};

struct TramOptions {
  double lambda = 1;
  std::optional<int> columns;
  bool library_costs = false;  ///< For the analytic model, in place of the published ones.
};

enum class Method { kSearch, kTram, kRetrain };

struct DesignJob {
  ModelInputs inputs;
  std::filesystem::path validation;  ///< May be empty.
  std::filesystem::path folder;
  bool force = false;
  Method method = Method::kSearch;
  std::optional<Operands> operands;
  bool per_layer = false;
  TrainingOptions training;
  SearchParams search;
  TramOptions tram;
  /// The one to retrain for, or a search's candidates, and the files that they came from.
  std::vector<Multiplier> multipliers;
  std::vector<std::filesystem::path> multiplier_files;
  PowerSettings power;
  ArraySettings array;
  std::vector<std::filesystem::path> compared;  ///< Design folders, for the report.
  Team team;

  /// For the record. A run resumes only under the same settings.
  std::vector<std::string> command;
  Json settings = Json::object();
};

struct BenchJob {
  ModelInputs inputs;
  std::optional<Multiplier> multiplier;
};

/// Each throws InputError for bad input. A Json result is the object that --json prints.
struct TrainingModule {
  std::function<Json(const EvalJob&)> evaluate;
  std::function<Json(const DesignJob&)>
      design;  ///< Its result is empty in a process that does not lead.
  std::function<std::string(const BenchJob&, Bench&)> bench;  ///< Gives the kernel's name.
};

Json run_eval(const EvalJob& job);
Json run_design(const DesignJob& job);
std::string run_bench(const BenchJob& job, Bench& bench);

}  // namespace lutra

#pragma once

#include <filesystem>
#include <vector>

#include "base/files.h"
#include "search/json_file.h"

namespace lutra {

/// The version of design.json and of everything that it lists.
inline constexpr int kDesignFormat = 1;

inline constexpr const char* kDesignFile = "design.json";
/// Holds a language model's weight codes, in place of model.onnx and layers.json.
inline constexpr const char* kLlmCodesFile = "model.gguf";

inline bool is_llm_design(const Json& design) {
  return design.contains("/results/perplexity"_json_pointer);
}

/// The output folder of a running job. Results are written to staging() and appear on publish(),
/// design.json last, so a folder with a design.json is whole. The next job to open the folder
/// completes a publish() that was cut short.
class DesignFolder {
 public:
  /// `job` identifies the work: checkpoints are resumed only by an equal one. Throws InputError if
  /// the folder is unwritable or in use, holds one of `inputs` or, without `force`, holds a
  /// finished design, another job's checkpoints or foreign files.
  DesignFolder(std::filesystem::path path, const Json& job,
               const std::vector<std::filesystem::path>& inputs, bool force);

  const std::filesystem::path& path() const { return path_; }
  bool resumed() const { return resumed_; }
  std::filesystem::path checkpoints() const { return path_ / "checkpoint"; }
  std::filesystem::path staging() const { return checkpoints() / "staging"; }

  /// Replaces an earlier design with the staged files. `design` gains the list of them.
  void publish(Json design) const;

 private:
  /// Needs no free space, and can be repeated from any point.
  void move_into_place() const;

  std::filesystem::path path_;
  OpenFile lock_{nullptr, std::fclose};
  bool resumed_ = false;
};

/// A finished folder's design.json. Throws InputError if there is none, or it is from a later
/// release.
Json read_design(const std::filesystem::path& folder);

/// The files and folders that make up a finished design. A user's own may lie beside them.
std::vector<std::filesystem::path> design_files(const std::filesystem::path& folder);

}  // namespace lutra

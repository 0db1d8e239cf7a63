#include "search/design_folder.h"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobFile = "job.json";
constexpr std::string_view kFinishedMark = "finished";
constexpr std::string_view kLockFile = ".lock";
/// Where the replaced design's record waits while its files go.
constexpr std::string_view kReplacedFile = "replaced.json";

/// A folder's entries, but for hidden ones, by name. None if it is not a folder.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (!entry.filename().string().starts_with('.')) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

/// The entries of `folder` that a design's record lists. None if it is missing or damaged.
std::vector<fs::path> listed_files(const fs::path& folder, const fs::path& record) try {
  const Json design = read_json(record);
  if (!design.contains("files")) return {};
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return std::ranges::count(design["files"], Json(file.filename().string())) == 0;
  });
  return files;
} catch (const InputError&) {
  return {};
}

}  // namespace

DesignFolder::DesignFolder(fs::path path, const Json& job, const std::vector<fs::path>& inputs,
                           bool force)
    : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw InputError(path_, "cannot create the folder: " + error.message());
  for (const fs::path& input : inputs) {
    if (is_within(input, path_)) {
      throw InputError(path_, fmt::format("holds the input {}, which a design might overwrite; "
                                          "choose another folder",
                                          input.string()));
    }
  }
  const auto refuse_unless_forced = [&](std::string_view cause) {
    if (!force) throw InputError(path_, fmt::format("{}; use --force, or another folder", cause));
  };
  const fs::path job_file = checkpoints() / kJobFile;
  if (!fs::exists(job_file)) {
    if (fs::is_regular_file(checkpoints()) || !entries_of(checkpoints()).empty()) {
      throw InputError(checkpoints(), "is not Lutra's; move it, or choose another folder");
    }
    std::vector<fs::path> others = entries_of(path_);
    std::erase(others, checkpoints());
    if (!others.empty() && !fs::exists(path_ / kDesignFile))
      refuse_unless_forced("holds other files");
  }
  lock_.reset(std::fopen((path_ / kLockFile).c_str(), "we"));
  if (!lock_) throw InputError(path_, fmt::format("cannot write: {}", std::strerror(errno)));
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(path_, "another run is writing to it");
  }

  if (fs::exists(staging() / kDesignFile)) move_into_place();
  if (fs::exists(path_ / kDesignFile)) refuse_unless_forced("holds a finished design");
  const std::vector<fs::path> saved = entries_of(checkpoints());
  if (fs::exists(job_file) && !fs::exists(checkpoints() / kFinishedMark)) {
    const Json changes = Json::diff(read_json(job_file), Json::parse(json_text(job)));
    resumed_ = changes.empty();
    // A run that saved nothing has nothing to lose.
    if (!resumed_ && std::ranges::count(saved, ".pt", &fs::path::extension) > 0) {
      refuse_unless_forced(fmt::format("holds an unfinished run with a different {}",
                                       changes[0]["path"].get<std::string>().substr(1)));
    }
  }
  if (!resumed_) {
    // The job file changes last, so that checkpoints never lie beside another job's.
    for (const fs::path& file : saved) {
      if (file != job_file) fs::remove_all(file);
    }
    fs::create_directories(checkpoints());
    write_json(job_file, job);
  }
  fs::remove_all(staging());
  fs::create_directories(staging());
}

void DesignFolder::publish(Json design) const {
  design["files"] = Json::array();
  for (const fs::path& file : entries_of(staging()))
    design["files"].push_back(file.filename().string());
  write_json(staging() / kDesignFile, design);
  move_into_place();
}

void DesignFolder::move_into_place() const {
  const fs::path replaced = checkpoints() / kReplacedFile;
  if (fs::exists(path_ / kDesignFile)) fs::rename(path_ / kDesignFile, replaced);
  for (const fs::path& file : listed_files(path_, replaced)) {
    if (file != checkpoints()) fs::remove_all(file);
  }
  fs::remove(replaced);
  for (const fs::path& file : entries_of(staging())) {
    if (file.filename() == kDesignFile) continue;
    if (fs::is_directory(file)) fs::remove_all(path_ / file.filename());
    fs::rename(file, path_ / file.filename());
  }
  fs::rename(staging() / kDesignFile, path_ / kDesignFile);
  fs::rename(staging(), checkpoints() / kFinishedMark);
}

Json read_design(const fs::path& folder) {
  const fs::path file = folder / kDesignFile;
  if (!fs::is_directory(folder)) throw InputError(folder, "is not a design folder");
  if (!fs::exists(file)) {
    throw InputError(folder, "has no design.json; if a run was interrupted, repeat its command");
  }
  Json design = read_json(file);
  if (!design.contains("format") || design["format"] != kDesignFormat) {
    throw InputError(file,
                     fmt::format("not design format {}; a later Lutra may read it", kDesignFormat));
  }
  return design;
}

std::vector<fs::path> design_files(const fs::path& folder) {
  std::vector<fs::path> files = listed_files(folder, folder / kDesignFile);
  files.push_back(folder / kDesignFile);
  return files;
}

}  // namespace lutra

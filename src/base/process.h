#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lutra {

struct ProgramRun {
  bool succeeded = false;
  std::string log;  ///< What it printed, on either stream.
};

/// Runs a program with an argument list, never a shell, in `folder`, where it leaves a file "log".
/// Unless `unlimited`, it is stopped at 60 s of processor time or 4 GiB. Throws std::system_error
/// if it cannot start, and std::runtime_error if it ran out of room for its files.
ProgramRun run_program(std::vector<std::string> command, const std::filesystem::path& folder,
                       bool unlimited = false);

}  // namespace lutra

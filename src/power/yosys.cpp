#include "power/yosys.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "base/files.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/temporary_folder.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxToolOutput = 64 * kMebibyte;

/// A path, or a bare name that is left to PATH.
fs::path find_yosys() {
  if (const char* const chosen = std::getenv("LUTRA_YOSYS")) return chosen;
  for (const fs::path& file : {installed_path("bin/yosys"), fs::path(LUTRA_YOSYS)}) {
    std::error_code unreadable;
    if (fs::exists(file, unreadable)) return file;
  }
  return "yosys";
}

/// ABC is installed beside Yosys.
fs::path find_tool(std::string_view program) {
  fs::path yosys = find_yosys();
  if (yosys.has_parent_path()) yosys = fs::absolute(yosys);
  return program == "yosys" ? yosys : yosys.replace_filename(program);
}

}  // namespace

ToolRun run_yosys_tool(std::string_view program, const std::vector<std::string>& arguments,
                       const std::vector<ToolFile>& inputs, std::string_view output) {
  const TemporaryFolder folder;
  for (const auto& [name, text] : inputs) {
    // Not write_file, whose wait for the disk would cost more than a small synthesis.
    if (!(std::ofstream(folder.path() / name) << text << std::flush)) {
      throw std::runtime_error(
          fmt::format("cannot write in {}: {}", folder.path().string(), std::strerror(errno)));
    }
  }
  std::vector<std::string> command{find_tool(program)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  try {
    const ProgramRun run = run_program(std::move(command), folder.path());
    const fs::path made = folder.path() / output;
    return {run.succeeded && fs::exists(made) ? read_file(made, kMaxToolOutput) : "", run.log};
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot run Yosys ({}). Verilog input and power figures need it: put it on "
                    "PATH, or set LUTRA_YOSYS to its path",
                    error.what()));
  }
}

}  // namespace lutra

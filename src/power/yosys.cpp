#include "power/yosys.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "base/files.h"
#include "base/temporary_folder.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr rlim_t kToolSeconds = 60;
constexpr rlim_t kToolMemory = 4096 * kMebibyte;
constexpr std::size_t kMaxToolOutput = 64 * kMebibyte;

/// A path, or a bare name that is left to PATH. ABC is installed beside Yosys.
fs::path find_tool(std::string_view program) {
  const char* const chosen = std::getenv("LUTRA_YOSYS");
  fs::path yosys = chosen != nullptr ? chosen : LUTRA_YOSYS;
  if (chosen == nullptr && !fs::exists(yosys)) yosys = "yosys";
  if (yosys.has_parent_path()) yosys = fs::absolute(yosys);
  return program == "yosys" ? yosys : yosys.replace_filename(program);
}

pid_t start_tool(std::vector<std::string> command, const fs::path& folder, const fs::path& log) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw std::runtime_error(fmt::format(
        "cannot run Yosys ({}: {}). Verilog input and power figures need it: run `make`, or set "
        "LUTRA_YOSYS to its path",
        command[0], std::strerror(failure)));
  }
  // A few lines of Verilog can unroll without end.
  const rlimit seconds{kToolSeconds, kToolSeconds};
  const rlimit memory{kToolMemory, kToolMemory};
  prlimit(child, RLIMIT_CPU, &seconds, nullptr);
  prlimit(child, RLIMIT_AS, &memory, nullptr);
  return child;
}

}  // namespace

ToolRun run_yosys_tool(std::string_view program, const std::vector<std::string>& arguments,
                       const std::vector<ToolFile>& inputs, std::string_view output) {
  const TemporaryFolder folder;
  for (const auto& [name, text] : inputs) {
    // Not write_file, whose wait for the disk would cost more than a small synthesis.
    if (!(std::ofstream(folder.path() / name) << text << std::flush)) {
      throw std::runtime_error(fmt::format("cannot write in {}", folder.path().string()));
    }
  }
  std::vector<std::string> command{find_tool(program)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const fs::path log = folder.path() / "log";
  const pid_t child = start_tool(std::move(command), folder.path(), log);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  ToolRun run{.log = read_file(log, kMaxToolOutput)};
  if (WIFSIGNALED(status)) {
    run.log += fmt::format("\nERROR: {} was stopped ({}); its limits are {} s and {} MiB", program,
                           strsignal(WTERMSIG(status)), kToolSeconds, kToolMemory / kMebibyte);
  }
  if (const fs::path made = folder.path() / output; status == 0 && fs::exists(made)) {
    run.output = read_file(made, kMaxToolOutput);
  }
  return run;
}

}  // namespace lutra

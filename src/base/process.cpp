#include "base/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/files.h"

namespace lutra {
namespace {

// A few lines of Verilog can unroll without end.
constexpr rlimit kProgramSeconds{60, 60};
constexpr rlimit kProgramMemory{4096 * kMebibyte, 4096 * kMebibyte};

bool is_full(const std::filesystem::path& folder) {
  const std::filesystem::space_info space = std::filesystem::space(folder);
  return space.capacity > 0 && (geteuid() == 0 ? space.free : space.available) == 0;
}

}  // namespace

ProgramRun run_program(std::vector<std::string> command, const std::filesystem::path& folder,
                       bool unlimited) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // At a limit on file sizes it must stop, rather than leave a file that is cut off.
  sigset_t file_too_large;
  sigemptyset(&file_too_large);
  sigaddset(&file_too_large, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &file_too_large);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, command.at(0).c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);
  if (!unlimited) {
    prlimit(child, RLIMIT_CPU, &kProgramSeconds, nullptr);
    prlimit(child, RLIMIT_AS, &kProgramMemory, nullptr);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  // Programs seldom check their writes, so nothing that this one left can be trusted.
  const bool too_large = WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ;
  if (too_large || is_full(folder)) {
    throw std::runtime_error(fmt::format("cannot write in {}: {}", folder.string(),
                                         std::strerror(too_large ? EFBIG : ENOSPC)));
  }

  ProgramRun run{status == 0, read_file(folder / "log", 64 * kMebibyte)};
  if (WIFSIGNALED(status) && !unlimited) {
    run.log += fmt::format("\nERROR: it was stopped ({}); its limits are {} s and {} MiB",
                           strsignal(WTERMSIG(status)), kProgramSeconds.rlim_max,
                           kProgramMemory.rlim_max / kMebibyte);
  }
  return run;
}

}  // namespace lutra

#include "cli/program.h"

#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/help_format.h"

namespace lutra::cli {
namespace {

thread_local Caller current_caller;

class Program {
 public:
  explicit Program(Caller caller) : outer_(std::exchange(current_caller, std::move(caller))) {
    app.set_version_flag("--version", LUTRA_VERSION);
    set_help_format(app);
    app.footer(
        "Every command has --help. Exit status: 0 done, 2 bad input or usage, 1 anything "
        "else.\n\nExample:\n  lutra inspect examples/fashion-cnn.onnx");
    require_subcommand(app);
    app.parse_complete_callback([this] { check_file_options(app); });
    add_design_commands(app);
    add_eval_command(app);
    add_inspect_command(app);
    add_mul_command(app);
    add_llm_command(app);
    add_sim_command(app);
    add_bench_command(app);
    require_plain_numbers(app);
  }
  ~Program() { current_caller = std::move(outer_); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void run(const std::vector<std::string>& arguments) {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  }

  CLI::App app{"Finds the cheapest integer arithmetic that a neural network can live with.",
               "lutra"};

 private:
  Caller outer_;
};

}  // namespace

const Caller& caller() {
  return current_caller;
}

int run_program(const std::vector<std::string>& arguments,
                std::optional<TrainingModule> training) try {
  // Past a limit on file sizes, a write then fails as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  Program program({std::move(training)});
  int status = 0;
  try {
    program.run(arguments);
  } catch (const CLI::RuntimeError& error) {
    status = error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    status = program.app.exit(error) == 0 ? 0 : 2;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
  }
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "lutra: %s\n", error.what());
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

Json call_command(std::vector<std::string> arguments, TrainingModule training) {
  Json results;
  arguments.emplace_back("--json");
  try {
    Program({std::move(training), &results}).run(arguments);
  } catch (const CLI::RuntimeError&) {
    // A failure that comes with results, such as a budget not met, shows in them.
    if (results.is_null()) throw;
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  return results;
}

}  // namespace lutra::cli

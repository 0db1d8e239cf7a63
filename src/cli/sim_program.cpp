#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/output_check.h"
#include "cli/sim.h"
#include "csram/interpreter.h"
#include "csram/machine_file.h"

namespace lutra::cli {
namespace {

void add_compile_command(CLI::App& sim) {
  struct Options {
    SimOptions sim;
    std::filesystem::path output;
    bool prefill = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *sim.add_subcommand("compile", "List the instructions of one decoding pass");
  command.footer("Example:\n  lutra sim compile tinymistral-248m --bits 4 -o tinymistral.lst");
  options->sim.add_model_options(command);
  command.get_option("model")->required();
  command.add_option("-o,--output", options->output, "The listing's file (default: stdout)")
      ->type_name(kOutputFile);
  command.add_flag("--prefill", options->prefill, "List the prompt's pass instead");
  command.callback([options] {
    const auto [workload, machine, scenario] = options->sim.point();
    check_outputs({options->output}, workload.files);
    const csram::Program program =
        csram::compile(workload, machine,
                       options->prefill && workload.is_llm ? scenario.prefill() : scenario.decode(),
                       scenario.compile_options());
    csram::Fabric fabric(machine);
    const auto cycles = std::llround(csram::time_program(program, machine, fabric).cycles);
    const std::string text =
        csram::listing(program, machine) + fmt::format("\n# {} cycles\n", cycles);
    if (!options->output.empty()) write_file(options->output, text);
    if (options->sim.json) {
      print_json({{"instructions", program.instructions.size()},
                  {"cycles", cycles},
                  {"text", options->output.empty() ? Json(text) : Json()}});
    } else if (options->output.empty()) {
      fmt::print("{}", text);
    } else {
      fmt::print("Wrote {}: {} instructions, {} cycles\n", options->output.string(),
                 program.instructions.size(), cycles);
    }
  });
}

void print_execution(const csram::ExecResult& result, bool json) {
  const csram::LutmmStats& lutmm = result.lutmm;
  fmt::print(stderr, "{}", result.errors);
  if (json) {
    print_json({{"text", result.output},
                {"exit_code", result.exit_code},
                {"cycles", result.cycles},
                {"instructions", result.instructions},
                {"lutmm_instructions", lutmm.instructions},
                {"array_cycles", lutmm.array_cycles},
                {"look_ups", lutmm.look_ups},
                {"reuse_hits", lutmm.reuse_hits},
                {"written_back_lines", lutmm.written_back_lines},
                {"invalidated_lines", lutmm.invalidated_lines},
                {"mode_switches", lutmm.mode_switches},
                {"registers", result.registers},
                {"findings", findings_json(lutmm.findings)}});
    return;
  }
  fmt::print("{}", result.output);
  std::fflush(stdout);
  fmt::print(stderr,
             "Exit code {} after {} instructions and {} cycles; {} lutmm_1k took {} array cycles\n",
             result.exit_code, result.instructions, result.cycles, lutmm.instructions,
             lutmm.array_cycles);
  for (const csram::Finding& finding : lutmm.findings)
    fmt::print(stderr, "Note: {}\n", finding.text);
}

void add_exec_command(CLI::App& sim) {
  struct Options {
    SimOptions sim;
    std::filesystem::path program;
    csram::ExecOptions exec;
    bool pass_exit_code = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *sim.add_subcommand("exec", "Run an RV64IM program, with lutmm_1k at bit level");
  command.footer("Example:\n  lutra sim exec examples/csram/gemv.s");
  command.add_option("program", options->program, "A static ELF file, or assembly")
      ->type_name(kInputFile)
      ->required();
  options->sim.add_array_options(command);
  command
      .add_option("--max-cycles", options->exec.max_cycles, "Call the program endless after this")
      ->check(finite_from(1))
      ->capture_default_str();
  command.add_flag("--exit-code", options->pass_exit_code, "Exit with the program's exit code");
  command.callback([options] {
    const csram::DesignPoint point = options->sim.point();
    const csram::Executable program = csram::load_executable(options->program);
    options->exec.multiplier = point.scenario.multiplier.get();
    const csram::ExecResult result = naming_file(
        options->program, [&] { return csram::execute(program, point.machine, options->exec); });
    print_execution(result, options->sim.json);
    if (options->pass_exit_code && result.exit_code != 0) throw CLI::RuntimeError(result.exit_code);
  });
}

void print_document(const std::string& text, bool json) {
  if (json) {
    print_json({{"text", text}});
  } else {
    fmt::print("{}", text);
  }
}

void add_disassemble_command(CLI::App& sim) {
  struct Options {
    std::filesystem::path program;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *sim.add_subcommand("disassemble", "List a program's words and instructions");
  command.footer("Example:\n  lutra sim disassemble examples/csram/gemv.s");
  command.add_option("program", options->program, "A static ELF file, or assembly")
      ->type_name(kInputFile)
      ->required();
  add_json_flag(command, options->json);
  command.callback([options] {
    print_document(csram::disassembly(csram::load_executable(options->program)), options->json);
  });
}

void add_machine_command(CLI::App& sim) {
  const auto options = std::make_shared<SimOptions>();
  CLI::App& command =
      *sim.add_subcommand("machine", "Print a machine file, with units and sources");
  command.footer("Example:\n  lutra sim machine --set dram.channels=4 > mine.toml");
  options->add_machine_options(command);
  command.callback(
      [options] { print_document(csram::machine_toml(options->point().machine), options->json); });
}

}  // namespace

void add_sim_program_commands(CLI::App& sim) {
  add_compile_command(sim);
  add_exec_command(sim);
  add_disassemble_command(sim);
  add_machine_command(sim);
}

}  // namespace lutra::cli

#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/output_check.h"
#include "base/stopwatch.h"
#include "circuit/text_lines.h"
#include "cli/sim.h"
#include "csram/pages.h"
#include "report/csv.h"

namespace lutra::cli {
namespace {

struct SweepOptions {
  SimOptions sim;
  std::filesystem::path csv;
  std::filesystem::path html;
  std::string shard = "1/1";
  std::vector<std::filesystem::path> merge;
  bool prefill = false;
  int threads = 0;
};

Json sweep_rows_json(const Table& results) {
  Json rows = Json::array();
  for (std::size_t r = 1; r < results.size(); ++r) {
    Json& row = rows.emplace_back();
    for (std::size_t c = 0; c < results[0].size(); ++c) {
      const std::string& cell = results[r][c];
      const std::optional<double> number = parse_number<double>(cell);
      if (!cell.empty()) row[results[0][c]] = number ? Json(*number) : Json(cell);
    }
  }
  return rows;
}

void run_sweep(const SweepOptions& options) {
  const Stopwatch clock;
  std::vector<csram::Axis> axes;
  axes.reserve(options.sim.settings.size());
  for (const auto& [key, values] : options.sim.settings) {
    axes.push_back(csram::parse_axis(key, values));
  }
  const csram::Shard shard = csram::parse_shard(options.shard);
  const csram::DesignPoint base = options.sim.base_point();
  check_outputs({options.csv, options.html}, base.workload.files);
  const csram::Sweep sweep(base, std::move(axes), options.prefill);
  const Table results = options.merge.empty()
                            ? sweep.run(shard, thread_pool(options.threads), stderr_progress())
                            : sweep.merge(options.merge);
  const auto points = std::ssize(results) - 1;
  const auto ran =
      std::ranges::count_if(results, [](const auto& row) { return row.back().empty(); });
  if (ran == 0 && shard.count == 1) throw InputError("no point can run: " + results[1].back());
  if (!options.csv.empty()) write_file(options.csv, csv_text(results));
  if (!options.html.empty()) write_file(options.html, csram::sweep_page(sweep, results));
  if (options.sim.json) {
    print_json({{"points", points},
                {"failed", points - ran},
                {"seconds", clock.seconds()},
                {"rows", sweep_rows_json(results)}});
    return;
  }
  if (options.csv.empty()) fmt::print("{}", csv_text(results));
  fmt::print(
      stderr, "{} points in {:.1f} s{}\n", points, clock.seconds(),
      ran == points ? "" : fmt::format("; {} cannot run: see the error column", points - ran));
}

}  // namespace

void add_sim_sweep_command(CLI::App& sim) {
  const auto options = std::make_shared<SweepOptions>();
  CLI::App& command = *sim.add_subcommand("sweep", "Simulate every combination of some settings");
  command.footer(
      "Each setting takes values and ranges: 2,4,8 or 2:8 or 0:1:0.25 or 1:64:x2.\n\nExample:\n"
      "  lutra sim sweep llama2-7b --bits 2:8 --batch 1:16:x2 --set dram.channels=4,8 \\\n"
      "      -o sweep.csv --html sweep.html");
  options->sim.add_model_options(command);
  command.get_option("model")->required();
  command.add_option("-o,--output,--csv", options->csv, "The CSV file (default: stdout)")
      ->type_name(kOutputFile);
  auto* const html = command.add_option("--html", options->html, "Write a report with plots")
                         ->type_name(kOutputFile);
  command.add_flag("--prefill", options->prefill, "Simulate each point's prefill too");
  auto* const shard =
      command.add_option("--shard", options->shard, "Run part I of N, with I from 1")
          ->type_name("I/N");
  shard->excludes(html);
  command.add_option("--merge", options->merge, "Join the CSV files of this same sweep's shards")
      ->type_name(kInputFile)
      ->excludes(shard);
  add_threads_option(command, options->threads);
  command.callback([options] { run_sweep(*options); });
}

}  // namespace lutra::cli

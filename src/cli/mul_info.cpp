#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "circuit/generators.h"
#include "circuit/operand_files.h"
#include "cli/commands.h"
#include "cli/mul.h"
#include "cli/power_options.h"
#include "report/multiplier_report.h"

namespace lutra::cli {
namespace {

struct MulInfoOptions {
  std::vector<std::filesystem::path> files;
  LoadOptions load;
  bool no_power = false;
  PowerSettings power;
  std::filesystem::path baseline;
  std::filesystem::path stream;
  std::filesystem::path distribution;
  std::filesystem::path html;
  std::uint64_t seed = 1;
  int threads = 0;
  bool json = false;
};

class MulInfo {
 public:
  explicit MulInfo(const MulInfoOptions& options) : options_(options) {
    for (const auto& file : options.files) rows_.push_back({load_and_tell(file, options.load)});
    const auto has_circuit = [](const auto& row) { return row.multiplier.netlist.has_value(); };
    if (!options.no_power && std::ranges::any_of(rows_, has_circuit)) start_meter();
    for (MultiplierFigures& row : rows_) fill(row);
  }

  void print() const {
    if (!options_.html.empty()) write_file(options_.html, comparison_page(rows_, conditions()));
    if (options_.json) {
      Json all = Json::array();
      for (std::size_t i = 0; i < rows_.size(); ++i)
        all.push_back(to_json(rows_[i], options_.files[i]));
      print_json(all.size() == 1 ? all[0] : Json{{"multipliers", all}});
      return;
    }
    Table table = comparison_table(rows_);
    if (rows_.size() == 1) {
      const Table row_wise = std::exchange(table, {});
      for (std::size_t c = 0; c < row_wise[0].size(); ++c)
        table.push_back({row_wise[0][c], row_wise[1][c]});
    }
    fmt::print("{}\n{}\n", text_table(table), conditions());
  }

 private:
  void start_meter() {
    baseline_ =
        options_.baseline.empty() ? generate_multiplier() : load_and_tell(options_.baseline, {});
    if (!baseline_.netlist)
      throw InputError(options_.baseline, "a baseline must be a circuit, not a table");
    PowerSettings settings = options_.power;
    settings.orderings = seeded_orderings(settings.orderings.count, options_.seed);
    meter_ =
        std::make_unique<PowerMeter>(settings, thread_pool(options_.threads), baseline_.netlist);
  }

  void fill(MultiplierFigures& row) const {
    const Operands& operands = row.multiplier.operands;
    MetricsParams params{.seed = options_.seed};
    std::vector<std::int64_t> stream;
    if (!options_.stream.empty()) {
      stream = read_operand_stream(options_.stream, operands);
      params.distribution = distribution_of(stream, operands);
    }
    if (!options_.distribution.empty())
      params.distribution = read_distribution(options_.distribution, operands);
    row.error = error_metrics(row.multiplier, params);
    if (!meter_ || !row.multiplier.netlist) return;

    const Mappings mappings = meter_->map(*row.multiplier.netlist);
    row.power = meter_->measure(mappings);
    if (row.power->delay_ps.mean * options_.power.clock_mhz > 1e6) {
      fmt::print(stderr, "lutra: note: {} is too slow for {} MHz\n", row.multiplier.name,
                 options_.power.clock_mhz);
    }
    if (stream.empty()) return;
    const Stimulus stimulus = Stimulus().add_port(operands.total_bits(), changes_along(stream));
    row.workload_uw = meter_->measure(mappings, stimulus).power_uw;
    if (operands != baseline_.operands) return;
    row.workload_ratio =
        row.workload_uw->over(meter_->measure(meter_->baseline(), stimulus).power_uw.mean);
  }

  std::string conditions() const {
    const auto& source = options_.distribution.empty() ? options_.stream : options_.distribution;
    std::string text = source.empty() ? "Errors are for uniform operands."
                                      : fmt::format("Errors are for operands as in {}.",
                                                    source.filename().string());
    if (std::ranges::any_of(rows_,
                            [](const auto& row) { return row.error.intervals.has_value(); })) {
      text += " Above 12x12 they are sampled, and ± is a 95% interval.";
    }
    if (!meter_) return text + (options_.no_power ? "" : "\nA table has no area, delay or power.");
    return fmt::format(
        "{}\nPower is simulated with glitches at {} MHz and {} fF an output, on {}.\n"
        "Ratios are to {} at {:.3g} µW; ± is the standard deviation over {} orderings.",
        text, options_.power.clock_mhz, options_.power.load_ff, meter_->library().name,
        baseline_.name, meter_->baseline_report().power_uw.mean, options_.power.orderings.count);
  }

  Json to_json(const MultiplierFigures& row, const std::filesystem::path& file) const {
    const ErrorMetrics& error = row.error;
    Json json{{"file", file.string()},
              {"name", row.multiplier.name},
              {"bits", row.multiplier.operands.name()},
              {"signed", row.multiplier.operands.is_signed},
              {"error_rate", error.error_rate},
              {"nmed", error.nmed},
              {"mean_error", error.mean_error},
              {"mae", error.mae},
              {"mse", error.mse},
              {"mred", error.mred},
              {"max_error", error.max_error},
              {"inputs", error.inputs},
              {"exhaustive", !error.intervals}};
    if (const auto& half = error.intervals) {
      json["intervals"] = {{"error_rate", half->error_rate},
                           {"nmed", half->nmed},
                           {"mean_error", half->mean_error},
                           {"mae", half->mae},
                           {"mse", half->mse}};
    }
    const auto add_figure = [&](const std::string& key, const std::optional<Figure>& figure) {
      json[key] = figure ? Json(figure->mean) : Json();
      json[key + "_spread"] = figure ? Json(figure->spread) : Json();
    };
    const auto power = [&](Figure PowerReport::* figure) {
      return row.power ? std::optional((*row.power).*figure) : std::nullopt;
    };
    add_figure("area_um2", power(&PowerReport::area_um2));
    add_figure("delay_ps", power(&PowerReport::delay_ps));
    add_figure("power_uw", power(&PowerReport::power_uw));
    add_figure("power_ratio", power(&PowerReport::power_ratio));
    if (!options_.stream.empty()) {
      add_figure("workload_power_uw", row.workload_uw);
      add_figure("workload_power_ratio", row.workload_ratio);
    }
    if (row.power) {
      json.update({{"switching_uw", row.power->switching_uw},
                   {"internal_uw", row.power->internal_uw},
                   {"leakage_uw", row.power->leakage_uw},
                   {"glitch_factor", row.power->glitch_factor},
                   {"cells", row.power->cells},
                   {"library", meter_->library().name},
                   {"clock_mhz", options_.power.clock_mhz},
                   {"load_ff", options_.power.load_ff},
                   {"baseline", baseline_.name},
                   {"baseline_power_uw", meter_->baseline_report().power_uw.mean}});
    }
    json["notes"] = row.multiplier.notes;
    return json;
  }

  const MulInfoOptions& options_;
  std::vector<MultiplierFigures> rows_;
  Multiplier baseline_;
  std::unique_ptr<PowerMeter> meter_;
};

}  // namespace

void add_mul_info_command(CLI::App& mul) {
  const auto options = std::make_shared<MulInfoOptions>();
  CLI::App& command = *mul.add_subcommand("info", "Error, area, delay and power of multipliers");
  command.footer("Example:\n  lutra mul info mul8u_GJM.v mul8_t6.blif --html compared.html");
  command
      .add_option("files", options->files,
                  "Multipliers: .v, .sv, .blif, .txt, .csv, .npy, .bin or .h")
      ->type_name(kInputFile)
      ->required();
  add_load_options(command, options->load);
  command.add_flag("--no-power", options->no_power, "Only the error metrics");
  add_power_options(command, options->power);
  command
      .add_option("--baseline", options->baseline,
                  "The circuit that ratios refer to (default: exact 8x8 Dadda)")
      ->type_name(kInputFile);
  command
      .add_option("--operands", options->stream,
                  "Rows of `activation weight`, one a cycle, for the errors and for workload power")
      ->type_name(kInputFile);
  command
      .add_option("--distribution", options->distribution,
                  "Rows of `value activation-frequency weight-frequency`, for the errors")
      ->type_name(kInputFile);
  command.add_option("--html", options->html, "Also write a page with heat maps and a plot")
      ->type_name(kOutputFile);
  add_seed_option(command, options->seed);
  add_threads_option(command, options->threads);
  add_json_flag(command, options->json);
  command.callback([options] { MulInfo(*options).print(); });
}

}  // namespace lutra::cli

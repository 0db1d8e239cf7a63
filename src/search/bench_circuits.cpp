#include "search/bench_circuits.h"

#include "circuit/error_metrics.h"
#include "circuit/generators.h"
#include "power/estimate_survey.h"
#include "search/tram_mapping.h"

namespace lutra {
namespace {

void time_tables(Bench& bench) {
  const Multiplier usual = generate_multiplier({.truncate = 6});
  const Multiplier wide = generate_multiplier({.operands = {9, 11}, .truncate = 6});
  // 16 times the inputs, through 1.7 times the gates.
  bench.compare(
      "tabulate a 9x11 circuit", [&] { wide.table(); }, "an 8x8 one", [&] { usual.table(); },
      "27 or less");
  bench.compare(
      "error metrics of a 9x11 circuit", [&] { error_metrics(wide); }, "an 8x8 one",
      [&] { error_metrics(usual); }, "27 or less");
}

void time_mapping(Bench& bench) {
  const std::vector theta = {1.0, 1.0, 1.0, 1.0, 0.174248, 0.199563, 0.194773, 0.147112};
  const std::string name = "map theta to an 8-bit circuit";
  const double seconds = bench.best_seconds(name, {[&] { map_theta({8, 8}, theta); }})[0];
  bench.rows.push_back(
      {name, "ms", 1e3 * seconds, "TRAM's mapper (quoted, not run)", 8500, "under 50 ms"});
}

void time_estimator(Bench& bench, const Parallel& parallel) {
  const PowerMeter meter({}, parallel);
  const EstimateSurvey survey = survey_estimator(meter, {.circuits = bench.quick ? 8 : 200});
  bench.rows.push_back({"power estimate of an 8-bit circuit", "a second",
                        survey.estimates_per_second, "synthesis and simulation",
                        survey.measurements_per_second, "2,000 a second or more"});
  bench.rows.push_back({"its ranking of varied circuits", "Spearman", survey.spearman,
                        "synthesis and simulation", 1, "0.95 or more"});
}

}  // namespace

void bench_circuits(Bench& bench, const Parallel& parallel) {
  if (bench.wants("circuits")) {
    time_tables(bench);
    time_mapping(bench);
  }
  if (bench.wants("power")) time_estimator(bench, parallel);
}

}  // namespace lutra

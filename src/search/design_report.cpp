#include "search/design_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "report/heat_map.h"
#include "report/html.h"
#include "report/plot.h"
#include "search/dot_diagram.h"

namespace lutra {
namespace {

std::string number(const Json& value, int digits = 3) {
  return value.is_number() ? fmt::format("{:.{}f}", value.get<double>(), digits) : "-";
}

std::string text(const Json& value) {
  return value.get<std::string>();
}

/// What designs are scored by: a percentage, or a language model's perplexity.
struct Metric {
  explicit Metric(const Json& results) : name(results.value("metric", "top-1")) {
    if (!results.contains("perplexity")) return;
    name = key = "perplexity";
    unit = "";
    drop_unit = "percent";
    examples = "tokens";
  }

  /// Null for a design of the other kind.
  Json of(const Json& scored, const std::string& prefix = "") const {
    return scored.value(prefix + key, Json());
  }
  std::string shown(const Json& scored, const std::string& prefix = "") const {
    return number(of(scored, prefix), 2) + unit;
  }

  std::string name;
  std::string key = "top1";
  std::string unit = "%";
  std::string drop_unit = "points";
  std::string examples = "examples";
};

/// Empty if the design was not compared with the float model.
std::string beside_float(const Json& results) {
  if (!results.contains("divergence")) return "";
  return fmt::format("agreement {}%, divergence {:.2g}", number(results["agreement"], 2),
                     results["divergence"].is_number() ? results["divergence"].get<double>() : NAN);
}

std::string drop_with_interval(const Json& results) {
  return fmt::format("{} ({} to {})", number(results["held_out_drop"], 2),
                     number(results["held_out_interval"][0], 2),
                     number(results["held_out_interval"][1], 2));
}

std::string shell_word(const std::string& word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./,=+:").find(c) != std::string_view::npos;
  });
  if (plain) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// One series for each name, in the order of their first points.
class SeriesByName {
 public:
  explicit SeriesByName(bool labelled) : labelled_(labelled) {}

  void add(const std::string& name, PlotPoint point) {
    auto found = std::ranges::find(series_, name, &PlotSeries::name);
    if (found == series_.end())
      found = series_.insert(found, {.name = name, .labelled = labelled_});
    found->points.push_back(std::move(point));
  }
  const std::vector<PlotSeries>& series() const { return series_; }

 private:
  bool labelled_;
  std::vector<PlotSeries> series_;
};

std::vector<Json> scored_designs(const Json& design) {
  std::vector<Json> all = {design["results"]};
  all[0]["folder"] = ".";
  all.insert(all.end(), design["alternatives"].begin(), design["alternatives"].end());
  all.insert(all.end(), design["compared"].begin(), design["compared"].end());
  return all;
}

std::string tradeoff_plot(const Json& design) {
  const Metric metric(design["results"]);
  SeriesByName points(true);
  for (bool first = true; const Json& scored : scored_designs(design)) {
    const bool chosen = std::exchange(first, false);
    if (scored["power_ratio"].is_null() || metric.of(scored).is_null()) continue;
    points.add(chosen ? "this design" : text(scored["method"]),
               {scored["power_ratio"], metric.of(scored), text(scored["name"])});
  }
  points.add("float model, shown at 1", {1, metric.of(design["results"], "float_"), "float"});
  return svg_plot({{"power over the exact 8x8 Dadda multiplier"},
                   {metric.name + " on the test set" + (metric.unit.empty() ? "" : ", %")},
                   points.series()});
}

std::string comparison(const Json& design, const std::string& plot) {
  const Metric metric(design["results"]);
  Table table = {{"Design", "Method", "Test " + metric.name, "Held-out drop (95%)", "Beside float",
                  "Power", "Workload power", "In budget", "Folder"}};
  for (const Json& scored : scored_designs(design)) {
    const char* met = scored.value("budget_met", false) ? "yes" : "no";
    table.push_back({text(scored["name"]), text(scored["method"]), metric.shown(scored),
                     drop_with_interval(scored), beside_float(scored),
                     number(scored["power_ratio"]), number(scored["workload_power_ratio"]),
                     scored.contains("budget_met") ? met : "-", text(scored["folder"])});
  }
  return html_figure(plot, "Finished designs. Power is measured by synthesis and simulation.") +
         html_table(table);
}

std::string trials(const Json& tried, const Metric& metric) {
  SeriesByName points(false);
  for (const Json& trial : tried) {
    points.add(text(trial["method"]) + (trial["trained"].get<bool>() ? ", trained" : ", untrained"),
               {trial["modelled_power_ratio"], trial["expected_drop"],
                fmt::format("{}; measured drop {}", text(trial["name"]),
                            number(trial["validation_drop"], 2))});
  }
  return html_figure(
      svg_plot({{"power ratio, as the search saw it"},
                {"expected drop, " + metric.drop_unit, true},
                points.series()}),
      "Every design scored on the validation examples. The expected drop is modelled "
      "from the divergence from the float model.");
}

/// Products less level * activation, over the codes in use. Each weight's mean goes into the bias.
HeatMap residual_map(const Arithmetic& arithmetic) {
  const Operands& operands = arithmetic.operands();
  const ProductTable table = arithmetic.corrected_table();
  const int codes = operands.activation_codes();
  const int lowest = operands.is_signed ? -codes / 2 : 0;
  HeatMap map{
      {"activation", codes, lowest, lowest + codes - 1},
      {"weight level", static_cast<int>(arithmetic.levels.size()),
       std::lround(arithmetic.levels.front().value), std::lround(arithmetic.levels.back().value)}};
  for (const WeightLevel& level : arithmetic.levels) {
    double mean = 0;
    for (int x = lowest; x < lowest + codes; ++x) {
      map.values.push_back(table.at(level.code, x & (codes - 1)) - level.value * x);
      mean += map.values.back() / codes;
    }
    std::for_each(map.values.end() - codes, map.values.end(),
                  [&](double& value) { value -= mean; });
  }
  return map;
}

std::string circuit_section(const Json& circuit, const Arithmetic& arithmetic) {
  std::string markup = html_paragraph(fmt::format(
      "{}: {} um², {} ps, {} uW.", text(circuit["verilog"]),
      number(circuit.value("area_um2", Json()), 2), number(circuit.value("delay_ps", Json()), 0),
      number(circuit.value("power_uw", Json()), 2)));
  if (!arithmetic.shared_term.empty()) {
    markup += html_paragraph(
        fmt::format("The shared term adds {} for the activation's bits, lowest first.",
                    fmt::join(arithmetic.shared_term, ", ")));
  }
  if (arithmetic.plan) {
    markup += html_figure(svg_dot_diagram(*arithmetic.plan),
                          "Partial products, hollow where dropped, and below them each column's "
                          "adders, orange where replaced.");
  }
  markup += html_figure(svg_heat_map(residual_map(arithmetic)),
                        "The error that reaches the network: the product and the shared term, less "
                        "level x activation and the part that the bias takes up.");
  return html_section("Circuit: " + text(circuit["name"]), markup);
}

std::string layer_table(const Json& design) {
  Table table = {{"Layer", "Multiplications", "Multiplier", "Power", "Workload power"}};
  for (const Json& layer : design["layers"]) {
    const Json& index = layer["circuit"];
    const std::string circuit =
        index.is_null()
            ? "exact 8x8"
            : fmt::format("{} ({})", text(design["circuits"][index.get<int>()]["verilog"]),
                          text(design["circuits"][index.get<int>()]["bits"]));
    table.push_back({text(layer["name"]), layer["multiplications"].dump(), circuit,
                     number(layer["power_ratio"]), number(layer["workload_power_ratio"])});
  }
  return html_table(table);
}

std::string training_plots(const Json& stages) {
  std::string markup;
  for (const auto& [key, title] :
       {std::pair{"loss", "training loss"}, {"metric", "modelled power"}}) {
    Plot plot{{"epoch"}, {title}, {}, 520, 320};
    double epoch = 0;
    for (const Json& stage : stages) {
      PlotSeries series{.name = text(stage["stage"]), .joined = true};
      for (const Json& value : stage[key])
        series.points.push_back({epoch + series.points.size() + 1, value});
      epoch += stage["loss"].size();
      if (!series.points.empty()) plot.series.push_back(series);
    }
    if (!plot.series.empty())
      markup += html_figure(svg_plot(plot), fmt::format("The {} by epoch.", title));
  }
  return markup.empty() ? html_paragraph("This design was not trained.") : markup;
}

}  // namespace

Table result_rows(const Json& results) {
  const Metric metric(results);
  Table rows = {{"design", text(results["name"])},
                {metric.name, fmt::format("{} (float: {})", metric.shown(results),
                                          metric.shown(results, "float_"))},
                {"held-out drop",
                 fmt::format("{} {}, on {} {}", drop_with_interval(results), metric.drop_unit,
                             results["held_out_images"].get<int>(), metric.examples)}};
  if (results.contains("divergence")) rows.push_back({"beside float", beside_float(results)});
  const auto add_ratio = [&](const char* name, const std::string& key) {
    rows.push_back(
        {name, results[key].is_null()
                   ? "unknown: the multiplier is only a table"
                   : fmt::format("{} ± {} of an exact 8x8 Dadda multiplier, measured",
                                 number(results[key]), number(results[key + "_spread"]))});
  };
  add_ratio("power", "power_ratio");
  add_ratio("workload power", "workload_power_ratio");
  if (results.contains("model_power")) {
    rows.push_back({"TRAM's power",
                    number(results["model_power"]) + " of an exact array multiplier, modelled"});
  }
  if (!results["unit"].is_null()) {
    const Json& exact = results["exact_int8_unit"];
    rows.push_back(
        {"whole unit", fmt::format("{} pJ a MAC and {} um² (exact int8: {} pJ and {} um²)",
                                   number(results["unit"]["pj_per_mac"], 4),
                                   number(results["unit"]["area_um2"], 0),
                                   number(exact["pj_per_mac"], 4), number(exact["area_um2"], 0))});
  }
  rows.push_back({"accumulator", fmt::format("{} bits", results["accumulator_bits"].get<int>())});
  if (results.contains("rival")) {
    const Json& rival = results["rival"];
    rows.push_back(
        {"exact rival",
         rival["folder"] == "."
             ? "won: no approximate circuit did better, so this design is the exact one"
             : fmt::format("{}: {} {}, power {}, workload power {}", text(rival["name"]),
                           metric.name, metric.shown(rival), number(rival["power_ratio"]),
                           number(rival["workload_power_ratio"]))});
  }
  if (results.contains("rival") && results["rival"].contains("divergence")) {
    rows.push_back({"rival and float", beside_float(results["rival"])});
  }
  if (results.contains("budget_met")) {
    rows.push_back({"budget", results["budget_met"].get<bool>()
                                  ? "met"
                                  : "NOT met; this is the nearest design"});
  }
  return rows;
}

void write_report(const std::filesystem::path& folder, const Json& design,
                  const Assignment& assignment) {
  const std::string plot = tradeoff_plot(design);
  Table results = result_rows(design["results"]);
  results.insert(results.begin(), {"Result", ""});
  std::string page =
      html_table(results) + html_section("Accuracy against power", comparison(design, plot));
  if (!design["tried"].empty())
    page += html_section("The search", trials(design["tried"], Metric(design["results"])));
  for (std::size_t index = 0; index < assignment.circuits.size(); ++index) {
    page += circuit_section(design["circuits"][index], assignment.circuits[index]);
  }
  std::vector<std::string> words;
  for (const Json& word : design["command"]) words.push_back(shell_word(text(word)));
  page += html_section("Layers", layer_table(design)) +
          html_section("Training", training_plots(design["training"])) +
          html_section("To reproduce", html_code(fmt::to_string(fmt::join(words, " "))));
  const std::filesystem::path model = text(design["inputs"][0]["file"]);
  write_file(folder / "report.html",
             html_page("A multiplier for " + model.filename().string(), page));
  write_file(folder / "tradeoff.svg", plot);
}

}  // namespace lutra

#include "report/multiplier_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/heat_map.h"
#include "report/html.h"
#include "report/plot.h"

namespace lutra {
namespace {

constexpr const char* kNoFigure = "-";

/// With about four digits, and the uncertainty to the same place.
std::string show(double value, std::optional<double> uncertainty = {}) {
  if (std::abs(value) >= 1e9) {
    return fmt::format("{:.4g}", value) +
           (uncertainty ? fmt::format(" ±{:.2g}", *uncertainty) : "");
  }
  const int magnitude = value == 0 ? 3 : static_cast<int>(std::floor(std::log10(std::abs(value))));
  const int decimals = std::max(0, (uncertainty ? 2 : 3) - magnitude);
  return fmt::format("{:.{}f}", value, decimals) +
         (uncertainty ? fmt::format(" ±{:.{}f}", *uncertainty, decimals) : "");
}

std::string show(const std::optional<Figure>& figure) {
  return figure ? show(figure->mean, figure->spread) : kNoFigure;
}

std::vector<std::string> comparison_row(const MultiplierFigures& figures) {
  const ErrorMetrics& error = figures.error;
  const auto metric = [&](double value, double SamplingIntervals::* interval, double unit = 1) {
    return error.intervals ? show(unit * value, unit * (*error.intervals).*interval)
                           : show(unit * value);
  };
  const auto power = [&](Figure PowerReport::* figure) {
    return figures.power ? show((*figures.power).*figure) : kNoFigure;
  };
  const Operands& operands = figures.multiplier.operands;
  return {figures.multiplier.name,
          operands.name() + (operands.is_signed ? " signed" : ""),
          metric(error.error_rate, &SamplingIntervals::error_rate, 100),
          metric(error.nmed, &SamplingIntervals::nmed, 100),
          metric(error.mean_error, &SamplingIntervals::mean_error),
          metric(error.mae, &SamplingIntervals::mae),
          metric(error.mse, &SamplingIntervals::mse),
          fmt::format("{}{}", error.intervals ? "≥" : "", error.max_error),
          power(&PowerReport::area_um2),
          power(&PowerReport::delay_ps),
          power(&PowerReport::power_uw),
          power(&PowerReport::power_ratio),
          show(figures.workload_uw),
          show(figures.workload_ratio)};
}

}  // namespace

Table comparison_table(const std::vector<MultiplierFigures>& multipliers) {
  Table table{{"Multiplier", "Bits", "Error rate %", "NMED %", "Mean error", "MAE", "MSE",
               "Max error", "Area µm²", "Delay ps", "Power µW", "Power ratio", "Workload µW",
               "Workload ratio"}};
  for (const MultiplierFigures& figures : multipliers) table.push_back(comparison_row(figures));
  while (table.size() > 1 && std::all_of(table.begin() + 1, table.end(), [](const auto& row) {
           return row.size() > 1 && row.back() == kNoFigure;
         })) {
    for (auto& row : table) row.pop_back();
  }
  return table;
}

std::string comparison_page(const std::vector<MultiplierFigures>& multipliers,
                            const std::string& conditions) {
  std::string markup = html_table(comparison_table(multipliers)) + html_paragraph(conditions);
  PlotSeries measured{.labelled = true};
  std::string maps;
  for (const MultiplierFigures& figures : multipliers) {
    maps += html_figure(svg_heat_map(error_map(figures.multiplier)), figures.multiplier.name);
    if (!figures.power) continue;
    const Figure& ratio = figures.power->power_ratio;
    measured.points.push_back(
        {100 * figures.error.nmed, ratio.mean, figures.multiplier.name, ratio.spread});
  }
  if (!measured.points.empty()) {
    markup +=
        html_section("Power against error",
                     html_figure(svg_plot({{"NMED %", true}, {"Power ratio"}, {measured}}),
                                 "Lower left is better. Bars show the spread over orderings."));
  }
  markup += html_section(
      "Errors",
      html_paragraph("The product less the exact one. Each map has its own scale.") + maps);
  return html_page("Multipliers", markup);
}

}  // namespace lutra

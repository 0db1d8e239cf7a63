#pragma once

#include <optional>
#include <string>
#include <vector>

#include "circuit/error_metrics.h"
#include "power/power_meter.h"
#include "report/table.h"

namespace lutra {

/// What is known of one multiplier.
struct MultiplierFigures {
  Multiplier multiplier;
  ErrorMetrics error;
  std::optional<PowerReport> power;      ///< On uniform operands.
  std::optional<Figure> workload_uw;     ///< On a given stream of operands.
  std::optional<Figure> workload_ratio;  ///< Over the baseline on the same stream.
};

/// A row for each multiplier, without the columns that none has a figure for.
Table comparison_table(const std::vector<MultiplierFigures>& multipliers);

/// A page with that table, a plot of power against error, and error heat maps. `conditions` says
/// how the figures were taken.
std::string comparison_page(const std::vector<MultiplierFigures>& multipliers,
                            const std::string& conditions);

}  // namespace lutra

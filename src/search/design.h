#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "search/evaluator.h"

namespace lutra {

/// Multipliers, and a model fitted to them.
struct Design {
  std::string method;  ///< "search", "exact narrow", "candidate", "tram" or "retrain".
  Assignment assignment;
  std::shared_ptr<FittedModel> model;
  std::vector<TrainingCurve> curves;  ///< Empty if it is untrained.
  std::optional<Validation> validation;
  double modelled_power_ratio = 0;  ///< As the search saw it.
  double cost = 0;
  bool meets_budget = false;

  /// The circuit's name, or how many there are.
  std::string name() const {
    return assignment.circuits.size() == 1
               ? assignment.circuits[0].multiplier.name
               : std::to_string(assignment.circuits.size()) + " circuits, by layer";
  }
};

inline constexpr const char* kRivalMethod = "exact narrow";

}  // namespace lutra

#pragma once

#include <string>
#include <vector>

namespace lutra {

/// One stage of training, with a value for each epoch.
struct TrainingCurve {
  std::string stage;
  std::vector<double> loss;
  std::vector<double> metric;  ///< Empty if the stage has none.
};

}  // namespace lutra

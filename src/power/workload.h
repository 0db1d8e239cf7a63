#pragma once

#include <functional>
#include <vector>

#include "power/dataflow.h"
#include "power/hardware.h"
#include "power/stimulus.h"

namespace lutra {

/// One multiplication of a layer: activation [row][k] by weight [output][k].
struct Term {
  int row = 0;
  int output = 0;
  int k = 0;
};

/// Two multiplications that one multiplier does in consecutive cycles.
struct Step {
  Term before;
  Term after;
};

/// Steps drawn evenly from all that the array takes in a layer, for a batch of one input. `rows` is
/// the number of activation rows at hand.
///
/// Weight-stationary, a multiplier keeps a weight while all of the layer's rows pass, and then
/// takes the weight one array height further along k. Output-stationary, it runs along k for one
/// output, and then moves one array height further down the rows.
std::vector<Step> sample_steps(const HardwareLayer& layer, int rows, const ArraySettings& array,
                               int count, std::uint64_t seed);

/// How a value changes in each step.
std::vector<Change> changes_of(const std::vector<Step>& steps,
                               const std::function<std::int64_t(const Term&)>& value);

/// A multiplier's inputs in those steps.
Stimulus operand_stimulus(const HardwareLayer& layer, const LayerCodes& codes,
                          const Operands& operands, const std::vector<Step>& steps);

/// How many outputs use an activation at once, on average over the layer's tiles.
double outputs_sharing(const HardwareLayer& layer, const ArraySettings& array);

}  // namespace lutra

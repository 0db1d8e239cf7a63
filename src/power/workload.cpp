#include "power/workload.h"

#include <algorithm>
#include <random>

namespace lutra {
namespace {

/// The same place in the next tile, or in the first after the last.
int next_tile(int index, int tile, int size) {
  return index + tile < size ? index + tile : index % tile;
}

}  // namespace

std::vector<Step> sample_steps(const HardwareLayer& layer, int rows, const ArraySettings& array,
                               int count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t limit) {
    return static_cast<int>(random() % std::max<std::int64_t>(1, limit));
  };
  const std::int64_t rows_an_input =
      layer.multiplications / layer.groups / layer.outputs / layer.depth;
  std::vector<Step> steps(count);
  for (auto& [before, after] : steps) {
    before = after = {below(rows - 1), below(layer.outputs), below(layer.depth)};
    if (array.dataflow == Dataflow::kOutputStationary) {
      after.k = next_tile(before.k, 1, layer.depth);
      if (after.k > 0) continue;
      if (rows_an_input > array.rows) {
        after.row = (before.row + array.rows) % rows;
      } else {
        after.output = next_tile(before.output, array.columns, layer.outputs);
      }
    } else if (below(rows_an_input) > 0) {
      after.row = (before.row + 1) % rows;
    } else {
      after.k = next_tile(before.k, array.rows, layer.depth);
      if (after.k <= before.k)
        after.output = next_tile(before.output, array.columns, layer.outputs);
      if (rows_an_input > 1) after.row = below(rows);
    }
  }
  return steps;
}

std::vector<Change> changes_of(const std::vector<Step>& steps,
                               const std::function<std::int64_t(const Term&)>& value) {
  std::vector<Change> changes(steps.size());
  std::ranges::transform(steps, changes.begin(), [&](const Step& step) {
    return Change{value(step.before), value(step.after)};
  });
  return changes;
}

Stimulus operand_stimulus(const HardwareLayer& layer, const LayerCodes& codes,
                          const Operands& operands, const std::vector<Step>& steps) {
  const auto pattern = [&](const Term& term) {
    return operands.pattern(codes.weights[term.output * layer.depth + term.k],
                            codes.activations[term.row * layer.depth + term.k]);
  };
  return Stimulus().add_port(operands.total_bits(), changes_of(steps, pattern));
}

double outputs_sharing(const HardwareLayer& layer, const ArraySettings& array) {
  const int tiles = (layer.outputs + array.columns - 1) / array.columns;
  return static_cast<double>(layer.outputs) / tiles;
}

}  // namespace lutra

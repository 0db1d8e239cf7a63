#pragma once

namespace lutra {

enum class Dataflow { kWeightStationary, kOutputStationary };

/// The array of multipliers that runs the layers. Each column works on one output channel, and an
/// activation is broadcast along a row.
struct ArraySettings {
  Dataflow dataflow = Dataflow::kWeightStationary;
  int rows = 16;
  int columns = 16;
};

}  // namespace lutra

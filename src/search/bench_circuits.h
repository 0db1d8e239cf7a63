#pragma once

#include "base/bench.h"
#include "base/parallel.h"

namespace lutra {

/// Tabulating, scoring and mapping multipliers, and estimating their power.
void bench_circuits(Bench& bench, const Parallel& parallel);

}  // namespace lutra

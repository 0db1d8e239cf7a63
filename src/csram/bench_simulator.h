#pragma once

#include "base/bench.h"
#include "base/parallel.h"

namespace lutra::csram {

/// Design points as they grow, sweeps, and real tokens beside the host's own decoder.
void bench_simulator(Bench& bench, const Parallel& parallel);

}  // namespace lutra::csram

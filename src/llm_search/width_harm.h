#pragma once

#include "llm/perplexity.h"
#include "llm/quantize.h"

namespace lutra::llm {

using ByWidth = std::array<double, kMaxCodeBits + 1>;

/// The divergence, in nats a token, that each matrix would cause at each width, by rounding both
/// its weights and its inputs. It is a second-order estimate from one backward pass for each chunk.
std::map<MatrixId, ByWidth> estimate_harm(const Model& model, const Chunks& chunks,
                                          const Importance& importance, std::uint64_t seed,
                                          const Parallel& parallel, const Progress& progress);

}  // namespace lutra::llm

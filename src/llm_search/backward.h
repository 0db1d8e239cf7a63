#pragma once

#include "llm/decoder.h"
#include "llm_search/float_view.h"

namespace lutra::llm {

/// One matrix's part in a backward pass. Each view has a row for each token.
struct MatrixGradients {
  MatrixId id;
  FloatView inputs;
  /// The share that comes through this matrix alone.
  FloatView of_inputs;
  FloatView of_results;
};

/// Replaces a token's logits by the gradient of a loss with respect to them.
using LogitsGradient = std::function<void(int token, std::span<float> logits)>;

/// Runs one sequence forward and back, taking the decoder's roundings as exact. `take` sees every
/// matrix, last first. Gives the gradient of the embedded tokens, [token][width]. The model must
/// hold its file's weights. Throws InputError if the activations do not fit in memory.
std::vector<float> backpropagate(const Model& model, std::span<const Token> tokens,
                                 const LogitsGradient& loss,
                                 const std::function<void(const MatrixGradients&)>& take,
                                 const Parallel& parallel);

}  // namespace lutra::llm

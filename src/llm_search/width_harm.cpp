#include "llm_search/width_harm.h"

#include <cmath>
#include <numeric>
#include <random>

#include "gemv/reference.h"
#include "llm/row_quantizer.h"
#include "llm_search/backward.h"

namespace lutra::llm {
namespace {

/// Rows of a matrix that are quantised to stand for the rest.
constexpr int kSampleRows = 48;

/// The Fisher information of a matrix's weights, taken as rows[r] * places[k] / the sum of either.
struct Sensitivity {
  std::vector<double> rows;
  std::vector<double> places;
  /// Twice the divergence from rounding the inputs, by the length of their blocks.
  std::map<int, double> of_inputs;
};

double sum_of_squares(std::span<const float> values) {
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0F);
}

void add_squares(std::span<const float> values, double factor, std::vector<double>& sums) {
  sums.resize(values.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * values[i] * values[i];
}

void add_gradients(const MatrixGradients& gradients, Sensitivity& sums) {
  for (int t = 0; t < gradients.inputs.rows; ++t) {
    const std::span inputs = gradients.inputs.row(t);
    add_squares(gradients.of_results.row(t), sum_of_squares(inputs), sums.rows);
    add_squares(inputs, sum_of_squares(gradients.of_results.row(t)), sums.places);
    for (auto& [block, sum] : sums.of_inputs) {
      const QuantizedColumn rounded(inputs, block);
      for (std::size_t k = 0; k < inputs.size(); ++k) {
        const double change =
            gradients.of_inputs(t, k) * (rounded.codes[k] * rounded.scales[k / block] - inputs[k]);
        sum += change * change;
      }
    }
  }
}

/// A random gradient whose covariance is the Hessian of the divergence, diag(p) - p p'. Signs give
/// it with less noise than a sampled token does.
void draw_gradient(std::span<float> logits, std::mt19937_64& random) {
  const float total = exponentiate(logits, 1).sum;
  std::uint64_t signs = 0;
  float sum = 0;
  for (std::size_t i = 0; i < logits.size(); ++i, signs >>= 1) {
    if (i % 64 == 0) signs = random();
    logits[i] = std::sqrt(logits[i] / total) * (1 - 2 * static_cast<int>(signs & 1));
    sum += logits[i];
  }
  for (float& root : logits) root -= root * root * sum;
}

double weighted_squares(std::span<const float> values, std::span<const double> costs) {
  return std::transform_reduce(values.begin(), values.end(), costs.begin(), 0.0, std::plus(),
                               [](double value, double cost) { return cost * value * value; });
}

/// Adds the squared errors of one row at each width, weighted by `costs` and times `factor`.
void add_errors(std::span<const float> weights, std::span<const float> importance,
                std::span<const double> costs, double factor, ByWidth& sums) {
  std::vector<float> errors(weights.size());
  for (int bits = kMinCodeBits; bits <= kMaxCodeBits; ++bits) {
    CodeRow row(format_of_width(bits), weights.size());
    quantize_row(weights, importance, row);
    row.expand(errors);
    std::ranges::transform(errors, weights, errors.begin(), std::minus());
    sums[bits] += factor * weighted_squares(errors, costs);
  }
}

/// Twice the divergence. Rows are sampled in proportion to the harm of losing them altogether.
ByWidth matrix_harm(const ModelFile& file, MatrixId id, const Sensitivity& sensitivity,
                    std::span<const float> importance) {
  std::vector<float> weights(sensitivity.places.size());
  std::vector<double> running(sensitivity.rows.size());
  for (std::size_t r = 0; r < running.size(); ++r) {
    file.read_floats(id, r, weights);
    running[r] = sensitivity.rows[r] * weighted_squares(weights, sensitivity.places);
  }
  std::partial_sum(running.begin(), running.end(), running.begin());
  const double total = std::reduce(sensitivity.rows.begin(), sensitivity.rows.end());
  const double step = running.back() / kSampleRows;
  ByWidth harm{};
  for (int pick = 0; pick < kSampleRows && step > 0; ++pick) {
    const auto found = std::ranges::upper_bound(running, (pick + 0.5) * step);
    file.read_floats(id, found - running.begin(), weights);
    add_errors(weights, importance, sensitivity.places,
               step / (total * weighted_squares(weights, sensitivity.places)), harm);
  }
  for (int bits = kMinCodeBits; bits <= kMaxCodeBits; ++bits) {
    harm[bits] += sensitivity.of_inputs.at(format_of_width(bits).block);
  }
  return harm;
}

/// A tied output matrix does harm as the embedding too.
void add_embedding_harm(const Model& model, std::span<const Token> tokens,
                        const FloatView& gradients, std::span<const float> importance,
                        ByWidth& sums) {
  std::map<Token, std::vector<double>> costs;
  for (int t = 0; t < gradients.rows; ++t) add_squares(gradients.row(t), 1, costs[tokens[t]]);
  std::vector<float> weights(gradients.columns);
  for (const auto& [token, cost] : costs) {
    model.embed(token, weights);
    add_errors(weights, importance, cost, 1, sums);
  }
}

}  // namespace

std::map<MatrixId, ByWidth> estimate_harm(const Model& model, const Chunks& chunks,
                                          const Importance& importance, std::uint64_t seed,
                                          const Parallel& parallel, const Progress& progress) {
  const std::vector<MatrixId> ids = model.config().matrices();
  std::map<MatrixId, Sensitivity> sensitivities;
  std::map<MatrixId, ByWidth> harm;
  for (const MatrixId id : ids) {
    for (int bits = kMinCodeBits; bits <= kMaxCodeBits; ++bits) {
      sensitivities[id].of_inputs[format_of_width(bits).block] = 0;
    }
    harm[id] = {};
  }
  std::mt19937_64 random(seed);
  double scored = 0;
  for (int done = 0; const std::vector<Token>& chunk : chunks) {
    // Like perplexity, this scores a chunk's second half.
    const auto loss = [&](int token, std::span<float> logits) {
      if (token < std::ssize(chunk) / 2) {
        std::ranges::fill(logits, 0);
      } else {
        draw_gradient(logits, random);
        ++scored;
      }
    };
    const auto add = [&](const MatrixGradients& found) {
      add_gradients(found, sensitivities.at(found.id));
    };
    std::vector<float> embedded = backpropagate(model, chunk, loss, add, parallel);
    if (model.config().tied) {
      add_embedding_harm(model, chunk, FloatView::of(embedded, model.config().width),
                         importance.at(kOutputId), harm[kOutputId]);
    }
    progress("backward passes", ++done, std::ssize(chunks), "");
  }
  parallel.for_each(ids.size(), [&](std::int64_t index) {
    const MatrixId id = ids[index];
    ByWidth& sums = harm.at(id);
    std::ranges::transform(
        sums, matrix_harm(model.file, id, sensitivities.at(id), importance.at(id)), sums.begin(),
        [&](double a, double b) { return (a + b) / (2 * scored); });
  });
  return harm;
}

}  // namespace lutra::llm

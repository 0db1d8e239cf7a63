#include "llm_search/backward.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "llm_search/stages.h"

namespace lutra::llm {
namespace {

using Floats = std::vector<float>;

/// Rows of weights that are read from the file at a time.
constexpr int kSlabRows = 512;

float dot(std::span<const float> left, const float* right) {
  return std::transform_reduce(left.begin(), left.end(), right, 0.0F);
}

void add_to(std::span<float> sums, const float* terms) {
  std::ranges::transform(sums, std::span(terms, sums.size()), sums.begin(), std::plus());
}

/// Turns the gradient of rms_norm's result into that of its input.
void back_through_norm(std::span<const float> input, std::span<const float> weights, float epsilon,
                       float* gradient) {
  const std::size_t size = input.size();
  const float mean_square = dot(input, input.data()) / size + epsilon;
  for (std::size_t i = 0; i < size; ++i) gradient[i] *= weights[i];
  const float along = dot(input, gradient) / (size * mean_square);
  const float scale = 1 / std::sqrt(mean_square);
  for (std::size_t i = 0; i < size; ++i) gradient[i] = scale * (gradient[i] - along * input[i]);
}

/// The first matrix that takes the same inputs.
MatrixId first_beside(MatrixId id) {
  const auto with_role = [&](const auto& stage) { return std::ranges::count(stage, id.role) > 0; };
  return {id.layer, std::ranges::find_if(stages(), with_role)->front()};
}

/// One head's operands, or their gradients.
struct Head {
  FloatView queries;
  FloatView keys;
  FloatView values;
};

void back_through_head(const Head& head, const FloatView& of_results, const Head& gradients) {
  const int tokens = head.queries.rows;
  const float scale = 1 / std::sqrt(static_cast<float>(head.queries.columns));
  // Queries go a block at a time, so that keys from their future are mostly skipped.
  for (int first = 0; first < tokens; first += kStripRows) {
    const int seen = std::min(tokens, first + kStripRows);
    const int count = seen - first;
    Floats both(std::size_t{2} * count * seen);
    const FloatView weights = FloatView::of(both, seen).some_rows(0, count);
    const FloatView of_scores = FloatView::of(both, seen).some_rows(count, count);
    const FloatView queries = head.queries.some_rows(first, count);
    const FloatView incoming = of_results.some_rows(first, count);
    add_product(queries, head.keys.some_rows(0, seen).transposed(), weights);
    add_product(incoming, head.values.some_rows(0, seen).transposed(), of_scores);
    for (int q = 0; q < count; ++q) {
      const std::span past = weights.row(q).first(first + q + 1);
      const float total = exponentiate(past, scale).sum;
      std::ranges::fill(weights.row(q).subspan(past.size()), 0);
      for (float& weight : past) weight /= total;
      const float mean = dot(past, &of_scores(q, 0));
      for (int k = 0; k < seen; ++k) {
        of_scores(q, k) = scale * weights(q, k) * (of_scores(q, k) - mean);
      }
    }
    add_product(of_scores, head.keys.some_rows(0, seen), gradients.queries.some_rows(first, count));
    add_product(of_scores.transposed(), queries, gradients.keys.some_rows(0, seen));
    add_product(weights.transposed(), incoming, gradients.values.some_rows(0, seen));
  }
}

class BackwardPass {
 public:
  BackwardPass(const Model& model, std::span<const Token> tokens,
               const std::function<void(const MatrixGradients&)>& take, const Parallel& parallel)
      : model_(model),
        config_(model.config()),
        tokens_(tokens.size()),
        take_(take),
        parallel_(parallel),
        rope_(model.file, tokens_),
        turns_(zeros(rope_.dimensions())),
        of_residual_(zeros(config_.width)) {
    for (int t = 0; t < tokens_; ++t) rope_.turns_at(t, turns_at(t).data());
    record_products(tokens);
    record_residuals(tokens);
  }

  Floats run(const LogitsGradient& loss) {
    const FloatView logits = results(kOutputId);
    for (int t = 0; t < tokens_; ++t) loss(t, logits.row(t));
    back_through_branch({kOutputId}, model_.output_norm);
    for (int layer = config_.layers - 1; layer >= 0; --layer) {
      back_through_feed_forward(layer);
      back_through_attention(layer);
    }
    return of_residual_;
  }

 private:
  Floats zeros(std::size_t width) const { return Floats(tokens_ * width); }
  FloatView view(Floats& values) const { return FloatView::of(values, values.size() / tokens_); }
  /// A product's results, until the pass reaches it and leaves their gradient there.
  FloatView results(MatrixId id) { return view(results_.at(id)); }
  std::span<float> turns_at(int token) { return view(turns_).row(token); }

  void record_products(std::span<const Token> tokens) {
    double floats = 0;
    for (const MatrixId id : config_.matrices()) {
      floats += config_.shape(id.role).rows + config_.shape(id.role).depth;
    }
    naming_file(model_.file.path(), [&] {
      require_memory(model_.weight_bytes() + floats * tokens_ * sizeof(float),
                     "its weights and a backward pass");
    });
    Gemv gemv(Kernel::kAuto, parallel_);
    const auto record = [&](const ProductCall& call) {
      gemv.multiply({{Product{&call.matrix, call.results.data()}}}, call.inputs.data(),
                    call.columns);
      const auto append = [&](Floats& all, std::span<const float> more) {
        all.reserve(more.size() / call.columns * tokens_);
        all.insert(all.end(), more.begin(), more.end());
      };
      if (first_beside(call.id) == call.id) append(inputs_[call.id], call.inputs);
      append(results_[call.id], call.results);
      return true;
    };
    std::vector<Input> inputs;
    for (const Token token : tokens) inputs.push_back({token, 0, true});
    Decoder(model_, 1, tokens_, {.parallel = parallel_, .hook = record})
        .run(inputs, [](std::size_t, std::span<float>) {});
    for (const auto& [id, linear] : model_.linears) {
      if (linear.bias.empty()) continue;
      for (int t = 0; t < tokens_; ++t) add_to(results(id).row(t), linear.bias.data());
    }
  }

  void record_residuals(std::span<const Token> tokens) {
    Floats residual = zeros(config_.width);
    for (int t = 0; t < tokens_; ++t) model_.embed(tokens[t], view(residual).row(t));
    for (const MatrixId id : config_.matrices()) {
      if (id.role == Role::kAttentionOutput || id.role == Role::kDown) {
        add_to(residual, results_.extract(id).mapped().data());
      } else if (first_beside(id) == id) {
        residuals_[id] = residual;
      }
    }
  }

  /// Gives the gradient of the inputs.
  Floats back_through_product(MatrixId id, const FloatView& of_results) {
    const int depth = config_.shape(id.role).depth;
    Floats of_inputs = zeros(depth);
    for (int first = 0; first < of_results.columns; first += kSlabRows) {
      const int count = std::min(kSlabRows, of_results.columns - first);
      slab_.resize(std::size_t{1} * count * depth);
      model_.file.read_floats(id, first, slab_);
      parallel_.for_each(parallel_.threads, [&](std::int64_t part) {
        const int begin = part * tokens_ / parallel_.threads;
        const int size = (part + 1) * tokens_ / parallel_.threads - begin;
        add_product(of_results.some_columns(first, count).some_rows(begin, size),
                    FloatView::of(slab_, depth), view(of_inputs).some_rows(begin, size));
      });
    }
    take_({id, view(inputs_.at(first_beside(id))), view(of_inputs), of_results});
    return of_inputs;
  }

  /// From the results of the products that read a norm, back to the residual stream.
  void back_through_branch(std::initializer_list<MatrixId> ids, const Floats& norm) {
    Floats gradient = zeros(config_.width);
    for (const MatrixId id : ids) add_to(gradient, back_through_product(id, results(id)).data());
    const FloatView residual = view(residuals_.at(first_beside(*ids.begin())));
    for (int t = 0; t < tokens_; ++t) {
      back_through_norm(residual.row(t), norm, config_.norm_epsilon, &view(gradient)(t, 0));
    }
    add_to(of_residual_, gradient.data());
  }

  void back_through_feed_forward(int layer) {
    const Floats incoming = back_through_product({layer, Role::kDown}, view(of_residual_));
    Floats& gates = results_.at({layer, Role::kGate});
    Floats& ups = results_.at({layer, Role::kUp});
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      const float sigmoid = 1 / (1 + std::exp(-gates[i]));
      const float silu = gates[i] * sigmoid;
      gates[i] = incoming[i] * ups[i] * (sigmoid + silu * (1 - sigmoid));
      ups[i] = incoming[i] * silu;
    }
    back_through_branch({{layer, Role::kUp}, {layer, Role::kGate}},
                        model_.norms[layer].feed_forward);
  }

  /// Calls visit(token, the index of a head's first number) for each head of queries or keys.
  template <typename Visit>
  void for_heads(MatrixId id, const Visit& visit) {
    const int width = results(id).columns;
    for (int t = 0; t < tokens_; ++t) {
      for (int first = 0; first < width; first += config_.head_size) {
        visit(t, std::size_t{1} * t * width + first);
      }
    }
  }

  /// Queries or keys as attention sees them.
  Floats rotated(MatrixId id, const Floats& norm) {
    Floats heads = results_.at(id);
    for_heads(id, [&](int t, std::size_t first) {
      if (!norm.empty()) rms_norm(&heads[first], norm, config_.norm_epsilon, &heads[first]);
      if (rope_.applies_to(id.layer)) rope_.rotate(turns_at(t).data(), &heads[first]);
    });
    return heads;
  }

  void back_through_rotation(MatrixId id, const Floats& norm, Floats gradient) {
    Floats turns(rope_.dimensions());
    for_heads(id, [&](int t, std::size_t first) {
      std::ranges::copy(turns_at(t), turns.begin());
      for (float& sine : std::span(turns).subspan(turns.size() / 2)) sine = -sine;
      if (rope_.applies_to(id.layer)) rope_.rotate(turns.data(), &gradient[first]);
      if (norm.empty()) return;
      back_through_norm(std::span(results_.at(id)).subspan(first, norm.size()), norm,
                        config_.norm_epsilon, &gradient[first]);
    });
    results_.at(id) = std::move(gradient);
  }

  void back_through_attention(int layer) {
    const MatrixId query{layer, Role::kQuery};
    const MatrixId key{layer, Role::kKey};
    const MatrixId value{layer, Role::kValue};
    const LayerNorms& norms = model_.norms[layer];
    Floats incoming = back_through_product({layer, Role::kAttentionOutput}, view(of_residual_));
    std::array operands = {rotated(query, norms.query), rotated(key, norms.key),
                           results_.at(value)};
    std::array gradients = {Floats(operands[0].size()), Floats(operands[1].size()),
                            Floats(operands[2].size())};
    const int sharing = config_.heads / config_.kv_heads;
    const auto slice = [&](Floats& all, int head) {
      return view(all).some_columns(head * config_.head_size, config_.head_size);
    };
    parallel_.for_each(config_.kv_heads, [&](std::int64_t kv_head) {
      for (int head = kv_head * sharing; head < (kv_head + 1) * sharing; ++head) {
        const auto part = [&](std::array<Floats, 3>& all) {
          return Head{slice(all[0], head), slice(all[1], kv_head), slice(all[2], kv_head)};
        };
        back_through_head(part(operands), slice(incoming, head), part(gradients));
      }
    });
    back_through_rotation(query, norms.query, std::move(gradients[0]));
    back_through_rotation(key, norms.key, std::move(gradients[1]));
    results_.at(value) = std::move(gradients[2]);
    back_through_branch({value, key, query}, norms.attention);
  }

  const Model& model_;
  const ModelConfig& config_;
  int tokens_;
  const std::function<void(const MatrixGradients&)>& take_;
  const Parallel& parallel_;
  Rope rope_;
  Floats turns_;
  Floats of_residual_;
  Floats slab_;
  std::map<MatrixId, Floats> inputs_;
  std::map<MatrixId, Floats> results_;
  /// The stream before each norm, by the first matrix that reads the norm.
  std::map<MatrixId, Floats> residuals_;
};

}  // namespace

std::vector<float> backpropagate(const Model& model, std::span<const Token> tokens,
                                 const LogitsGradient& loss,
                                 const std::function<void(const MatrixGradients&)>& take,
                                 const Parallel& parallel) {
  return BackwardPass(model, tokens, take, parallel).run(loss);
}

}  // namespace lutra::llm

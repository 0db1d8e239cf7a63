#include <random>

#include "../llm/tiny_model.h"
#include "llm_search/backward.h"
#include "llm_search/width_ladder.h"
#include "llm_search/yardstick.h"
#include "support/support.h"

namespace lutra::llm {
namespace {

std::vector<float> normal_floats(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

/// Sizes that no tile divides, with biases, and norms on the heads.
SeededModel awkward_model() {
  SeededModel seeded{{"qwen3", 2, 72, 100, 4, 2, 24, 601, 256}};
  for (int layer = 0; layer < 2; ++layer) {
    seeded.extra_vectors[layer_tensor(layer, "attn_q_norm.weight")] = 24;
    seeded.extra_vectors[layer_tensor(layer, "attn_k_norm.weight")] = 24;
    seeded.extra_vectors[layer_tensor(layer, "attn_k.bias")] = 48;
    seeded.extra_vectors[layer_tensor(layer, "attn_v.bias")] = 48;
  }
  return seeded;
}

TEST(Backpropagate, AgreesWithFiniteDifferencesOfTheDecoder) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "m.gguf";
  awkward_model().write(path);
  const ModelFile file(path);
  const Model model(file, thread_pool(1));
  const std::vector<Token> tokens = test::some_tokens(131);
  const std::vector<float> slopes = normal_floats(tokens.size() * 601, 1);

  std::map<MatrixId, std::array<std::vector<float>, 2>> found;
  backpropagate(
      model, tokens,
      [&](int token, std::span<float> logits) {
        std::copy_n(&slopes[token * logits.size()], logits.size(), logits.begin());
      },
      [&](const MatrixGradients& matrix) {
        for (int side = 0; const FloatView& view : {matrix.of_inputs, matrix.of_results}) {
          found[matrix.id][side++].assign(view.data, &view(view.rows, 0));
        }
      },
      thread_pool(2));
  ASSERT_EQ(found.size(), model.config().matrices().size());

  for (const auto& [key, gradients] : found) {
    const MatrixId id = key;
    for (const int side : {0, 1}) {
      // A wrong part of the gradient would not raise the loss as it promises.
      const std::vector<float>& gradient = gradients[side];
      const double squares =
          std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
      const auto loss_after = [&](float step) {
        Gemv gemv(Kernel::kAuto, thread_pool(1));
        const float* next = gradient.data();
        const auto nudge = [&](const ProductCall& call) {
          if (call.id != id) return false;
          std::vector inputs(call.inputs.begin(), call.inputs.end());
          for (float& input : inputs) input += side == 0 ? step * *next++ : 0;
          gemv.multiply({{Product{&call.matrix, call.results.data()}}}, inputs.data(),
                        call.columns);
          for (float& result : call.results) result += side == 1 ? step * *next++ : 0;
          return true;
        };
        const std::vector<float> logits =
            test::logits_of(path, tokens, {.parallel = thread_pool(1), .hook = nudge});
        return std::inner_product(logits.begin(), logits.end(), slopes.begin(), 0.0);
      };
      const float step = 0.1 / std::sqrt(squares);
      EXPECT_NEAR((loss_after(step) - loss_after(-step)) / (2 * step * squares), 1, 0.01)
          << id.name() << ", side " << side;
    }
  }
}

TEST(WidthHarm, ForetellsTheDivergence) {
  const TemporaryFolder folder;
  SeededModel seeded = test::tiny_model();
  seeded.write(folder.path() / "m.gguf");
  const ModelFile file(folder.path() / "m.gguf");
  const Parallel parallel = thread_pool(1);
  Model model(file, parallel);
  Chunks chunks(8);
  for (int seed = 0; std::vector<Token>& chunk : chunks) chunk = test::some_tokens(128, seed++);
  const Importance importance = importance_of(measure_inputs(model, chunks, parallel));
  const auto harm = estimate_harm(model, chunks, importance, 0, parallel, silent_progress());
  const Yardstick text(model, chunks, {.parallel = parallel});
  for (const Role role : {Role::kQuery, Role::kUp, Role::kDown, Role::kOutput}) {
    // At 8 bits the inputs' rounding is half of the harm.
    for (const int bits : {4, 8}) {
      const MatrixId id{0, role};
      Matrix original = std::exchange(model.linears.at(id).weights,
                                      quantize_matrix(file, id, bits, importance, parallel));
      EXPECT_NEAR(harm.at(id)[bits] / text.score(model).divergence, 1, 1.0 / 3)
          << id.name() << " at " << bits;
      model.linears.at(id).weights = std::move(original);
    }
  }
}

TEST(WidthLadder, GivesBitsWhereTheyHelpOrAreFree) {
  const ModelConfig config = test::tiny_model().config;
  std::map<MatrixId, ByWidth> harm;
  for (const MatrixId id : config.matrices()) {
    for (int bits = kMinCodeBits; bits <= kMaxCodeBits; ++bits) {
      harm[id][bits] =
          std::pow(0.25, bits) * (id.layer == 1 ? 16 : 1) / (id.role == Role::kUp ? 9 : 1);
    }
  }
  // The gate and the up matrix take as long as the wider of them.
  const auto cost = [](const WidthPlan& plan) {
    double sum = 0;
    for (const auto& [id, bits] : plan) {
      if (id.role == Role::kUp) continue;
      sum += id.role == Role::kGate ? std::max(bits, plan.at({id.layer, Role::kUp})) : bits;
    }
    return sum;
  };
  std::vector<WidthPlan> plans;
  for (const WidthRung& rung : width_ladder(2, harm, cost, thread_pool(2))) {
    plans.push_back(rung.plan);
  }
  EXPECT_TRUE(std::ranges::is_sorted(plans, {}, cost));
  EXPECT_EQ(plans.back(), uniform_plan(2, kMaxCodeBits));
  int in_the_middle = 0;
  for (const WidthPlan& plan : plans) {
    EXPECT_EQ(plan.at({0, Role::kUp}), plan.at({0, Role::kGate}));
    const int bits = plan.at({0, Role::kDown});
    if (bits < 3 || bits > 6) continue;
    EXPECT_EQ(plan.at({1, Role::kDown}), bits + 2);
    ++in_the_middle;
  }
  EXPECT_GE(in_the_middle, 4);
}

}  // namespace
}  // namespace lutra::llm

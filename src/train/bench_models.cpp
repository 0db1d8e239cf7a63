#include <fmt/format.h>

#include "circuit/generators.h"
#include "data/dataset.h"
#include "graph/shapes.h"
#include "train/bench.h"
#include "train/network.h"
#include "train/onnx_operators.h"

namespace lutra {
namespace {

/// DeiT-S's blocks, with random weights, as PyTorch exports them.
class Transformer {
 public:
  static constexpr std::int64_t kTokens = 197;
  static constexpr std::int64_t kWidth = 384;
  static constexpr std::int64_t kHeads = 6;

  explicit Transformer(int blocks) {
    std::string x = "tokens";
    graph_.opset = 20;
    graph_.inputs = {{x, {Graph::kAnySize, kTokens, kWidth}}};
    for (int block = 0; block < blocks; ++block) {
      x = add("Add", {x, linear(attention(normalised(x)), kWidth, kWidth)});
      const std::string hidden = add("Gelu", {linear(normalised(x), kWidth, 4 * kWidth)});
      x = add("Add", {x, linear(hidden, 4 * kWidth, kWidth)});
    }
    const std::string pooled = add("ReduceMean", {normalised(x), constant(at::tensor(1L))});
    graph_.output = {linear(pooled, kWidth, 1000)};
  }

  const Graph& graph() const { return graph_; }

 private:
  std::string add(const char* op, std::vector<std::string> inputs,
                  std::map<std::string, Attribute> attributes = {}) {
    std::string name = fmt::format("node{}", graph_.nodes.size());
    graph_.nodes.push_back({op, name, std::move(inputs), {name}, std::move(attributes)});
    return name;
  }

  std::string constant(const Tensor& value) {
    std::string name = fmt::format("constant{}", graph_.constants.size());
    graph_.constants[name] = to_constant(value);
    return name;
  }

  std::string linear(const std::string& x, std::int64_t from, std::int64_t to) {
    const std::string product =
        add("MatMul", {x, constant(at::randn({from, to}) / std::sqrt(from))});
    return add("Add", {product, constant(at::randn({to}))});
  }

  std::string normalised(const std::string& x) {
    return add("LayerNormalization",
               {x, constant(at::ones({kWidth})), constant(at::zeros({kWidth}))});
  }

  std::string attention(const std::string& x) {
    const auto heads = [&](const Shape& order) {
      const std::string shape = constant(at::tensor(Shape{0, 0, kHeads, -1}));
      return add("Transpose", {add("Reshape", {linear(x, kWidth, kWidth), shape})},
                 {{"perm", order}});
    };
    const Shape by_head = {0, 2, 1, 3};
    const std::string queries = add("Mul", {heads(by_head), constant(at::scalar_tensor(0.125))});
    const std::string shares = add("Softmax", {add("MatMul", {queries, heads({0, 2, 3, 1})})});
    const std::string mixed =
        add("Transpose", {add("MatMul", {shares, heads(by_head)})}, {{"perm", by_head}});
    return add("Reshape", {mixed, constant(at::tensor(Shape{0, 0, -1}))});
  }

  Graph graph_;
};

class RandomTokens : public Examples {
 public:
  explicit RandomTokens(std::int64_t count)
      : tokens_(at::randn({count, Transformer::kTokens, Transformer::kWidth})) {}

  std::int64_t size() const override { return tokens_.size(0); }
  Inputs inputs(Indices indices, std::optional<std::uint64_t> /*seed*/) const override {
    return {tokens_.index_select(0, at::tensor(at::IntArrayRef(indices.data(), indices.size())))};
  }
  Tensor labels(Indices /*indices*/) const override { return {}; }

 private:
  Tensor tokens_;
};

/// Reading the examples, the float operators and the quantisers all count, on both sides.
void time_model(Bench& bench, const std::string& name, const char* target, const ModelTask& task,
                const IntegerModel& model) {
  double multiplications = 1;
  for (const WeightLayer& layer : task.model->layers()) multiplications += layer.multiplications;
  const double affordable = std::clamp(1.1e10 / multiplications, 1.0, bench.quick ? 16.0 : 256.0);
  const std::vector<std::int64_t> indices =
      shuffled_indices(task.test->size(), task.seed, affordable);
  const double count = indices.size();
  std::array<std::vector<Tensor>, 2> outputs;
  const auto with = [&](bool plain_loop) {
    return [&, plain_loop] {
      outputs[plain_loop].clear();
      for (Indices rest = indices; !rest.empty();) {
        const Indices pass = rest.first(std::min(std::ssize(rest), task.pass_size()));
        outputs[plain_loop].push_back(model.run(task.test->inputs(pass, {}), plain_loop));
        rest = rest.subspan(pass.size());
      }
    };
  };
  const auto seconds = bench.best_seconds(name, {with(false), with(true)});
  if (!at::cat(outputs[0]).equal(at::cat(outputs[1]))) {
    throw std::runtime_error(name + ": the logits differ");
  }
  bench.rows.push_back(
      {name, "images/s", count / seconds[0], "plain loop", count / seconds[1], target});
}

/// With so few rows, the fixed costs of each call show.
void time_one_example(Bench& bench, const ModelTask& task, const IntegerModel& model) {
  const Inputs example = task.test->inputs(all_indices(1), {});
  bench.compare(
      "  on one example", [&] { model.run(example); }, "plain loop",
      [&] { model.run(example, true); }, "under 1");
}

}  // namespace

void bench_whole_models(Bench& bench, const ModelTask& task, const Multiplier& multiplier) {
  const c10::NoGradGuard no_gradients;
  const IntegerModel model = quickly_calibrated(task, multiplier).freeze();
  time_model(bench, "eval with " + multiplier.name, "8 or more", task, model);
  time_one_example(bench, task, model);

  const int blocks = bench.quick ? 1 : 2;
  const auto tokens = std::make_shared<RandomTokens>(bench.quick ? 1 : 8);
  const auto network = std::make_shared<Network>(
      Network::load(Transformer(blocks).graph(), RandomTokens(2).inputs(all_indices(2), {}), {}));
  const ModelTask transformer{network, nullptr, tokens, tokens,
                              std::vector(network->layers().size(), true)};
  const std::string name = fmt::format("transformer, {} of DeiT-S's blocks", blocks);
  // Errors of up to 8 bits leave the products no structure, and the activations their usual spread.
  ProductTable rough = exact_table({});
  const ProductTable noise = random_table();
  for (std::size_t i = 0; i < rough.products.size(); ++i)
    rough.products[i] += noise.products[i] % 256;
  time_model(bench, name + ", noisy 8x8 table", "5 or more", transformer,
             quickly_calibrated(transformer, multiplier_from_table("noisy", rough)).freeze());
  const Multiplier designed = generate_multiplier({.operands = kDesignedWidths, .truncate = 2});
  time_model(bench, fmt::format("{}, {} circuit", name, kDesignedWidths.name()), "10 or more",
             transformer, quickly_calibrated(transformer, designed).freeze());
}

}  // namespace lutra

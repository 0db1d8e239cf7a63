#include <fmt/format.h>

#include "circuit/generators.h"
#include "kernels/table_conv.h"
#include "train/bench.h"

namespace lutra {
namespace {

struct Codes {
  Tensor activations;
  Tensor weights;
};

Codes uniform_codes(const Operands& operands, const ConvShape& shape) {
  return {at::randint(operands.activation_codes(), {shape.pixels() * shape.channels}, at::kByte),
          at::randint(operands.weight_codes(), {shape.outputs * shape.depth()}, at::kByte)};
}

/// The codes that a model's inner layers meet.
class ModelCodes {
 public:
  ModelCodes(const IntegerModel& model, const Inputs& inputs) {
    model.network->run(inputs, [&](std::size_t index, const LayerInput& input) {
      return model.layers[index].apply(input, [&](const IntegerConv& conv, const Tensor& x) {
        if (index > 0 || model.layers.size() == 1) {
          activations_.push_back(conv.quantize(x).permute({0, 2, 3, 1}).flatten());
          weights_.push_back(conv.codes.permute({0, 2, 3, 1}).flatten());
        }
        return conv.run(x);
      });
    });
  }

  Codes filling(const ConvShape& shape) const {
    return {filled(activations_, shape.pixels() * shape.channels),
            filled(weights_, shape.outputs * shape.depth())};
  }

 private:
  static Tensor filled(const std::vector<Tensor>& parts, std::int64_t count) {
    const std::int64_t share = count / std::ssize(parts) + 1;
    std::vector<Tensor> shares;
    shares.reserve(parts.size());
    for (const Tensor& part : parts) {
      shares.push_back(part.repeat(share / part.numel() + 1).narrow(0, 0, share));
    }
    return at::cat(shares);
  }

  std::vector<Tensor> activations_;
  std::vector<Tensor> weights_;
};

PackedTable designed_table() {
  return PackedTable(generate_multiplier({.operands = kDesignedWidths, .truncate = 2}).table());
}

Bench::Action product(decltype(&table_conv) kernel, const PackedTable& table,
                      const ConvShape& shape, const Codes& codes, std::vector<std::int32_t>& sums) {
  sums.resize(shape.rows() * shape.outputs);
  return [&, kernel] {
    kernel(table, shape,
           {codes.activations.const_data_ptr<std::uint8_t>(),
            codes.weights.const_data_ptr<std::uint8_t>(), 0, sums.data()},
           torch_pool());
  };
}

/// Returns the kernel's multiplications a second.
double time_product(Bench& bench, const char* kind, const std::string& operands, const char* target,
                    const PackedTable& table, const ConvShape& shape, const Codes& codes) {
  std::vector<std::int32_t> fast;
  std::vector<std::int32_t> plain;
  const std::string name =
      fmt::format("{} {}x{}x{}, {}", kind, shape.rows(), shape.outputs, shape.depth(), operands);
  const auto seconds =
      bench.best_seconds(name, {product(table_conv, table, shape, codes, fast),
                                product(plain_table_conv, table, shape, codes, plain)});
  if (fast != plain) throw std::runtime_error(name + ": the kernel's sums are wrong");
  const double billions = shape.multiplications() / 1e9;
  bench.rows.push_back(
      {name, "GMAC/s", billions / seconds[0], "plain loop", billions / seconds[1], target});
  return shape.multiplications() / seconds[0];
}

/// A layer as the program and the Python package run it, from floats to floats.
void time_layer(Bench& bench, const char* kind, const PackedTable& table, const ConvShape& shape) {
  const Codes codes = uniform_codes(table.operands(), shape);
  time_product(bench, kind, table.operands().name(), "1.5 or more", table, shape, codes);
  const auto axes = [&](int ConvAxis::* member) {
    return std::array<std::int64_t, 2>{shape.y.*member, shape.x.*member};
  };
  const auto planes = [](const Tensor& flat, int count, const std::array<std::int64_t, 2>& size) {
    return flat.view({count, size[0], size[1], -1}).permute({0, 3, 1, 2});
  };
  const Tensor ones = at::ones({shape.outputs});
  const IntegerConv layer{
      .geometry = {axes(&ConvAxis::stride), axes(&ConvAxis::dilation), axes(&ConvAxis::pad_before),
                   axes(&ConvAxis::pad_after), shape.groups},
      .table = table_tensor(table.table()),
      .x_scale = at::ones({shape.channels}),
      .codes = planes(codes.weights, shape.outputs, axes(&ConvAxis::kernel)),
      .weight_zero = ones.to(at::kInt),
      .offset = ones.to(at::kInt),
      .scale = ones,
      .bias = ones};
  const Tensor x = planes(codes.activations, shape.batch, axes(&ConvAxis::size)).to(at::kFloat);
  std::vector<std::int32_t> sums;
  bench.compare(
      "  as a whole layer", [&] { layer.run(x); }, "its kernel",
      product(table_conv, table, shape, codes, sums), "1.5 or less");
}

/// Shapes off the usual path.
void time_odd_layers(Bench& bench, const PackedTable& table) {
  const int images = bench.quick ? 1 : 32;
  const auto conv = [](int batch, int channels, int outputs, int groups, int side, int kernel,
                       int stride = 1) {
    const ConvAxis axis{side, kernel, stride, 1, kernel / 2, kernel / 2};
    return ConvShape{batch, channels, outputs, groups, axis, axis};
  };
  const int few = images / 8 + 1;
  time_layer(bench, "one small image", table, conv(1, 16, 16, 1, 32, 3));
  time_layer(bench, "one image, last stage", table, conv(1, 16 * images, 512, 1, 7, 3));
  time_layer(bench, "three channels", table, conv(few, 3, 64, 1, 224, 7, 2));
  time_layer(bench, "groups of four", table, conv(few, 128, 128, 32, 56, 3));
  time_layer(bench, "depthwise 7x7", table, conv(few, 192, 192, 192, 28, 7));
  time_layer(bench, "prime sizes", table, gemm_shape(211, 37, 101));
  time_layer(bench, "one output", table, gemm_shape(128 * images, 1, 400));
  time_layer(bench, "ten times the batch", table, conv(10 * images, 64, 64, 1, 14, 3));
}

}  // namespace

ProductTable random_table() {
  return {{8, 8}, to_vector<std::int32_t>(at::randint(1 << 16, {1 << 16}))};
}

double bench_kernels(Bench& bench, const ModelTask& task, const IntegerModel& model) {
  const ModelCodes real(model,
                        task.calibration_inputs(std::min<std::int64_t>(32, task.pass_size())));
  const PackedTable any(random_table());
  const int images = bench.quick ? 1 : 32;
  double best = 0;
  // ResNet-18's four stages, on images of 224 x 224.
  for (int channels = 64, side = 56; channels <= 512; channels *= 2, side /= 2) {
    const ConvAxis axis{side, 3, 1, 1, 1, 1};
    const ConvShape shape{images, channels, channels, 1, axis, axis};
    best = std::max(best, time_product(bench, "table GEMM", "real operands", "14 or more", any,
                                       shape, real.filling(shape)));
    time_product(bench, "table GEMM", "uniform bytes", "7 or more", any, shape,
                 uniform_codes(any.operands(), shape));
  }
  // Two layers of MobileNet v2, its classifier, and one token of ViT-base's feed-forward block.
  const ConvAxis wide{56, 3, 2, 1, 1, 1};
  const ConvAxis narrow{14, 3, 1, 1, 1, 1};
  const PackedTable designed = designed_table();
  const PackedTable wider(generate_multiplier({.operands = {6, 7}, .truncate = 4}).table());
  for (const ConvShape& shape : {ConvShape{images / 4 + 1, 144, 144, 144, wide, wide},
                                 ConvShape{images / 4 + 1, 576, 576, 576, narrow, narrow},
                                 gemm_shape(1, 1000, 1280), gemm_shape(1, 3072, 768)}) {
    const char* kind = shape.groups > 1 ? "depthwise" : "single row";
    time_product(bench, kind, "random 8x8 table", "1.5 or more", any, shape,
                 uniform_codes(any.operands(), shape));
    time_product(bench, kind, kDesignedWidths.name() + " circuit", "4 or more", designed, shape,
                 uniform_codes(kDesignedWidths, shape));
    time_product(bench, kind, "6x7 circuit", "4 or more", wider, shape,
                 uniform_codes(wider.operands(), shape));
  }
  return best;
}

void bench_odd_layers(Bench& bench) {
  time_odd_layers(bench, PackedTable(random_table()));
  time_odd_layers(bench, designed_table());
}

}  // namespace lutra

#include "kernels/table_conv.h"

#include <random>

#include "kernels/on_each_target.h"
#include "kernels/output_stage.h"
#include "support/support.h"

namespace lutra::test {
namespace {

struct ConvCase {
  ProductTable table;
  ConvShape shape;
  std::vector<std::uint8_t> activations;
  std::vector<std::uint8_t> weights;
  std::uint8_t padding = 0;

  ConvCase(ProductTable products, const ConvShape& conv, std::mt19937& random)
      : table(std::move(products)),
        shape(conv),
        activations(conv.pixels() * conv.channels),
        weights(conv.outputs * conv.depth()),
        padding(random() % table.operands.activation_codes()) {
    for (auto& code : activations) code = random() % table.operands.activation_codes();
    for (auto& code : weights) code = random() % table.operands.weight_codes();
  }

  /// The definition, written without the kernels' helpers.
  std::vector<std::int32_t> expected(const std::vector<std::int32_t>& weight_zeros) const {
    std::vector<std::int32_t> sums;
    const int lines = shape.batch * shape.y.outputs();
    for (int line = 0; line < lines; ++line) {
      for (int x = 0; x < shape.x.outputs(); ++x) {
        for (int n = 0; n < shape.outputs; ++n) {
          sums.push_back(sum(line / shape.y.outputs(), line % shape.y.outputs(), x, n,
                             weight_zeros.empty() ? 0 : weight_zeros[n]));
        }
      }
    }
    return sums;
  }

  std::int32_t sum(int image, int y, int x, int n, int weight_zero) const {
    const int length = shape.channels / shape.groups;
    const int first = n / (shape.outputs / shape.groups) * length;
    const std::uint8_t* weight = &weights[n * shape.depth()];
    std::int64_t total = 0;
    for (int i = 0; i < shape.y.kernel; ++i) {
      for (int j = 0; j < shape.x.kernel; ++j) {
        const int at_y = y * shape.y.stride + i * shape.y.dilation - shape.y.pad_before;
        const int at_x = x * shape.x.stride + j * shape.x.dilation - shape.x.pad_before;
        const bool real = at_y >= 0 && at_y < shape.y.size && at_x >= 0 && at_x < shape.x.size;
        const int pixel = (image * shape.y.size + at_y) * shape.x.size + at_x;
        for (int c = first; c < first + length; ++c) {
          const int code = real ? activations[pixel * shape.channels + c] : padding;
          total += table.at(*weight++, code) - weight_zero * table.operands.activation_value(code);
        }
      }
    }
    return total;
  }

  void check() const {
    const PackedTable packed(table);
    const std::vector<std::int32_t> wanted = expected({});
    std::vector<std::int32_t> sums(wanted.size());
    const ConvArrays arrays{activations.data(), weights.data(), padding, sums.data()};
    plain_table_conv(packed, shape, arrays, thread_pool(2));
    ASSERT_EQ(sums, wanted);
    on_each_target([&] {
      for (const int threads : {1, 2}) {
        std::ranges::fill(sums, -1);
        table_conv(packed, shape, arrays, thread_pool(threads));
        ASSERT_EQ(sums, wanted);
      }
    });
  }
};

int between(std::mt19937& random, int least, int most) {
  return std::uniform_int_distribution(least, most)(random);
}

ProductTable random_table(std::mt19937& random, const Operands& operands, int least, int most) {
  ProductTable table = exact_table(operands);
  for (auto& product : table.products) product = between(random, least, most);
  return table;
}

ConvShape random_shape(std::mt19937& random) {
  const auto axis = [&] {
    ConvAxis a{0,
               between(random, 1, 3),
               between(random, 1, 3),
               between(random, 1, 2),
               between(random, 0, 2),
               between(random, 0, 2)};
    a.size = a.dilation * (a.kernel - 1) + between(random, 1, 6);
    return a;
  };
  if (between(random, 0, 4) == 0) {
    const int channels = between(random, 1, 40);
    return {between(random, 1, 3), channels, channels, channels, axis(), axis()};
  }
  const int groups = between(random, 1, 2) == 1 ? 1 : between(random, 2, 3);
  return {between(random, 1, 3),
          groups * between(random, 1, 20),
          groups * between(random, 1, 70 / groups),
          groups,
          axis(),
          axis()};
}

}  // namespace

TEST(TableConv, MatchesTheDefinitionOnRandomShapesAndTables) {
  std::mt19937 random(1);
  const std::vector<std::pair<int, int>> ranges = {
      {0, 65535}, {-32768, 32767}, {0, 1023}, {-40, 40}, {-900000, 900000}};
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Operands operands{between(random, 2, 8), trial % 2 ? 8 : between(random, 2, 8)};
    const auto [least, most] = ranges[trial % ranges.size()];
    ConvCase(random_table(random, operands, least, most), random_shape(random), random).check();
  }
}

TEST(TableConv, DeepSumsOfExtremeProductsDoNotWrap) {
  std::mt19937 random(2);
  for (const int largest : {511, 1023, 1024, 65535, 65536}) {
    ProductTable table = exact_table({8, 8});
    std::ranges::fill(table.products, largest);
    table.at(0, 0) = 0;
    ConvCase(table, gemm_shape(33, 3, 2100), random).check();
    ConvCase(random_table(random, {8, 8}, 0, largest), gemm_shape(33, 3, 2100), random).check();
  }
}

TEST(TableConv, HandlesOneRowAndMoreRowsThanATile) {
  std::mt19937 random(3);
  const ProductTable table = random_table(random, {8, 8}, 0, 65535);
  ConvCase(table, gemm_shape(1, 33, 131), random).check();
  ConvCase(table, {3, 2, 3, 1, {55, 3, 1, 1, 1, 1}, {57, 1}}, random).check();
}

TEST(TableConv, ShufflesMatchTheDefinitionAtEveryWidth) {
  std::mt19937 random(5);
  for (int bits = 2; bits <= 8; ++bits) {
    SCOPED_TRACE(bits);
    const int most = bits % 2 == 0 ? 65535 : 900000;
    const ProductTable table = random_table(random, {bits, 10 - bits}, bits % 2 * -most, most);
    ConvCase(table, gemm_shape(1, 70, 255 + bits), random).check();
    ConvCase(table, {1, 32, 6, 2, {2, 3, 1, 1, 1, 0}, {3, 3}}, random).check();
    const int channels = 14 + bits * bits / 2;
    ConvCase(table, {2, channels, channels, channels, {9, 3, 2, 1, 1, 1}, {17, 3, 1, 2, 2, 1}},
             random)
        .check();
  }
  ProductTable full = exact_table({8, 8});
  std::ranges::fill(full.products, 65535);
  full.at(0, 0) = 0;
  ConvCase(full, gemm_shape(2, 3, 1100), random).check();
  ConvCase(full, {1, 16, 16, 16, {16, 16}, {17, 16}}, random).check();
}

TEST(TableConv, MatchesTheDefinitionInNarrowGroups) {
  std::mt19937 random(6);
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    ConvShape shape = random_shape(random);
    shape.groups = between(random, 1, 19);
    shape.channels = shape.groups * (trial % 10 == 0 ? 70 : between(random, 1, 9));
    shape.outputs = shape.groups * between(random, 1, 12);
    ConvCase(random_table(random, {5, between(random, 2, 8)}, 0, 65535), shape, random).check();
  }
}

TEST(PackedTable, IsRememberedByItsContents) {
  ProductTable table = exact_table({4, 4});
  const auto first = packed_table(table.operands, table.products);
  EXPECT_NE(packed_table({3, 5}, table.products), first);
  ++table.products.back();
  EXPECT_EQ(packed_table(table.operands, table.products)->table().products, table.products);
  EXPECT_EQ(packed_table(table.operands, exact_table({4, 4}).products), first);
}

TEST(TableConv, RefusesSumsThatMightOverflow) {
  const PackedTable table(exact_table({8, 8}));
  EXPECT_THAT([&] { table_conv(table, gemm_shape(1, 1, 40000), {}, thread_pool(1)); },
              refuses("40000", "overflow"));
}

TEST(OutputStage, SubtractsTheExactZeroPointTermAndRescales) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 30 && !HasFailure(); ++trial) {
    const Operands operands{between(random, 2, 8), between(random, 2, 8), trial % 2 == 1};
    const ConvCase c(exact_table(operands), random_shape(random), random);
    std::vector<std::int32_t> zeros(c.shape.outputs);
    for (auto& zero : zeros) zero = between(random, -3, 200);
    const std::vector<float> factors(zeros.begin(), zeros.end());
    const std::vector<std::int32_t> products = c.expected({});
    const std::vector<std::int32_t> wanted = c.expected(zeros);
    const auto staged = [&](const OutputStage& stage) {
      std::vector<std::int32_t> sums = products;
      apply_output_stage(stage, operands, c.shape,
                         {c.activations.data(), nullptr, c.padding, sums.data()}, thread_pool(2));
      return sums;
    };
    on_each_target([&] {
      ASSERT_EQ(staged({zeros.data()}), wanted);
      const auto floats = staged({zeros.data(), zeros.data(), factors.data(), factors.data()});
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const std::size_t n = i % zeros.size();
        ASSERT_EQ(std::bit_cast<float>(floats[i]),
                  static_cast<float>(wanted[i] - zeros[n]) * factors[n] + factors[n]);
      }
    });
  }
}

}  // namespace lutra::test

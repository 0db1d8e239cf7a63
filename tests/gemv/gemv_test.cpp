#include "gemv/gemv.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "gemv/float_kernels.h"
#include "gemv/reference.h"

namespace lutra {
namespace {

/// Runs `check` once for each build of the kernels that this CPU can run.
template <typename Check>
void on_each_gemv_target(const Check& check) {
  std::string last;
  const std::int64_t supported = hwy::SupportedTargets();
  for (std::int64_t left = supported; (left & ~(HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)) != 0;
       left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    if (std::exchange(last, gemv_target()) == gemv_target()) continue;
    SCOPED_TRACE(last);
    check();
  }
  hwy::SetSupportedTargetsForTest(supported);
}

/// Without fused multiply-add, a target rounds twice where the reference rounds once.
bool fuses() {
  return std::string_view(gemv_target()) != "SSSE3";
}

std::vector<float> random_floats(int count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  return values;
}

/// Rows 0 and 1 hold the extreme codes and factors.
CodeRow random_row(const CodeFormat& format, int depth, int index, std::mt19937& random) {
  const auto pick = [&](int low, int high) {
    if (index < 2) return index == 0 ? low : high;
    return std::uniform_int_distribution(low, high)(random);
  };
  CodeRow row(format, depth);
  for (auto& code : row.codes) code = pick(0, (1 << format.bits) - 1);
  for (auto& scale : row.scales) scale = to_half(pick(-999, 999) / 7e4F);
  const int top = (1 << format.factor_bits()) - 1;
  if (format.has_offsets) {
    for (auto& offset : row.offsets) offset = to_half(pick(-999, 999) / 3e4F);
  }
  for (std::size_t g = 0; format.has_group_factors() && g < row.group_scales.size(); ++g) {
    row.group_scales[g] = format.has_offsets ? pick(0, top) : pick(-128, 127);
    if (format.has_offsets) row.group_offsets[g] = pick(0, top);
  }
  return row;
}

Matrix random_matrix(const CodeFormat& format, int rows, int depth, std::mt19937& random) {
  CodeMatrix matrix(format, rows, depth);
  for (int r = 0; r < rows; ++r) matrix.set_row(r, random_row(format, depth, r, random));
  return matrix;
}

std::vector<float> multiply(Kernel kernel, const Matrix& matrix, const std::vector<float>& inputs) {
  const int columns = inputs.size() / depth_of(matrix);
  std::vector<float> results(columns * rows_of(matrix));
  Gemv(kernel, thread_pool(1))
      .multiply({{Product{&matrix, results.data()}}}, inputs.data(), columns);
  return results;
}

class EachFormat : public testing::TestWithParam<CodeFormat> {};
INSTANTIATE_TEST_SUITE_P(Gemv, EachFormat, testing::ValuesIn(kCodeFormats),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(EachFormat, RowsComeBackAsTheyWereSet) {
  std::mt19937 random(1);
  CodeMatrix matrix(GetParam(), 70, 350);
  std::vector<CodeRow> rows;
  for (int r = 0; r < matrix.rows(); ++r) {
    matrix.set_row(r, rows.emplace_back(random_row(GetParam(), 350, r, random)));
  }
  for (int r = 0; r < matrix.rows(); ++r) {
    const CodeRow row = matrix.row(r);
    ASSERT_EQ(row.codes, rows[r].codes);
    ASSERT_EQ(row.group_scales, rows[r].group_scales);
    ASSERT_EQ(row.group_offsets, rows[r].group_offsets);
    ASSERT_EQ(row.scales, rows[r].scales);
    ASSERT_EQ(row.offsets, rows[r].offsets);
  }
}

TEST_P(EachFormat, TheReferenceIsTheProductOfTheExpandedValues) {
  std::mt19937 random(2);
  const int depth = 300;
  const Matrix matrix = random_matrix(GetParam(), 5, depth, random);
  const std::vector<float> inputs = random_floats(depth, random);
  const QuantizedColumn column(inputs, GetParam().block);
  const std::vector<float> results = reference_product(std::get<CodeMatrix>(matrix), inputs);
  for (int r = 0; r < 5; ++r) {
    std::vector<float> weights(depth);
    std::get<CodeMatrix>(matrix).row(r).expand(weights);
    double sum = 0;
    double size = 0;
    for (int k = 0; k < depth; ++k) {
      const float scale = column.scales[k / GetParam().block];
      ASSERT_NEAR(column.codes[k] * scale, inputs[k], scale * 0.501);
      sum += 1.0 * weights[k] * column.codes[k] * scale;
      size += std::abs(weights[k] * inputs[k]);
    }
    EXPECT_NEAR(results[r], sum, 1e-6 * size);
  }
}

TEST_P(EachFormat, BothKernelsEqualTheReference) {
  std::mt19937 random(3);
  for (const auto [rows, depth, columns] :
       {std::array{70, 1124, 1}, {3, 1, 4}, {64, 172, 5}, {17, 256, 37}, {130, 576, 9}}) {
    const Matrix matrix = random_matrix(GetParam(), rows, depth, random);
    std::vector<float> inputs = random_floats(columns * depth, random);
    if (columns > 3) {
      for (int c = 0; c < 3; ++c) std::fill_n(&inputs[c * depth], depth, c - 1.0F);
    }
    const std::vector<float> expected = reference_product(std::get<CodeMatrix>(matrix), inputs);
    float largest = 0;
    for (const float value : expected) largest = std::max(largest, std::abs(value));
    SCOPED_TRACE(testing::Message() << rows << " x " << depth << " x " << columns);
    on_each_gemv_target([&] {
      const std::vector<float> by_dot = multiply(Kernel::kDot, matrix, inputs);
      ASSERT_TRUE(multiply(Kernel::kLut, matrix, inputs) == by_dot);
      if (fuses()) {
        ASSERT_TRUE(by_dot == expected);
      } else {
        ASSERT_THAT(by_dot, testing::Pointwise(testing::FloatNear(1e-6 * largest), expected));
      }
    });
  }
}

TEST(Gemv, MixedMatricesShareInputsAcrossThreadsAndWaves) {
  std::mt19937 random(4);
  const int depth = 4200;
  const int columns = 35;
  const std::vector<float> inputs = random_floats(columns * depth, random);
  std::vector<Matrix> matrices;
  for (const int bits : {3, 3, 6}) {
    matrices.push_back(random_matrix(format_of_width(bits), 67 - bits, depth, random));
  }
  std::vector<std::vector<float>> results(3);
  std::vector<Product> products;
  for (int m = 0; m < 3; ++m) {
    results[m].resize(columns * rows_of(matrices[m]));
    products.push_back({&matrices[m], results[m].data()});
  }
  Gemv gemv(Kernel::kLut, thread_pool(2));
  gemv.multiply(products, inputs.data(), columns);
  for (int m = 0; m < 3; ++m)
    EXPECT_TRUE(results[m] == multiply(Kernel::kAuto, matrices[m], inputs));
  EXPECT_THAT(gemv.kernels_used(), testing::StartsWith("lut ("));
}

TEST(Gemv, FloatMatricesSumInOrder) {
  std::mt19937 random(5);
  const int rows = 67;
  const int depth = 45;
  std::vector<Half> halves(rows * depth);
  round_to_halves(random_floats(rows * depth, random), halves.data());
  FloatMatrix stored(FloatType::kF16, rows, depth);
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(halves.data()), 2 * halves.size());
  stored.set_strip(0, bytes.first(2 * kStripRows * depth));
  stored.set_strip(1, bytes.subspan(2 * kStripRows * depth));
  const Matrix matrix = std::move(stored);
  for (const int columns : {1, 2, 3, 11, 40}) {
    const std::vector<float> inputs = random_floats(columns * depth, random);
    std::vector<float> expected(columns * rows);
    for (int i = 0; i < columns * rows; ++i) {
      for (int k = 0; k < depth; ++k) {
        expected[i] = std::fma(to_float(halves[i % rows * depth + k]), inputs[i / rows * depth + k],
                               expected[i]);
      }
    }
    on_each_gemv_target([&] {
      EXPECT_THAT(multiply(Kernel::kAuto, matrix, inputs),
                  testing::Pointwise(testing::FloatNear(fuses() ? 0 : 1e-5), expected));
    });
  }
}

TEST(Gemv, ElementwiseKernelsMatchTheirFormulae) {
  std::mt19937 random(6);
  std::vector<float> values = random_floats(37, random);
  values[3] = -200;
  values[5] = 9;
  const std::vector<float> others = random_floats(37, random);
  on_each_gemv_target([&] {
    std::vector<float> powers = values;
    const auto [sum, peak] = exponentiate(powers, 0.5F);
    std::vector<float> gated = values;
    swiglu(gated, others.data());
    std::vector<float> normed(37);
    rms_norm(values.data(), others, 0.25F, normed.data());
    double total = 0;
    double squares = 0;
    for (const double value : values) {
      total += std::exp((value - 9) / 2);
      squares += value * value;
    }
    EXPECT_EQ(peak, 9);
    EXPECT_NEAR(sum, total, 1e-6);
    for (int i = 0; i < 37; ++i) {
      EXPECT_NEAR(powers[i], std::exp((values[i] - 9.0) / 2), 3e-7);
      EXPECT_NEAR(gated[i], values[i] / (1 + std::exp(-1.0 * values[i])) * others[i], 3e-6);
      EXPECT_NEAR(normed[i], values[i] / std::sqrt(squares / 37 + 0.25) * others[i], 3e-6);
    }
  });
}

}  // namespace
}  // namespace lutra

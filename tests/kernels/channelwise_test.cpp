#include "kernels/channelwise.h"

#include <cmath>
#include <random>

#include "kernels/on_each_target.h"
#include "support/support.h"

namespace lutra::test {

TEST(Channelwise, QuantisationAndItsGradientsMatchTheFormulae) {
  const std::vector<float> scales = {0.25F, 0.1F, 0.5F};
  std::mt19937 random(1);
  std::vector<float> x(3 * 12345);
  // Eighths make ties, which must round to even.
  for (float& value : x) value = (static_cast<int>(random() % 81) - 40) / 8.0F;
  for (const Quantizer& quantizer : {Quantizer{scales, 3, 0, 15}, Quantizer{scales, -2, -8, 7}}) {
    std::vector<std::uint8_t> wanted_codes;
    std::vector<float> wanted_values;
    std::vector<float> wanted_gradient;
    std::vector<double> wanted_scales(3);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const int rounded = std::lrint(x[i] / scales[i % 3]) + quantizer.zero;
      const int value = std::clamp(rounded, quantizer.lowest, quantizer.highest);
      wanted_codes.push_back(value & 15);
      wanted_values.push_back(value - quantizer.zero);
      wanted_gradient.push_back(value == rounded ? x[i] / scales[i % 3] : 0);
      wanted_scales[i % 3] -= wanted_gradient[i] * x[i] / scales[i % 3];
    }
    on_each_target([&] {
      std::vector<std::uint8_t> codes(x.size());
      quantize(quantizer, x, codes.data(), thread_pool(2));
      EXPECT_EQ(codes, wanted_codes);
      std::vector<float> values(x.size());
      quantize_centred(quantizer, x, values.data(), thread_pool(2));
      EXPECT_EQ(values, wanted_values);
      std::vector<float> gradient = x;
      const auto for_scales = quantize_backward(quantizer, x, gradient.data(), thread_pool(2));
      EXPECT_EQ(gradient, wanted_gradient);
      for (int c = 0; c < 3; ++c) EXPECT_NEAR(for_scales[c] / wanted_scales[c], 1, 1e-5);
    });
  }
}

TEST(Channelwise, SumsAreKeptByChannel) {
  std::vector<float> a;
  for (int row = 0; row < 20001; ++row) a.insert(a.end(), {1, 2, 3});
  const std::vector<float> centres = {0, 4, 1};
  on_each_target([&] {
    EXPECT_THAT(channel_sums(a, a.data(), centres, thread_pool(2)),
                testing::ElementsAre(20001, 40002, 60003, 20001, -80004, 120006));
  });
}

}  // namespace lutra::test

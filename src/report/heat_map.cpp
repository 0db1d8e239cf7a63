#include "report/heat_map.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "report/svg.h"

namespace lutra {
namespace {

constexpr int kMiddleShade = 127;

std::string blue_to_red_palette() {
  constexpr std::array<std::array<double, 3>, 2> kEnds{{{5, 69, 140}, {165, 15, 21}}};
  std::string palette;
  for (int shade = -kMiddleShade; shade <= kMiddleShade; ++shade) {
    for (const double end : kEnds[shade > 0 ? 1 : 0]) {
      palette += static_cast<char>(
          std::lround(std::lerp(255.0, end, std::abs(shade) / double{kMiddleShade})));
    }
  }
  return palette;
}

/// A pixel for each value, which `extreme` scales to the palette's ends.
std::string shaded_png(const std::vector<double>& values, int columns, double extreme) {
  std::vector<png_byte> shades(values.size());
  std::ranges::transform(values, shades.begin(), [&](double value) {
    return std::lround(kMiddleShade * (1 + value / extreme));
  });
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(columns),
                  .height = static_cast<png_uint_32>(values.size() / columns),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = 2 * kMiddleShade + 1};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, 0);
  // A negative stride puts the first row at the bottom.
  if (png_image_write_to_memory(&image, png.data(), &size, 0, shades.data(), -columns,
                                blue_to_red_palette().data()) == 0) {
    throw std::runtime_error(image.message);
  }
  png.resize(size);
  return png;
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, 0);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return text;
}

std::string framed_image(double x, double y, double width, double height, const std::string& png) {
  const std::string box =
      fmt::format(R"(x="{}" y="{}" width="{}" height="{}")", x, y, width, height);
  return fmt::format(
      R"(<image {0} preserveAspectRatio="none" style="image-rendering:pixelated" href="data:image/png;base64,{1}"/>)"
      "\n<rect {0} fill=\"none\" stroke=\"#55606e\"/>\n",
      box, base64(png));
}

HeatMapAxis operand_axis(const char* title, int bits, bool is_signed) {
  const int first = is_signed ? -(1 << (bits - 1)) : 0;
  return {title, std::min(256, 1 << bits), first, first + (1 << bits) - 1};
}

/// The value that a cell shows. Its place within the cell varies, so that low bits take part too.
std::int64_t value_in_cell(const HeatMapAxis& axis, int cell) {
  const std::int64_t span = (axis.last - axis.first + 1) / axis.cells;
  return axis.first + cell * span + cell * 157 % span;
}

}  // namespace

std::string svg_heat_map(const HeatMap& map) {
  constexpr double kLeft = 46;
  constexpr double kTop = 10;
  constexpr double kSide = 256;
  constexpr double kRight = kLeft + kSide;
  constexpr double kBottom = kTop + kSide;
  double extreme = 0;
  for (const double value : map.values) extreme = std::max(extreme, std::abs(value));
  if (extreme == 0) extreme = 1;
  std::vector<double> ramp;
  for (int shade = -32; shade <= 32; ++shade) ramp.push_back(shade);

  std::string markup =
      framed_image(kLeft, kTop, kSide, kSide, shaded_png(map.values, map.x.cells, extreme)) +
      framed_image(kRight + 10, kTop, 10, kSide, shaded_png(ramp, 1, ramp.back()));
  for (const int end : {-1, 0, 1}) {
    markup += svg_text(kRight + 24, kTop + (1 - end) * kSide / 2,
                       fmt::format("{:.5g}", end * extreme), "start");
  }
  markup += svg_text(kLeft, kBottom + 12, std::to_string(map.x.first), "start") +
            svg_text(kRight, kBottom + 12, std::to_string(map.x.last), "end") +
            svg_text(kLeft + kSide / 2, kBottom + 12, map.x.title) +
            svg_text(kLeft - 4, kBottom - 5, std::to_string(map.y.first), "end") +
            svg_text(kLeft - 4, kTop + 5, std::to_string(map.y.last), "end") +
            svg_text(kLeft - 12, kTop + kSide / 2, map.y.title, "middle", -90);
  return svg_image(kRight + 94, kBottom + 24,
                   "Heat map over " + map.x.title + " and " + map.y.title, markup);
}

HeatMap error_map(const Multiplier& multiplier) {
  const Operands& operands = multiplier.operands;
  HeatMap map{operand_axis("activation", operands.activation_bits, operands.is_signed),
              operand_axis("weight", operands.weight_bits, operands.is_signed)};
  std::vector<std::uint32_t> patterns;
  for (int cell = 0; cell < map.x.cells * map.y.cells; ++cell) {
    const std::int64_t x = value_in_cell(map.x, cell % map.x.cells);
    const std::int64_t w = value_in_cell(map.y, cell / map.x.cells);
    patterns.push_back(operands.pattern(w, x));
    map.values.push_back(static_cast<double>(-w * x));
  }
  const std::vector<std::int64_t> products = multiplier.products(patterns);
  std::ranges::transform(map.values, products, map.values.begin(), std::plus{});
  return map;
}

}  // namespace lutra

#include "kernels/table_conv.h"

#include <fmt/format.h>
#include <hwy/per_target.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "base/error.h"
#include "kernels/shuffle_tiles.h"
#include "kernels/table_tiles.h"

namespace lutra {
namespace {

using std::int64_t;
using std::uint16_t;
using std::uint8_t;
using tiles::kRunLength;

// More rows spread the cost of building row tables; fewer keep the partial sums in L2.
constexpr int64_t kTileRows = 4096;

int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

/// Padded activations as [run of channels][image][y][x][kRunLength], so that the rows of a tile
/// read each run as one dense stream. Groups of fewer channels are packed with no gaps, and their
/// runs go on through the next taps.
class RunPlanes {
 public:
  RunPlanes(const ConvShape& shape, const ConvArrays& arrays, int width, const Parallel& parallel)
      : shape_(shape),
        factor_(tiles::offset_factor(width)),
        group_planes_(ceil_div(shape.group_channels(), kRunLength)),
        pixel_(shape.x.dilation == 1 ? std::min(kRunLength, shape.group_channels()) : kRunLength),
        line_(int64_t{shape.x.padded()} * pixel_),
        image_(line_ * shape.y.padded()),
        plane_(image_ * shape.batch),
        codes_(std::make_unique_for_overwrite<uint16_t[]>(  // NOLINT(*-avoid-c-arrays)
            plane_ * group_planes_ * shape.groups + kRunLength)) {
    std::fill_n(&codes_[plane_ * group_planes_ * shape.groups], kRunLength, 0);
    const int64_t images_per_task = ceil_div(1 << 14, image_ * group_planes_ * shape.groups);
    parallel.for_each(ceil_div(shape.batch, images_per_task), [&](int64_t task) {
      const int64_t first = task * images_per_task;
      const int64_t count = std::min(images_per_task, shape.batch - first);
      for (int plane = 0; plane < group_planes_ * shape.groups; ++plane) {
        fill(arrays, plane, first, count);
      }
    });
  }

  const uint16_t* group(int index) const { return codes_.get() + index * group_planes_ * plane_; }

  std::vector<tiles::Run> runs() const {
    const int joined_taps = pixel_ < kRunLength ? shape_.x.kernel : 1;
    std::vector<tiles::Run> runs;
    for (int plane = 0; plane < group_planes_; ++plane) {
      for (int tap = 0; tap < shape_.taps(); tap += joined_taps) {
        const int64_t start = plane * plane_ + tap / shape_.x.kernel * shape_.y.dilation * line_ +
                              tap % shape_.x.kernel * shape_.x.dilation * pixel_;
        const int length = joined_taps * run_length(plane);
        for (int k = 0; k < length; k += kRunLength) {
          runs.push_back({start + k, tap * shape_.group_channels() + plane * kRunLength + k,
                          std::min(kRunLength, length - k)});
        }
      }
    }
    return runs;
  }

  std::vector<int64_t> row_starts(int64_t first, int64_t count) const {
    const int width = shape_.x.outputs();
    const int height = shape_.y.outputs();
    std::vector<int64_t> starts(count);
    int x = first % width;
    for (int64_t line = first / width, row = 0; row < count; ++line, x = 0) {
      const int64_t start = line / height * image_ + line % height * shape_.y.stride * line_;
      for (; x < width && row < count; ++x) starts[row++] = start + x * shape_.x.stride * pixel_;
    }
    return starts;
  }

 private:
  int run_length(int plane) const {
    return std::min(kRunLength, shape_.group_channels() - plane % group_planes_ * kRunLength);
  }

  void fill(const ConvArrays& arrays, int plane, int64_t first_image, int64_t images) {
    const int channels = shape_.channels;
    const int width = shape_.x.size;
    const int length = run_length(plane);
    const uint8_t* in = arrays.activations + first_image * shape_.y.size * width * channels +
                        plane / group_planes_ * shape_.group_channels() +
                        plane % group_planes_ * kRunLength;
    uint16_t* const start = codes_.get() + plane * plane_ + first_image * image_;
    const uint16_t factor = factor_;
    std::fill_n(start, images * image_, arrays.padding * factor);
    for (int64_t image = 0; image < images; ++image) {
      for (int y = 0; y < shape_.y.size; ++y) {
        uint16_t* __restrict out = start + image * image_ + (y + shape_.y.pad_before) * line_ +
                                   shape_.x.pad_before * pixel_;
        if (length == kRunLength) {
          tiles::pack_runs(in, channels, width, factor, out);
        } else {
          for (int c = 0; c < length; ++c) {
            for (int x = 0; x < width; ++x) out[x * pixel_ + c] = in[x * channels + c] * factor;
          }
        }
        in += width * channels;
      }
    }
  }

  const ConvShape& shape_;
  uint16_t factor_;
  int group_planes_;
  int pixel_;
  int64_t line_;
  int64_t image_;
  int64_t plane_;
  std::unique_ptr<uint16_t[]> codes_;  // NOLINT(*-avoid-c-arrays)
};

void row_table_conv(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                    const Parallel& parallel) {
  const int width = tiles::tile_width(table, shape.group_outputs());
  const RunPlanes planes(shape, arrays, width, parallel);
  const std::vector<tiles::Run> runs = planes.runs();
  const int64_t group_columns = ceil_div(shape.group_outputs(), width);
  const int64_t columns = group_columns * shape.groups;
  int64_t bands = ceil_div(shape.rows(), kTileRows);
  while (bands * columns % parallel.threads != 0 && bands * columns < 4 * parallel.threads) ++bands;
  parallel.for_each(bands * columns, [&](int64_t task) {
    const int64_t first_row = task / columns * shape.rows() / bands;
    const int64_t end_row = (task / columns + 1) * shape.rows() / bands;
    const int group = task % columns / group_columns;
    const int in_group = task % group_columns * width;
    const int64_t output = group * shape.group_outputs() + in_group;
    const std::vector<int64_t> starts = planes.row_starts(first_row, end_row - first_row);
    tiles::sum_by_row_tables(table, {.width = width,
                                     .activations = planes.group(group),
                                     .row_starts = starts,
                                     .runs = runs,
                                     .weights = arrays.weights + output * shape.depth(),
                                     .depth = shape.depth(),
                                     .outputs = std::min(width, shape.group_outputs() - in_group),
                                     .sums = arrays.sums + first_row * shape.outputs + output,
                                     .sums_stride = shape.outputs});
  });
}

/// Row tables fill 16 lanes with a group's outputs, or waste them. Shuffles cost each product time
/// in proportion to the activation codes.
bool has_few_outputs(const Operands& operands, const ConvShape& shape) {
  return shape.group_outputs() * (operands.activation_codes() + 48) < 720 &&
         shape.group_outputs() <= shape.rows();
}

void few_output_conv(const PackedTable& table, const ConvShape& shape, ConvArrays arrays,
                     const Parallel& parallel) {
  std::vector<uint8_t> with_slack;
  if (shape.channels % tiles::kShuffleRun != 0 || shape.group_outputs() > 1) {
    const int64_t size = shape.pixels() * shape.channels;
    with_slack.reserve(size + tiles::kShuffleRun);
    with_slack.assign(arrays.activations, arrays.activations + size);
    with_slack.resize(size + tiles::kShuffleRun);
    arrays.activations = with_slack.data();
  }
  const int64_t band =
      tiles::kShuffleLanes * ceil_div(shape.rows(), 4 * parallel.threads * tiles::kShuffleLanes);
  parallel.for_each(ceil_div(shape.rows(), band), [&](int64_t task) {
    tiles::sum_few_outputs(table, shape, arrays, task * band,
                           std::min(shape.rows(), (task + 1) * band));
  });
}

/// Building row tables costs each weight time in proportion to the activation codes. Shuffles cost
/// each product time in proportion to the weight codes.
bool has_few_rows(const Operands& operands, const ConvShape& shape) {
  const int lanes_used = std::clamp<int>(shape.group_outputs(), 16, hwy::VectorBytes());
  return shape.depth() >= tiles::kShuffleRun &&
         shape.rows() * (std::max(16, operands.weight_codes()) - 8) <
             lanes_used * operands.activation_codes() * 5 / 4;
}

void few_row_conv(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                  const Parallel& parallel) {
  const int rows = shape.rows();
  const int depth = shape.depth();
  const int width = tiles::kShuffleLanes *
                    ceil_div(shape.group_outputs(), 2 * parallel.threads * tiles::kShuffleLanes);
  const int64_t columns = ceil_div(shape.group_outputs(), width);
  parallel.for_each(columns * shape.groups, [&](int64_t task) {
    const int group = task / columns;
    const int in_group = task % columns * width;
    const int64_t output = group * shape.group_outputs() + in_group;
    std::vector<uint8_t> windows(rows * depth);
    for (int row = 0; row < rows; ++row) {
      copy_window(shape, arrays, row, group, &windows[row * depth]);
    }
    tiles::sum_few_rows(table, {.activations = windows.data(),
                                .rows = rows,
                                .depth = depth,
                                .weights = arrays.weights + output * depth,
                                .outputs = std::min(width, shape.group_outputs() - in_group),
                                .sums = arrays.sums + output,
                                .sums_stride = shape.outputs});
  });
}

void plain_conv(const std::int32_t* products, const ConvShape& shape, const ConvArrays& arrays,
                const Parallel& parallel) {
  constexpr int64_t kBandRows = 16;
  const int64_t bands = ceil_div(shape.rows(), kBandRows);
  const int64_t columns = bands < parallel.threads ? parallel.threads : 1;
  const int64_t depth = shape.depth();
  parallel.for_each(bands * columns, [&](int64_t task) {
    const int64_t first_row = task / columns * kBandRows;
    const int64_t first = task % columns * shape.group_outputs() / columns;
    const int64_t end = (task % columns + 1) * shape.group_outputs() / columns;
    std::vector<uint8_t> window(depth);
    for (int64_t row = first_row; row < std::min(first_row + kBandRows, shape.rows()); ++row) {
      for (int group = 0; group < shape.groups; ++group) {
        copy_window(shape, arrays, row, group, window.data());
        const int64_t base = group * shape.group_outputs();
        for (int64_t n = base + first; n < base + end; ++n) {
          const uint8_t* weights = arrays.weights + n * depth;
          std::int32_t sum = 0;
#pragma GCC unroll 4
          for (int k = 0; k < depth; ++k) sum += products[window[k] * 256 + weights[k]];
          arrays.sums[row * shape.outputs + n] = sum;
        }
      }
    }
  });
}

/// The same with channels as the inner loop, since a window of one channel is not worth copying.
void plain_depthwise_conv(const std::int32_t* products, const ConvShape& shape,
                          const ConvArrays& arrays, const Parallel& parallel) {
  const int width = shape.x.outputs();
  const std::vector<uint8_t> padding(shape.channels, arrays.padding);
  parallel.for_each(shape.rows() / width, [&](int64_t line) {
    const int channels = shape.channels;
    const int taps = shape.taps();
    for (int64_t row = line * width; row < (line + 1) * width; ++row) {
      std::int32_t* sums = arrays.sums + row * channels;
      std::fill_n(sums, channels, 0);
      for (int tap = 0; tap < taps; ++tap) {
        const int64_t pixel = shape.pixel_under(row, tap);
        const uint8_t* codes = pixel < 0 ? padding.data() : arrays.activations + pixel * channels;
        const uint8_t* weights = arrays.weights + tap;
#pragma GCC unroll 4
        for (int c = 0; c < channels; ++c) sums[c] += products[codes[c] * 256 + weights[c * taps]];
      }
    }
  });
}

void check_depth(const PackedTable& table, const ConvShape& shape) {
  if (shape.depth() > table.max_depth()) {
    throw InputError(fmt::format("a sum of {} products may overflow 32 bits; the limit is {}",
                                 shape.depth(), table.max_depth()));
  }
}

}  // namespace

void copy_window(const ConvShape& shape, const ConvArrays& arrays, int64_t row, int group,
                 uint8_t* window) {
  const int length = shape.group_channels();
  for (int tap = 0; tap < shape.taps(); ++tap, window += length) {
    if (const int64_t pixel = shape.pixel_under(row, tap); pixel < 0) {
      std::memset(window, arrays.padding, length);
    } else {
      std::memcpy(window, arrays.activations + pixel * shape.channels + group * length, length);
    }
  }
}

void table_conv(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                const Parallel& parallel) {
  check_depth(table, shape);
  if (has_few_outputs(table.operands(), shape)) {
    few_output_conv(table, shape, arrays, parallel);
  } else if (has_few_rows(table.operands(), shape)) {
    few_row_conv(table, shape, arrays, parallel);
  } else {
    row_table_conv(table, shape, arrays, parallel);
  }
}

void plain_table_conv(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                      const Parallel& parallel) {
  check_depth(table, shape);
  const bool is_depthwise = shape.groups == shape.channels && shape.groups == shape.outputs;
  (is_depthwise ? plain_depthwise_conv : plain_conv)(table.plain_products().data(), shape, arrays,
                                                     parallel);
}

std::string table_kernel_name() {
  return fmt::format("row tables, {}", tiles::target_name());
}

}  // namespace lutra

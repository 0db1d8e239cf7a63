#include "kernels/output_stage.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/table_tiles.h"

namespace lutra {
namespace {

using std::int32_t;
using std::int64_t;

/// Sums of activation values over the windows of one line of results at a time.
class WindowSums {
 public:
  WindowSums(const Operands& operands, const ConvShape& shape, const ConvArrays& arrays)
      : shape_(shape),
        activations_(arrays.activations),
        half_(operands.is_signed ? operands.activation_codes() / 2 : 0),
        padding_(shape.x.padded() * shape.groups,
                 operands.activation_value(arrays.padding) * shape.group_channels()),
        recent_(std::min(shape.y.size, shape.y.dilation * (shape.y.kernel - 1) + 1),
                {-1, padding_}),
        columns_(padding_.size()),
        line_(((shape.x.outputs() - 1) * shape.x.stride + 1) * shape.groups) {}

  /// [x][group]. Lines count through all the images.
  const int32_t* line(int64_t index) {
    const int groups = shape_.groups;
    const int width = shape_.x.outputs();
    const int height = shape_.y.outputs();
    taps_.clear();
    for (int tap = 0; tap < shape_.y.kernel; ++tap) {
      const int y = shape_.y.input(index % height, tap);
      taps_.push_back(shape_.y.inside(y) ? pixel_sums(index / height * shape_.y.size + y)
                                         : padding_.data());
    }
    if (shape_.taps() == 1 && shape_.x.stride == 1) return taps_[0];
    tiles::sum_lines(taps_, columns_.size(), columns_.data());
    taps_.clear();
    for (int tap = 0; tap < shape_.x.kernel; ++tap) {
      taps_.push_back(&columns_[tap * shape_.x.dilation * groups]);
    }
    tiles::sum_lines(taps_, line_.size(), line_.data());
    for (int x = 1; x < width && shape_.x.stride > 1; ++x) {
      std::copy_n(&line_[x * shape_.x.stride * groups], groups, &line_[x * groups]);
    }
    return line_.data();
  }

 private:
  struct InputLine {
    int64_t index;
    std::vector<int32_t> sums;
  };

  /// [padded x][group]
  const int32_t* pixel_sums(int64_t index) {
    InputLine& line = recent_[index % recent_.size()];
    if (std::exchange(line.index, index) != index) {
      const int length = shape_.group_channels();
      const int cells = shape_.x.size * shape_.groups;
      tiles::sum_runs(activations_ + index * cells * length, length, cells, half_, -half_ * length,
                      &line.sums[shape_.x.pad_before * shape_.groups]);
    }
    return line.sums.data();
  }

  const ConvShape& shape_;
  const std::uint8_t* activations_;
  int half_;  // Signed values are their codes with the top bit flipped, less this.
  std::vector<int32_t> padding_;
  std::vector<InputLine> recent_;  // As many as a window spans.
  std::vector<const int32_t*> taps_;
  std::vector<int32_t> columns_;
  std::vector<int32_t> line_;
};

}  // namespace

void apply_output_stage(const OutputStage& stage, const Operands& operands, const ConvShape& shape,
                        const ConvArrays& arrays, const Parallel& parallel) {
  const int width = shape.x.outputs();
  const int64_t lines = shape.rows() / width;
  const int repeats = shape.group_outputs();
  const int64_t tasks = std::min<int64_t>(lines, 4 * parallel.threads);
  parallel.for_each(tasks, [&](int64_t task) {
    WindowSums windows(operands, shape, arrays);
    std::vector<int32_t> by_output(shape.groups > 1 && repeats > 1 ? width * shape.outputs : 0);
    for (int64_t line = task * lines / tasks; line < (task + 1) * lines / tasks; ++line) {
      const int32_t* seen = windows.line(line);
      for (std::size_t i = 0; i * repeats < by_output.size(); ++i) {
        std::fill_n(&by_output[i * repeats], repeats, seen[i]);
      }
      finish_rows(stage, width, shape.outputs, by_output.empty() ? seen : by_output.data(),
                  shape.groups > 1, arrays.sums + line * width * shape.outputs);
    }
  });
}

}  // namespace lutra

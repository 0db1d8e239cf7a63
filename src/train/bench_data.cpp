#include <fmt/format.h>
#include <malloc.h>

#include "base/files.h"
#include "base/heap.h"
#include "base/npy.h"
#include "base/temporary_folder.h"
#include "data/image.h"
#include "train/bench.h"
#include "train/loaded_task.h"
#include "train/onnx_operators.h"
#include "train/scoring.h"

namespace lutra {
namespace {

/// Next to no work, so that the data's cost shows.
Graph pooling_model(std::int64_t side) {
  return {.inputs = {{"x", {Graph::kAnySize, 3, side, side}}},
          .output = {"y"},
          .nodes = {{"GlobalAveragePool", "pool", {"x"}, {"means"}},
                    {"Conv", "classes", {"means", "w"}, {"y"}}},
          .constants = {{"w", to_constant(at::randn({1000, 3, 1, 1}))}}};
}

/// Files of ImageNet's usual size: 500 x 375, and about 100 kB.
void time_loading(Bench& bench, double multiplications_a_second) {
  constexpr double kResNet18Multiplications = 1.814e9;
  const TemporaryFolder folder;
  const int count = bench.quick ? 4 : 32;
  for (int i = 0; i < count; ++i) {
    const Tensor shades = at::upsample_bilinear2d(at::rand({1, 3, 12, 16}), {375, 500}, false);
    const Tensor pixels = (220 * shades + 35 * at::rand({1, 1, 375, 500})).permute({0, 2, 3, 1});
    write_file(folder.path() / fmt::format("{}.jpg", i),
               encode_jpeg({{375, 500}, to_vector<std::uint8_t>(pixels)}));
  }
  const LoadedTask task(pooling_model(224), {.data = folder.path()}, Use::kScoring);
  const std::string name = "load 500x375 JPEGs, resized and cropped";
  const double seconds =
      bench.best_seconds(name, {[&] { task.test->inputs(all_indices(count), {}); }})[0];
  bench.rows.push_back({name, "images/s", count / seconds,
                        "ResNet-18 at the best table GEMM's speed",
                        multiplications_a_second / kResNet18Multiplications, "4 or more"});
}

/// While so many blank images are scored beside the float model's outputs, as in a design.
double peak_megabytes(std::int64_t examples) {
  constexpr std::int64_t kSide = 64;
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "x.npy";
  const std::string header = format_npy_header("<f4", std::array{examples, 3L, kSide, kSide});
  write_file(file, header);
  std::filesystem::resize_file(file, header.size() + examples * 3 * kSide * kSide * sizeof(float));
  malloc_trim(0);
  const LoadedTask task(pooling_model(kSide), {.data = file}, Use::kScoring);
  double peak = 0;
  score(task, task.float_forward(), Selection(task.test, task, ""), "",
        [&](const Tensor&) { peak = std::max(peak, resident_bytes() / 1e6); });
  return peak;
}

}  // namespace

void bench_data(Bench& bench, double multiplications_a_second) {
  time_loading(bench, multiplications_a_second);
  const std::int64_t examples = bench.quick ? 200 : 2000;
  const double small = peak_megabytes(examples);
  bench.rows.push_back({fmt::format("memory, scoring {} examples of 49 kB", 10 * examples), "MB",
                        peak_megabytes(10 * examples), "a tenth of them", small, "1.1 or less"});
}

}  // namespace lutra

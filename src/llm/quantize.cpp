#include "llm/quantize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/output_check.h"
#include "llm/row_quantizer.h"
#include "llm/stored_codes.h"

namespace lutra::llm {
namespace {

/// The largest half-precision scale spans at least this much at every width.
constexpr float kLargestWeight = 1e6F;

/// Hands each quantised row to `take`, from the threads, a strip to a thread.
void quantize_rows(const ModelFile& file, MatrixId id, int bits, const Importance& importance,
                   const Parallel& parallel, const std::function<void(int, const CodeRow&)>& take) {
  const MatrixShape shape = file.config().shape(id.role);
  const std::vector<float> costs =
      importance.contains(id) ? importance.at(id) : std::vector<float>(shape.depth, 1);
  parallel.for_each(divide_up(shape.rows, kStripRows), [&](std::int64_t strip) {
    std::vector<float> weights(shape.depth);
    CodeRow row(format_of_width(bits), shape.depth);
    for (int r = strip * kStripRows; r < std::min<int>(shape.rows, (strip + 1) * kStripRows); ++r) {
      file.read_floats(id, r, weights);
      if (!std::ranges::all_of(weights, [](float w) { return std::abs(w) <= kLargestWeight; })) {
        throw InputError(file.path(), "tensor " + file.tensor(id).name +
                                          " has a weight that is not a number, or above a million");
      }
      quantize_row(weights, costs, row);
      take(r, row);
    }
  });
}

}  // namespace

Importance importance_of(const InputsByMatrix& inputs) {
  constexpr float kFloor = 0.05F;  // Every place counts a little, since the sample is small.
  Importance importance;
  for (const auto& [id, statistics] : inputs) {
    std::vector<float>& costs = importance[id] = statistics.squares;
    const float mean = std::reduce(costs.begin(), costs.end()) / costs.size();
    for (float& cost : costs) cost = std::isnormal(mean) ? cost / mean + kFloor : 1;
  }
  return importance;
}

CodeMatrix quantize_matrix(const ModelFile& file, MatrixId id, int bits,
                           const Importance& importance, const Parallel& parallel) {
  const MatrixShape shape = file.config().shape(id.role);
  CodeMatrix matrix(format_of_width(bits), shape.rows, shape.depth);
  quantize_rows(file, id, bits, importance, parallel,
                [&](int index, const CodeRow& row) { matrix.set_row(index, row); });
  return matrix;
}

QuantizeResult quantize_model(const ModelFile& file, const WidthPlan& plan,
                              const std::filesystem::path& output, const QuantizeParams& params) {
  check_outputs({output}, {file.path()});
  GgufContext metadata(gguf_init_empty(), gguf_free);
  gguf_set_kv(metadata.get(), file.gguf().metadata());
  gguf_remove_key(metadata.get(), "general.file_type");
  gguf_set_val_u32(metadata.get(), kCodesVersionKey, kCodesVersion);

  // Keyed by name, a tied embedding takes the output's width, which the plan lists first.
  std::map<std::string, MatrixId> matrices;
  for (const auto& [id, bits] : plan) matrices.emplace(file.tensor(id).name, id);
  std::vector<StoredTensor> tensors;
  double weights = 0;
  double code_bytes = 0;
  for (const auto& [name, source] : file.gguf().tensors()) {
    StoredTensor& tensor = tensors.emplace_back(source);
    if (!matrices.contains(name)) continue;
    const int bits = plan.at(matrices.at(name));
    const MatrixShape shape = file.config().shape(matrices.at(name).role);
    tensor.type = GGML_TYPE_I8;
    tensor.row_length = stored_row_bytes(format_of_width(bits), shape.depth);
    gguf_set_val_u32(metadata.get(), width_key(name).c_str(), bits);
    weights += shape.weights();
    code_bytes += tensor.bytes();
  }

  GgufWriter writer(output, std::move(metadata), tensors);
  Importance importance;
  if (params.calibrate) {
    naming_file(file.path(), [&] {
      require_memory(file.weight_bytes(), "calibration (which --no-calibration skips)");
    });
    importance = importance_of(measure_own_inputs(Model(file, params.parallel), params.seed,
                                                  params.parallel, params.progress));
  }
  for (std::size_t done = 0; const StoredTensor& tensor : tensors) {
    std::vector<std::uint8_t> bytes(tensor.bytes());
    if (const auto found = matrices.find(tensor.name); found != matrices.end()) {
      quantize_rows(file, found->second, plan.at(found->second), importance, params.parallel,
                    [&](int index, const CodeRow& row) {
                      write_stored_row(row, &bytes[index * tensor.row_length]);
                    });
    } else {
      file.gguf().read_rows(tensor, 0, bytes);
    }
    writer.append(bytes);
    writer.end_tensor();
    params.progress("quantize", ++done, tensors.size(), "");
  }
  return {writer.finish(), 8 * code_bytes / weights};
}

}  // namespace lutra::llm

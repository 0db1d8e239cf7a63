#include "csram/models.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "graph/products.h"

namespace lutra::csram {
namespace {

namespace fs = std::filesystem;

/// Bias, activation and quantising for the next layer.
constexpr int kOutputOperations = 8;

const std::map<std::string, Transformer> kNamedModels{
    {"llama2-7b", {32, 4096, 11008, 32, 32, 128, 32000}},
    {"llama2-13b", {40, 5120, 13824, 40, 40, 128, 32000}},
    {"tinymistral-248m", {12, 1024, 4096, 32, 8, 32, 32005}},
};

Workload onnx_workload(const fs::path& path) {
  const Graph graph = read_onnx(path);
  Workload workload{.name = path.filename(),
                    .is_llm = false,
                    .files = {graph.data_files.begin(), graph.data_files.end()}};
  bool after_lookup = false;
  for (const NodeProduct& product : list_products(graph)) {
    if (std::min({product.rows, product.depth, product.columns, product.groups}) < 1) continue;
    const bool looks_up = product.kind == ProductKind::kEmbedding;
    workload.operations.push_back(
        {.kind = looks_up ? Operation::Kind::kLookup : Operation::Kind::kProduct,
         .name = product.name,
         .rows = product.rows,
         .depth = product.depth,
         .columns = product.columns,
         .copies = product.groups,
         .has_weights = product.has_weights,
         .beside_previous = looks_up && after_lookup});
    after_lookup = looks_up;
    if (looks_up) continue;
    workload.operations.push_back(elementwise(product.name + ".output",
                                              product.rows * product.columns * product.groups,
                                              kOutputOperations));
  }
  if (workload.operations.empty()) {
    throw InputError(path, "it has no matrix product, convolution or embedding to simulate");
  }
  return workload;
}

Workload file_workload(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return onnx_workload(path);
  if (extension == ".json") return transformer_workload(path, read_hugging_face_config(path));
  if (extension == ".gguf" || extension.empty()) return gguf_workload(llm::ModelFile(path));
  throw InputError(path, "a model is a .gguf file, an .onnx file or a config.json");
}

}  // namespace

Workload gguf_workload(const llm::ModelFile& file) {
  const llm::ModelConfig& c = file.config();
  Workload workload = transformer_workload(
      file.path().filename(), {c.layers, c.width, c.feed_forward, c.heads, c.kv_heads, c.head_size,
                               c.vocabulary, true, c.tied});
  workload.gguf_groups = true;
  std::map<std::string, llm::MatrixId> ids{{llm::kEmbeddingId.name(), llm::kEmbeddingId}};
  for (const llm::MatrixId id : c.matrices()) ids.emplace(id.name(), id);
  for (Operation& operation : workload.operations) {
    const auto found = ids.find(operation.name);
    if (found == ids.end()) continue;
    operation.file_format = file.format(found->second);
    workload.set_bits(operation, std::min(file.bits(found->second), kMaxCodeBits));
  }
  return workload;
}

Workload load_workload(const std::string& name_or_path) {
  if (const auto named = kNamedModels.find(name_or_path); named != kNamedModels.end()) {
    return transformer_workload(named->first, named->second);
  }
  fs::path path = name_or_path;
  if (fs::is_directory(path)) path /= "config.json";
  if (!fs::exists(path)) {
    throw InputError(
        path, "no such file; the named models are llama2-7b, llama2-13b and tinymistral-248m");
  }
  Workload workload = file_workload(path);
  workload.files.push_back(path);
  return workload;
}

}  // namespace lutra::csram

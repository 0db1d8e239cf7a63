#include <onnx/defs/parser.h>

#include "csram/models.h"
#include "fuzz.h"
#include "graph/products.h"
#include "llm/width_plan.h"

namespace lutra {

/// A model's bytes or, from a "<" on, ONNX's text syntax, in which more changes leave a valid
/// model.
bool fuzz::onnx(std::string_view bytes) {
  std::string stored(bytes);
  if (bytes.starts_with('<')) {
    ::onnx::ModelProto model;
    try {
      if (!::onnx::OnnxParser::Parse(model, stored.c_str()).IsOK()) return false;
    } catch (const std::logic_error&) {  // A number out of range.
      return false;
    }
    stored = model.SerializeAsString();
  }
  return accepts([&] {
    for (const NodeProduct& product : list_products(read_onnx(file_of("m.onnx", stored)))) {
      require(product.multiplications() >= 0 && product.weights() >= 0, "counts are not negative");
    }
  });
}

bool fuzz::gguf(std::string_view bytes) {
  return accepts([&] {
    const llm::ModelFile file(file_of("m.gguf", bytes));
    std::vector<float> row(file.config().width);
    file.read_floats(llm::kEmbeddingId, file.config().vocabulary - 1, row);
    require(file.read_vector("output_norm.weight").size() == row.size(), "a norm fits the model");
  });
}

/// A Hugging Face config, or a plan of widths.
bool fuzz::json(std::string_view bytes) {
  const std::filesystem::path file = file_of("settings.json", bytes);
  return accepts([&] { csram::read_hugging_face_config(file); }) ||
         accepts([&] { llm::read_plan(file, 2); });
}

}  // namespace lutra

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "base/error.h"
#include "cli/model_commands.h"
#include "graph/operators.h"
#include "graph/products.h"
#include "report/table.h"

namespace lutra::cli {
namespace {

struct InspectOptions {
  std::filesystem::path model;
  std::vector<std::string> shapes;
  LayerChoice layers;
  bool json = false;
};

/// `text` is NAME=SIZES, or for the first input just the sizes. The batch's may be left out.
void set_shape(Graph& graph, const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const auto input =
      equals == std::string::npos
          ? graph.inputs.begin()
          : std::ranges::find(graph.inputs, text.substr(0, equals), &Graph::Port::name);
  if (input == graph.inputs.end()) {
    throw InputError(graph.file, fmt::format("has no input for --shape {}", text));
  }
  const std::vector<int> sizes = parse_sizes(text.substr(equals + 1), "--shape");
  Shape shape(sizes.begin(), sizes.end());
  if (shape.size() + 1 == input->shape.size()) shape.insert(shape.begin(), input->shape[0]);
  input->shape = shape;
}

std::string kind_name(const NodeProduct& product) {
  if (product.kind == ProductKind::kEmbedding) return "embedding";
  if (!product.has_weights) return "attention";
  if (product.kind == ProductKind::kMatrixProduct) return "linear";
  return product.groups > 1 && product.columns == 1 ? "depthwise" : "convolution";
}

Json describe(const Graph& graph, const LayerChoice& choice) {
  const std::vector<NodeProduct> products = list_products(graph);
  const auto is_layer = [&](const NodeProduct& product) {
    return product.kind != ProductKind::kEmbedding &&
           (product.has_weights || (choice.attention && product.op == "MatMul"));
  };
  std::vector<std::string> names;
  for (const NodeProduct& product : products) {
    if (is_layer(product)) names.push_back(product.name);
  }
  const std::vector<bool> chosen = choice.choose(names);

  Json model = {{"opset", graph.opset}, {"inputs", Json::array()}, {"layers", Json::array()}};
  for (const Graph::Port& input : graph.inputs) {
    model["inputs"].push_back({{"name", input.name}, {"shape", usual_shape(input)}});
  }
  std::int64_t weights = 0;
  std::int64_t all = 0;
  std::int64_t approximated = 0;
  for (std::size_t layer = 0; const NodeProduct& product : products) {
    const bool is_chosen = is_layer(product) && chosen[layer++];
    const char* otherwise = is_layer(product) ? "exact 8x8" : "float";
    model["layers"].push_back({{"name", product.name},
                               {"kind", kind_name(product)},
                               {"input_shape", product.input_shape},
                               {"output_shape", product.output_shape},
                               {"groups", product.groups},
                               {"rows", product.rows},
                               {"depth", product.depth},
                               {"columns", product.columns},
                               {"weights", product.weights()},
                               {"multiplications", product.multiplications()},
                               {"approximated", is_chosen},
                               {"arithmetic", is_chosen ? "approximate" : otherwise}});
    weights += product.weights();
    all += product.multiplications();
    approximated += is_chosen ? product.multiplications() : 0;
  }
  model.update({{"weights", weights},
                {"multiplications", all},
                {"approximated_multiplications", approximated}});
  return model;
}

std::string sizes_text(const Json& sizes) {
  return fmt::to_string(fmt::join(sizes.get<Shape>(), "x"));
}

void print_model(const Json& model) {
  const double all = std::max(1.0, model["multiplications"].get<double>());
  const auto share = [&](const Json& count) {
    return fmt::format("{:.1f}%", 100 * count.get<double>() / all);
  };
  for (const Json& input : model["inputs"]) {
    fmt::print("input {}: {}\n", input["name"].get<std::string>(), sizes_text(input["shape"]));
  }
  Table table = {{"layer", "kind", "output", "groups", "rows x depth x columns", "multiplications",
                  "share", "arithmetic"}};
  for (const Json& layer : model["layers"]) {
    table.push_back(
        {layer["name"], layer["kind"], sizes_text(layer["output_shape"]), layer["groups"].dump(),
         sizes_text({layer["rows"], layer["depth"], layer["columns"]}),
         layer["multiplications"].dump(), share(layer["multiplications"]), layer["arithmetic"]});
  }
  fmt::print("{}{} weights; {} multiplications an example, of which {} may be approximated\n",
             text_table(table), model["weights"].dump(), model["multiplications"].dump(),
             share(model["approximated_multiplications"]));
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& command =
      *app.add_subcommand("inspect", "List a model's layers, and which would be approximated");
  command.footer("Example:\n  lutra inspect examples/fashion-cnn.onnx --exclude Gemm");
  command.add_option("model", options->model, "An ONNX model")->type_name(kInputFile)->required();
  command
      .add_option("--shape", options->shapes,
                  "For an input with free sizes (an image's default: 3x224x224)")
      ->allow_extra_args(false)
      ->type_name("[NAME=]AxBxC");
  add_layer_options(command, options->layers);
  add_json_flag(command, options->json);
  command.callback([options] {
    refuse_llm(options->model, "`lutra sim` and `lutra llm`");
    Graph graph = read_onnx(options->model);
    check_operators(graph);
    for (const std::string& shape : options->shapes) set_shape(graph, shape);
    const Json model = describe(graph, options->layers);
    options->json ? print_json(model) : print_model(model);
  });
}

}  // namespace lutra::cli

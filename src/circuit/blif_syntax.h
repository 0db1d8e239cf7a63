#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace lutra::blif {

/// A `.names` block: a sum of products.
struct Cover {
  std::vector<std::string_view> nets;  ///< The inputs, then the output.
  std::vector<std::string_view> cubes;
  bool lists_zeros = false;
};

struct Subcircuit {
  std::string_view model;
  std::vector<std::pair<std::string_view, std::string_view>> connections;  ///< Port, then net.
};

struct Model {
  std::string_view name;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Cover> covers;
  std::vector<Subcircuit> subcircuits;
  std::vector<std::string_view> latches;  ///< The nets that they drive.
};

/// The file's models, which point into `text`; at least one. Throws InputError, naming the line.
std::vector<Model> parse_models(std::string_view text);

}  // namespace lutra::blif

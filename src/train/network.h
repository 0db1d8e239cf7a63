#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "data/image_set.h"
#include "graph/graph.h"
#include "train/conv_geometry.h"

namespace lutra {

/// A Conv, Gemm or MatMul with constant weights, as a two-dimensional convolution.
struct WeightLayer {
  std::string name;
  std::size_t node = 0;
  Tensor weight;  ///< [outputs, channels / groups, y, x]
  Tensor bias;    ///< [outputs]
  ConvGeometry geometry;
  std::int64_t multiplications = 0;  ///< For one image.

  Tensor run(const Tensor& x) const { return geometry.conv(x, weight, bias); }
};

/// Computes weight layer number `layer` on [batch, channels, y, x] activations.
using LayerRunner = std::function<Tensor(std::size_t layer, const Tensor& x)>;

/// An ONNX classifier on LibTorch, whose weight layers the caller may compute in its own way.
class Network {
 public:
  /// Runs the model once. Throws InputError if it cannot classify batches of such images.
  Network(Graph graph, const ImageShape& images);

  /// Logits for [batch, channels, y, x] images. A final Softmax is left out.
  Tensor run(const Tensor& images, const LayerRunner& run_layer) const;
  Tensor run(const Tensor& images) const { return run(images, float_layers()); }
  LayerRunner float_layers() const;

  const std::vector<WeightLayer>& layers() const { return layers_; }
  std::int64_t classes() const { return classes_; }
  /// Whether the layer is the matrix product that ends a network of several layers.
  bool is_classifier(std::size_t layer) const;
  /// Elements in one image's largest activation, and in all of them.
  std::int64_t largest_activation() const { return largest_activation_; }
  std::int64_t all_activations() const { return all_activations_; }

  /// The scales and biases of normalisation nodes. Their statistics stay fixed.
  std::vector<Tensor> normalisation_parameters() const;
  /// A network with its own copy of those.
  Network clone() const;
  /// The graph, with those parameters as they are now.
  Graph graph() const;
  /// [outputs, channels, y, x] weights, laid out as the layer's node wants them.
  Tensor node_layout(std::size_t layer, const Tensor& weight) const;

 private:
  struct Step {
    std::vector<int> inputs;  ///< Slots; -1 for an input left out.
    std::vector<int> last_uses;
    int output = 0;
    int layer = -1;
    bool in_place = false;
  };
  using Observer = std::function<void(const Tensor& output)>;

  void check_operators() const;
  void fold_constants();
  void free_batch_size();
  void plan();
  bool add_layer(std::size_t index);
  void probe(const ImageShape& shape);
  Tensor execute(const Tensor& images, const LayerRunner& run_layer, const Observer& observe) const;
  Tensor run_step(std::size_t index, const std::vector<Tensor>& inputs,
                  const LayerRunner& run_layer) const;

  Graph graph_;
  std::map<std::string, int> slots_;
  std::vector<Tensor> constants_;  ///< By slot; undefined for computed values.
  std::map<std::string, int> parameter_slots_;
  std::vector<Step> steps_;
  std::vector<WeightLayer> layers_;
  bool channels_last_input_ = false;
  std::int64_t classes_ = 0;
  std::int64_t largest_activation_ = 0;
  std::int64_t all_activations_ = 0;
};

}  // namespace lutra

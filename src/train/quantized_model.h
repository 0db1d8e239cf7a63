#pragma once

#include "train/network.h"
#include "train/quantized_layer.h"

namespace lutra {

/// A network whose weight layers run in integers, and can no longer be trained.
struct IntegerModel {
  Network network;
  std::vector<IntegerConv> layers;

  Tensor run(const Tensor& images, bool plain_loop = false) const {
    return network.run(images, [&](std::size_t layer, const Tensor& x) {
      return layers[layer].run(x, plain_loop);
    });
  }
};

/// A network whose weight layers run in integers, ready for training.
struct QuantizedModel {
  Network network;
  std::vector<QuantizedLayer> layers;

  LayerRunner trainable_layers() const {
    return [this](std::size_t layer, const Tensor& x) { return layers[layer].forward(x); };
  }
  Tensor forward(const Tensor& images) const { return network.run(images, trainable_layers()); }

  IntegerModel freeze() const {
    IntegerModel model{network.clone(), {}};
    for (const QuantizedLayer& layer : layers) model.layers.push_back(layer.freeze());
    return model;
  }

  /// What calibration fixed, and the trained parameters rest on.
  std::vector<Tensor> calibrated_tensors() const {
    std::vector<Tensor> all;
    for (const QuantizedLayer& layer : layers) {
      all.insert(all.end(), {layer.weight_zero, layer.x_ratio, layer.histogram, layer.mean_errors});
    }
    return all;
  }

  /// Everything trained but the weights: steps, gains and biases.
  std::vector<Tensor> channel_parameters() const {
    std::vector<Tensor> all = network.normalisation_parameters();
    for (const QuantizedLayer& layer : layers) {
      all.insert(all.end(),
                 {layer.log_weight_scale, layer.log_x_scale, layer.log_gain, layer.bias});
    }
    return all;
  }
};

}  // namespace lutra

#pragma once

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

#include "search/noise_model.h"
#include "train/packed_layer.h"

// The extension lutra._core. python/lutra/_core.pyi has its types.
namespace lutra::python {

/// A Python layer's tensors and settings, as lutra::quantized_conv2d takes them.
struct LayerState {
  std::vector<Tensor> tensors;
  std::optional<Tensor> theta;
  std::vector<std::int64_t> settings;

  QuantizedLayer layer() const { return unpack_layer(tensors, theta, settings); }
};

/// Throws InputError unless a network can run on the multiplier.
Arithmetic arithmetic_of(const Multiplier& multiplier, bool plain);

void bind_multipliers(py::module_& module);
void bind_gemm(py::module_& module);
void bind_layers(py::module_& module);
void bind_jobs(py::module_& module);

}  // namespace lutra::python

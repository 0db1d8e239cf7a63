#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cuda/known_answers.h"
#include "kernels/conv_arrays.h"

// Table convolutions on an NVIDIA GPU. This folder needs only the CUDA runtime. Failures, and a
// build without nvcc, throw std::runtime_error.
namespace lutra::cuda {

inline constexpr const char* kNotBuilt =
    "this Lutra was built without its CUDA kernels; build it again with nvcc on PATH";

bool is_built();

/// 0 if there is no GPU, or no driver.
int device_count();

/// As lutra::table_conv, with the arrays in the device's memory, and queued on a cudaStream_t. The
/// caller makes sure that sums fit 32 bits. A device's first use is preceded by
/// check_known_answers.
void table_conv(const ProductTable& table, const ConvShape& shape, const ConvArrays& arrays,
                int device, void* stream);

/// The same for arrays in the host's memory, which are copied there and back.
void table_conv_from_host(const ProductTable& table, const ConvShape& shape,
                          const ConvArrays& arrays, int device);

struct TimedSums {
  std::vector<std::int32_t> sums;
  double seconds = 0;  ///< Of the kernels alone, at their best.
};

/// Runs a convolution `repeats` times, with no check of the device before it.
TimedSums run_on_device(const HostConv& conv, int device, int repeats = 1);

std::string device_name(int device);

}  // namespace lutra::cuda

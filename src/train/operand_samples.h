#pragma once

#include "power/hardware.h"
#include "search/evaluator.h"
#include "train/quantized_model.h"

// What a model's multipliers meet, recorded for the search and for the power figures.
namespace lutra {

std::vector<LayerProfile> profile_layers(const QuantizedModel& model, const Tensor& images);

/// The design with each layer's operands and results on runs of rows from every image. The
/// baselines are the same network on exact 8-bit multipliers.
Hardware sample_hardware(const IntegerModel& model, const Assignment& assignment,
                         const IntegerModel& unsigned_baseline, const IntegerModel& signed_baseline,
                         const Tensor& images);

}  // namespace lutra

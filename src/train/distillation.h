#pragma once

#include "train/image_task.h"
#include "train/quantized_model.h"

namespace lutra {

/// Trains the model to give the float network's outputs; labels play no part. `temperature` is the
/// one at which the float network is calibrated. The rates fall to 0 if the stage `is_last`.
TrainingCurve distil(QuantizedModel& model, const ImageTask& task, const TrainingStage& stage,
                     const TrainingOptions& options, double temperature, bool is_last);

}  // namespace lutra

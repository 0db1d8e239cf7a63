#pragma once

#include "train/jobs.h"
#include "train/quantized_model.h"
#include "train/task.h"

namespace lutra {

/// The widths of the circuit that the search designs for ResNet-20. A kernel's speed depends on
/// little else.
inline constexpr Operands kDesignedWidths{5, 6};

QuantizedModel quickly_calibrated(const ModelTask& task, const Multiplier& multiplier);
/// 16 random bits for each product of two bytes: a table with no structure to use.
ProductTable random_table();

/// Table products of the shapes that networks have. `model` is the task's, on exact multipliers.
/// Returns the best speed on its operands, in multiplications a second.
double bench_kernels(Bench& bench, const ModelTask& task, const IntegerModel& model);

/// Whole layers of shapes off the usual path, and the kernel under each.
void bench_odd_layers(Bench& bench);

/// The task's model on `multiplier`, and a built-in transformer, from input to output.
void bench_whole_models(Bench& bench, const ModelTask& task, const Multiplier& multiplier);

/// Loading images, beside a kernel of that speed, and memory as a data set grows.
void bench_data(Bench& bench, double multiplications_a_second);

}  // namespace lutra

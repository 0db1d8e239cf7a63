#pragma once

#include "circuit/product_table.h"
#include "kernels/channelwise.h"
#include "kernels/table_conv.h"

namespace lutra {

/// Applies the stage, in place, to the sums that table_conv left in `arrays`. The zero-point term
/// is exact, and padding counts in it as any other activation does.
void apply_output_stage(const OutputStage& stage, const Operands& operands, const ConvShape& shape,
                        const ConvArrays& arrays, const Parallel& parallel);

}  // namespace lutra

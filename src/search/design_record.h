#pragma once

#include <filesystem>

#include "power/dataflow.h"
#include "power/power_meter.h"
#include "search/design.h"
#include "search/design_folder.h"

namespace lutra {

/// Scores a finished design, measures its hardware and writes its files into `folder`. Returns its
/// part of design.json: results, circuits and layers.
Json record_design(const std::filesystem::path& folder, const Design& design,
                   const Evaluator& evaluator, const PowerMeter& meter, const ArraySettings& array);

/// What the search knew of a design that it tried.
Json record_trial(const Design& design);

/// A stored design's tables and shared terms; its model holds the levels. Throws InputError if the
/// folder's files do not belong together.
Assignment read_circuits(const std::filesystem::path& folder, const Json& design);

}  // namespace lutra

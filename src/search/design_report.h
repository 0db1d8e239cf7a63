#pragma once

#include "search/arithmetic.h"
#include "search/design_folder.h"

namespace lutra {

/// Writes report.html, and its first plot as tradeoff.svg, from the contents of design.json.
void write_report(const std::filesystem::path& folder, const Json& design,
                  const Assignment& assignment);

/// The headline results, a row for each: its name, then its value.
std::vector<std::vector<std::string>> result_rows(const Json& results);

}  // namespace lutra

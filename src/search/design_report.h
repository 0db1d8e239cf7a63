#pragma once

#include "report/table.h"
#include "search/arithmetic.h"
#include "search/json_file.h"

namespace lutra {

/// Writes report.html, and its first plot as tradeoff.svg, from the contents of design.json.
void write_report(const std::filesystem::path& folder, const Json& design,
                  const Assignment& assignment);

/// The headline results, a row for each: its name, then its value.
Table result_rows(const Json& results);

}  // namespace lutra

#include "search/design_output.h"

#include <fmt/format.h>

#include "base/error.h"
#include "search/checksum.h"
#include "search/design_record.h"
#include "search/design_report.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

/// The few figures by which designs are compared.
Json summary(const Json& results, const fs::path& folder) {
  Json brief = {{"folder", folder.string()}};
  for (const char* key : {"method", "name", "float_top1", "top1", "held_out_drop",
                          "held_out_interval", "power_ratio", "workload_power_ratio"}) {
    brief[key] = results.at(key);
  }
  for (const char* key : {"perplexity", "agreement", "divergence", "budget_met"}) {
    if (results.contains(key)) brief[key] = results[key];
  }
  return brief;
}

}  // namespace

Json design_header(const std::vector<std::string>& command, const Json& settings,
                   std::uint64_t seed, const std::vector<fs::path>& inputs) {
  Json header = {{"command", command}, {"settings", settings}, {"seed", seed}};
  for (const fs::path& file : inputs) {
    header["inputs"].push_back({{"file", file.string()}, {"sha256", checksum(file)}});
  }
  return header;
}

Json job_identity(const Json& header) {
  Json identity = header["settings"];
  for (const Json& input : header["inputs"]) identity["input"].push_back(input["sha256"]);
  return identity;
}

Json read_comparisons(const std::vector<fs::path>& folders) {
  Json compared = Json::array();
  for (const fs::path& folder : folders) {
    try {
      compared.push_back(summary(read_design(folder).at("results"), folder));
    } catch (const Json::exception& error) {
      throw InputError(folder / kDesignFile, fmt::format("damaged: {}", error.what()));
    }
  }
  return compared;
}

Json publish_design(const DesignFolder& folder, const SearchResult& found,
                    const DesignContext& context) {
  const auto record = [&](const fs::path& place, const Design& design) {
    Json result = record_design(folder.staging() / place, design, context.evaluator, context.meter,
                                context.array);
    if (context.power_limit) {
      result["results"]["budget_met"] = result["results"]["power_ratio"] <= *context.power_limit;
    }
    result.update(context.header);
    return result;
  };
  Json design = record("", found.best.front());
  Json results = design["results"];
  results.update(context.method_results);
  if (found.best.front().method == kRivalMethod) results["rival"] = summary(results, ".");

  design["alternatives"] = Json::array();
  for (std::size_t rank = 1; rank < found.best.size(); ++rank) {
    const bool is_rival = found.best[rank].method == kRivalMethod;
    const fs::path place = fs::path("alternatives") / (is_rival ? "exact" : std::to_string(rank));
    const Json other = record(place, found.best[rank]);
    write_json(folder.staging() / place / kDesignFile, other);
    design["alternatives"].push_back(summary(other["results"], place));
    if (is_rival) results["rival"] = design["alternatives"].back();
  }
  design["tried"] = Json::array();
  for (const Design& tried : found.tried) design["tried"].push_back(record_trial(tried));
  design["compared"] = context.compared;
  results["seconds"] = context.stopwatch.seconds();
  design["results"] = results;

  write_report(folder.staging(), design, found.best.front().assignment);
  folder.publish(design);
  for (const Json& circuit : design["circuits"]) {
    results["multipliers"].push_back(
        (folder.path() / circuit["verilog"].get<std::string>()).string());
  }
  return results;
}

}  // namespace lutra

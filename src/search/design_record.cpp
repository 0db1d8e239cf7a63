#include "search/design_record.h"

#include <fmt/format.h>

#include "base/error.h"
#include "power/design_power.h"
#include "power/dot_unit.h"
#include "power/hardware_files.h"
#include "power/multiplier_file.h"
#include "power/unit_power.h"
#include "search/accuracy.h"
#include "search/checksum.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

Json accuracy_results(const Design& design, const Evaluator& evaluator) {
  const std::vector<std::uint8_t> reference = evaluator.float_answers();
  const std::vector<std::uint8_t> answers = design.model->answers();
  std::vector<std::uint8_t> held_reference;
  std::vector<std::uint8_t> held_answers;
  for (const std::int64_t example : evaluator.held_out_examples()) {
    held_reference.push_back(reference[example]);
    held_answers.push_back(answers[example]);
  }
  const Drop drop = paired_drop(held_reference, held_answers);
  return {{"float_top1", top1(reference)},
          {"top1", top1(answers)},
          {"images", answers.size()},
          {"held_out_drop", drop.points},
          {"held_out_interval", {drop.low, drop.high}},
          {"held_out_images", held_answers.size()}};
}

/// Null where a multiplier is only a table.
Json ratio_results(const std::optional<PowerRatios>& ratios) {
  if (!ratios) return {{"power_ratio", nullptr}, {"workload_power_ratio", nullptr}};
  return {{"power_ratio", ratios->power_ratio.mean},
          {"power_ratio_spread", ratios->power_ratio.spread},
          {"workload_power_ratio", ratios->workload_power_ratio.mean},
          {"workload_power_ratio_spread", ratios->workload_power_ratio.spread},
          {"shared_term_ratio", ratios->shared_term_ratio}};
}

Json unit_results(const std::optional<UnitFigures>& unit) {
  if (!unit) return nullptr;
  return {{"pj_per_mac", unit->pj_per_mac()},
          {"lane_pj", unit->lane_pj},
          {"shared_pj", unit->shared_pj},
          {"rescale_pj", unit->rescale_pj},
          {"area_um2", unit->area_um2}};
}

Json circuit_record(const Arithmetic& arithmetic, const Hardware& hardware, int index,
                    const std::optional<CircuitPower>& power) {
  const std::string stem = "multiplier" + hardware.suffix_of(index);
  Json record = {{"name", arithmetic.multiplier.name},
                 {"bits", arithmetic.operands().name()},
                 {"signed", arithmetic.operands().is_signed},
                 {"verilog", stem + ".v"},
                 {"table", stem + ".txt"},
                 {"shared_term", arithmetic.shared_term}};
  for (const WeightLevel& level : arithmetic.levels) {
    record["weight_codes"].push_back(level.code);
    record["weight_values"].push_back(level.value);
  }
  if (power) {
    record["area_um2"] = power->multiplier.area_um2.mean;
    record["delay_ps"] = power->multiplier.delay_ps.mean;
    record["power_uw"] = power->multiplier.power_uw.mean;
    record["power_ratio"] = power->multiplier.power_ratio.mean;
  }
  return record;
}

/// What the scores rest on, by file. Text files count by what they say, whatever their line ends.
Json content_checksums(const fs::path& folder, const Json& design, const Assignment& assignment) {
  Json sums;
  if (is_llm_design(design)) {
    sums[kLlmCodesFile] = checksum(folder / kLlmCodesFile);
  } else {
    sums = {{"model.onnx", checksum(folder / "model.onnx")},
            {"layers.json", sha256(read_json(folder / "layers.json").dump())}};
  }
  Json arithmetic = {assignment.by_layer};
  for (std::size_t index = 0; const Arithmetic& circuit : assignment.circuits) {
    sums[design.at("circuits").at(index++).at("table").get<std::string>()] =
        sha256(Json(circuit.multiplier.table().products).dump());
    arithmetic.push_back({circuit.operands().is_signed, circuit.shared_term});
  }
  sums[kDesignFile] = sha256(arithmetic.dump());
  return sums;
}

}  // namespace

Json record_design(const fs::path& folder, const Design& design, const Evaluator& evaluator,
                   const PowerMeter& meter, const ArraySettings& array) {
  fs::create_directories(folder);
  design.model->store(folder);
  const Hardware hardware = design.model->hardware();
  write_hardware(folder, hardware, meter, array);
  const DesignPower power = measure_design(hardware, meter, array);
  const std::optional<UnitComparison> units = measure_units(hardware, meter, array);

  Json results = {{"method", design.method}, {"name", design.name()}};
  results.update(accuracy_results(design, evaluator));
  results.update(design.model->details());
  results.update(ratio_results(power.total));
  results["area_um2"] = power.area_um2 ? Json(*power.area_um2) : Json();
  results["accumulator_bits"] = accumulator_bits(hardware);
  results["unit"] = units ? unit_results(units->design) : Json();
  results["exact_int8_unit"] = units ? unit_results(units->exact_signed8) : Json();
  if (design.validation) {
    results["validation_drop"] = design.validation->drop;
    results["expected_drop"] = design.validation->expected_drop;
    results["budget_met"] = design.meets_budget;
  }

  Json record = {{"format", kDesignFormat}, {"results", results}, {"training", Json::array()}};
  for (int index = 0; const Arithmetic& arithmetic : design.assignment.circuits) {
    record["circuits"].push_back(
        circuit_record(arithmetic, hardware, index, power.circuits[index]));
    ++index;
  }
  for (std::size_t index = 0; const HardwareLayer& layer : hardware.layers) {
    Json entry = {{"name", layer.name},
                  {"multiplications", layer.multiplications},
                  {"circuit", layer.circuit ? Json(*layer.circuit) : Json()}};
    entry.update(ratio_results(power.layers[index++]));
    record["layers"].push_back(entry);
  }
  for (const TrainingCurve& curve : design.curves) {
    record["training"].push_back(
        {{"stage", curve.stage}, {"loss", curve.loss}, {"metric", curve.metric}});
  }
  record["checksums"] = content_checksums(folder, record, design.assignment);
  return record;
}

Json record_trial(const Design& design) {
  const Validation validation = design.validation.value_or(Validation{});
  return {{"method", design.method},
          {"name", design.name()},
          {"trained", !design.curves.empty()},
          {"modelled_power_ratio", design.modelled_power_ratio},
          {"validation_drop", validation.drop},
          {"expected_drop", validation.expected_drop}};
}

Assignment read_circuits(const fs::path& folder, const Json& design) try {
  Assignment assignment;
  for (const Json& layer : design.at("layers")) {
    const Json& circuit = layer.at("circuit");
    assignment.by_layer.push_back(circuit.is_null() ? Assignment::kExact : circuit.get<int>());
  }
  for (const Json& circuit : design.at("circuits")) {
    const fs::path table = folder / circuit.at("table").get<std::string>();
    assignment.circuits.push_back(
        {load_multiplier(table, {.is_signed = circuit.at("signed").get<bool>()}),
         circuit.at("shared_term")});
  }
  const Json sums = content_checksums(folder, design, assignment);
  for (const auto& [file, sum] : sums.items()) {
    if (design.at("checksums").at(file) == sum) continue;
    throw InputError(folder / file, "has changed since the design was written, or is another's");
  }
  return assignment;
} catch (const Json::exception& error) {
  throw InputError(folder / kDesignFile, fmt::format("damaged: {}", error.what()));
}

}  // namespace lutra

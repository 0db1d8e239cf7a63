#include "power/liberty_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra::liberty {
namespace {

constexpr std::array kPowerTables{"fall_power", "rise_power"};

/// "100ps" in seconds, "1pf" in farads, and so on.
double parse_unit(std::string_view key, std::string_view text) {
  const std::size_t letters = std::min(text.find_first_not_of("0123456789. "), text.size());
  const std::string_view unit = text.substr(letters);
  const std::size_t prefix =
      unit.size() == 2 ? std::string_view(" munpf").find(std::tolower(unit[0])) : 0;
  const double count =
      parse_number<double>(text.substr(0, std::min(letters, text.find(' ')))).value_or(0);
  if (count <= 0 || unit.empty() || unit.size() > 2 || prefix == std::string_view::npos) {
    throw InputError(fmt::format("cannot read {} {}", key, excerpt(text)));
  }
  return count * std::pow(1e-3, prefix);
}

/// A figure in our units. Those far beyond any real cell's would overflow in the sums.
double plausible(std::string_view what, double figure) {
  if (std::abs(figure) <= 1e15) return figure;
  throw InputError(fmt::format("{} is absurdly large; check it and the library's units", what));
}

double unit_of(const Group& library, std::string_view key, std::string_view if_absent) {
  return parse_unit(key, library.attribute(key) != nullptr ? library.text(key) : if_absent);
}

struct NamedPin {
  std::string_view name;
  const Group* group;
};

/// One `pin` group may describe several pins.
std::vector<NamedPin> pins_of(const Group& cell, std::string_view direction) {
  std::vector<NamedPin> pins;
  for (const Group* const pin : cell.all("pin")) {
    if (pin->text("direction") != direction) continue;
    for (const std::string_view name : pin->names) pins.push_back({name, pin});
  }
  return pins;
}

Variables variables_of(const std::vector<NamedPin>& pins) {
  Variables variables;
  for (std::size_t p = 0; p < pins.size(); ++p) variables[pins[p].name] = kPinStates.at(p);
  return variables;
}

bool is_off_limits(const Group& cell) {
  constexpr std::array kFlags{"dont_use", "pad_cell", "is_level_shifter", "is_isolation_cell"};
  return cell.number("area", 0) <= 0 || cell.first("bus") != nullptr ||
         std::ranges::any_of(kFlags, [&](const char* flag) { return cell.text(flag) == "true"; });
}

bool relates_to(const Group& group, std::string_view pin) {
  std::vector<std::string_view> names;
  append_words(group.text("related_pin"), kBlanks, names);
  return names.empty() || std::ranges::find(names, pin) != names.end();
}

struct Case {
  const Group* group;
  States states;
};

/// Where each group applies: by its `when`, or with none, wherever no other on its supply rail
/// does.
std::vector<Case> cases_of(const std::vector<const Group*>& groups, const Variables& variables) {
  std::vector<Case> cases;
  std::map<std::string_view, States> covered;
  for (const Group* const group : groups) {
    if (group->text("when").empty()) continue;
    cases.push_back({group, evaluate(group->text("when"), variables)});
    covered[group->text("related_pg_pin")] |= cases.back().states;
  }
  for (const Group* const group : groups) {
    if (group->text("when").empty())
      cases.push_back({group, ~covered[group->text("related_pg_pin")]});
  }
  return cases;
}

std::vector<Case> cases_for_pin(const Group& owner, std::string_view kind, std::string_view pin,
                                const Variables& variables) {
  std::vector<const Group*> groups = owner.all(kind);
  std::erase_if(groups, [&](const Group* group) { return !relates_to(*group, pin); });
  return cases_of(groups, variables);
}

std::string_view power_table_kind(const Group& internal_power, int edge) {
  return internal_power.first(kPowerTables[edge]) != nullptr ? kPowerTables[edge] : "power";
}

}  // namespace

CellReader::CellReader(const Group& library)
    : default_capacitance_(library.number("default_input_pin_cap", 0)),
      default_leakage_(library.number("default_cell_leakage_power", 0)),
      time_unit_(unit_of(library, "time_unit", "1ns") * 1e12),
      leakage_unit_(unit_of(library, "leakage_power_unit", "1nW") * 1e6) {
  const Attribute* const load_unit = library.attribute("capacitive_load_unit");
  if (load_unit == nullptr || load_unit->values.size() != 2) {
    throw InputError("the library has no capacitive_load_unit");
  }
  capacitance_unit_ = 1e15 * parse_unit(load_unit->name, fmt::format("{}{}", load_unit->values[0],
                                                                     load_unit->values[1]));
  const double voltage_unit = unit_of(library, "voltage_unit", "1V");
  energy_unit_ = capacitance_unit_ * voltage_unit * voltage_unit;
  double voltage = library.number("nom_voltage", 0);
  const std::string_view conditions = library.text("default_operating_conditions");
  for (const Group& group : library.groups) {
    if (group.kind == "operating_conditions" && group.name() == conditions) {
      voltage = group.number("voltage", voltage);
    } else if (group.kind.ends_with("_template")) {
      templates_.emplace(std::pair(group.kind.starts_with("power"), group.name()), &group);
    }
  }
  if (voltage <= 0) throw InputError("the library has no nom_voltage");
  voltage_ = plausible("the voltage", voltage * voltage_unit);
}

/// All zeros if `owner` has no such table.
LookupTable CellReader::table(const Group& owner, std::string_view kind, double unit) const {
  LookupTable result;
  const Group* const group = owner.first(kind);
  if (group == nullptr) return result;
  const auto found = templates_.find({kind.ends_with("power"), group->name()});
  const Group* const shape = found == templates_.end() ? nullptr : found->second;
  bool load_first = false;
  for (int axis = 1; shape != nullptr && axis <= 3; ++axis) {
    const std::string_view variable = shape->text(fmt::format("variable_{}", axis));
    if (variable.empty()) break;
    const bool is_load = variable == "total_output_net_capacitance";
    if (!is_load && variable != "input_net_transition" && variable != "input_transition_time") {
      throw InputError(
          fmt::format("{} depends on {}, which is not supported", kind, excerpt(variable)));
    }
    const std::string key = fmt::format("index_{}", axis);
    std::vector<double>& points = is_load ? result.loads : result.slews;
    points = (group->attribute(key) != nullptr ? *group : *shape).numbers(key);
    for (double& point : points)
      point = plausible(key, point * (is_load ? capacitance_unit_ : time_unit_));
    const auto stalls = [](double point, double next) { return next - point < 1e-9; };
    if (points.empty() || std::ranges::adjacent_find(points, stalls) != points.end()) {
      throw InputError(fmt::format("{} of {} does not rise", key, kind));
    }
    load_first = load_first || (is_load && axis == 1);
  }
  const std::vector<double> listed = group->numbers("values");
  const std::size_t rows = result.slews.size();
  const std::size_t columns = result.loads.size();
  if (listed.size() != rows * columns) {
    throw InputError(fmt::format("{} has {} values, but its template {} calls for {}", kind,
                                 listed.size(), excerpt(group->name()), rows * columns));
  }
  result.values.resize(listed.size());
  for (std::size_t i = 0; i < listed.size(); ++i) {
    result.values[i] =
        plausible(kind, unit * listed[load_first ? i % columns * rows + i / columns : i]);
  }
  return result;
}

ByEdge CellReader::capacitance(const Group& pin) const {
  const double either = pin.number("capacitance", default_capacitance_);
  return {plausible("capacitance", capacitance_unit_ * pin.number("fall_capacitance", either)),
          plausible("capacitance", capacitance_unit_ * pin.number("rise_capacitance", either))};
}

/// The mean over all states.
double CellReader::leakage(const Group& cell, const Variables& variables) const {
  double sum = 0;
  States covered = 0;
  for (const auto& [group, states] : cases_of(cell.all("leakage_power"), variables)) {
    sum += group->number("value", 0) * std::popcount(states);
    covered |= states;
  }
  sum += std::popcount(~covered) * cell.number("cell_leakage_power", default_leakage_);
  return plausible("leakage", leakage_unit_ * sum / 64);
}

std::optional<Cell> CellReader::outline(const Group& cell) const {
  const std::vector<NamedPin> inputs = pins_of(cell, "input");
  const std::vector<NamedPin> outputs = pins_of(cell, "output");
  constexpr std::array kStorage{"ff", "latch", "statetable", "ff_bank", "latch_bank"};
  if (is_off_limits(cell) || inputs.empty() || inputs.size() > kMaxCellInputs ||
      outputs.size() != 1 || outputs[0].group->text("function").empty() ||
      !outputs[0].group->text("three_state").empty() || !pins_of(cell, "inout").empty() ||
      std::ranges::any_of(kStorage, [&](const char* kind) { return cell.first(kind); })) {
    return std::nullopt;
  }
  Cell result{.name = std::string(cell.name()),
              .area = plausible("area", cell.number("area", 0)),
              .output = std::string(outputs[0].name),
              .function = evaluate(outputs[0].group->text("function"), variables_of(inputs))};
  for (const auto& [name, group] : inputs) {
    if (result.sensitive_to(result.pin_count()) == 0) return std::nullopt;
    result.inputs.push_back({std::string(name), capacitance(*group)});
  }
  if (result.function == kPinStates[0]) return std::nullopt;  // The mapper places no buffers.
  return result;
}

void CellReader::add_arcs(const Group& output, const Variables& variables, int pin,
                          Cell& cell) const {
  States missing = cell.sensitive_to(pin);
  for (auto [timing, states] : cases_for_pin(output, "timing", cell.inputs[pin].name, variables)) {
    const States follows = ~(cell.function ^ kPinStates[pin]);
    if (timing->text("timing_sense") == "positive_unate") states &= follows;
    if (timing->text("timing_sense") == "negative_unate") states &= ~follows;
    for (const bool rises : {false, true}) {
      const States reached =
          states & cell.sensitive_to(pin) & (rises ? cell.function : ~cell.function);
      const char* const delay = rises ? "cell_rise" : "cell_fall";
      if (reached == 0 || timing->first(delay) == nullptr) continue;
      cell.arcs.push_back(
          {pin, reached, table(*timing, delay, time_unit_),
           table(*timing, rises ? "rise_transition" : "fall_transition", time_unit_)});
      missing &= ~reached;
    }
  }
  // Libraries may list only some side conditions. The others take an arc with the same output edge.
  for (TimingArc& arc : cell.arcs) {
    if (arc.pin != pin) continue;
    const States taken =
        missing & ((arc.states & cell.function) != 0 ? cell.function : ~cell.function);
    arc.states |= taken;
    missing &= ~taken;
  }
  if (missing != 0) {
    throw InputError(fmt::format("no cell_rise and cell_fall tables for the pin {}",
                                 excerpt(cell.inputs[pin].name)));
  }
}

/// An output's tables go by its own edge; an input's, by the input's edge while the output rests.
void CellReader::add_energies(const Group& owner, const Variables& variables, int pin,
                              Cell& cell) const {
  const bool is_output = owner.text("direction") == "output";
  const States scope = is_output ? cell.sensitive_to(pin) : ~cell.sensitive_to(pin);
  const States high = is_output ? cell.function : kPinStates[pin];
  for (const auto& [group, states] :
       cases_for_pin(owner, "internal_power", cell.inputs[pin].name, variables)) {
    for (const int edge : {0, 1}) {
      const States reached = states & scope & (edge == 1 ? high : ~high);
      if (reached == 0) continue;
      cell.energies.push_back(
          {pin, reached, table(*group, power_table_kind(*group, edge), energy_unit_)});
    }
  }
}

void CellReader::add_tables(const Group& cell, Cell& outline) const {
  const std::vector<NamedPin> inputs = pins_of(cell, "input");
  const NamedPin output = pins_of(cell, "output").front();
  Variables variables = variables_of(inputs);
  variables[output.name] = outline.function;
  outline.leakage = leakage(cell, variables);
  for (int pin = 0; pin < outline.pin_count(); ++pin) {
    add_arcs(*output.group, variables, pin, outline);
    add_energies(*output.group, variables, pin, outline);
    add_energies(*inputs[pin].group, variables, pin, outline);
  }
}

std::optional<FlipFlop> CellReader::flip_flop(const Group& cell, const CellLibrary& logic) const {
  const Group* const storage = cell.first("ff");
  const std::vector<NamedPin> inputs = pins_of(cell, "input");
  const std::vector<NamedPin> outputs = pins_of(cell, "output");
  if (storage == nullptr || is_off_limits(cell) || inputs.size() != 2 || outputs.empty() ||
      outputs.size() > 2) {
    return std::nullopt;
  }
  Variables variables = variables_of(inputs);
  const States clocked_on = evaluate(storage->text("clocked_on"), variables);
  if (clocked_on != kPinStates[0] && clocked_on != kPinStates[1]) return std::nullopt;
  const Group& clock = *inputs[clocked_on == kPinStates[0] ? 0 : 1].group;
  const Group& data = *inputs[clocked_on == kPinStates[0] ? 1 : 0].group;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    variables[outputs[i].name] = i == 0 ? kPinStates[2] : ~kPinStates[2];
  }
  // A rise and a fall: the mean over the listed conditions, summed over the supply rails.
  const auto cycle_energy = [&](const Group& pin) {
    const std::vector<const Group*> groups = pin.all("internal_power");
    std::map<std::string_view, double> on_rail;
    for (const Group* const group : groups) ++on_rail[group->text("related_pg_pin")];
    double sum = 0;
    for (const Group* const group : groups) {
      for (const int edge : {0, 1}) {
        sum += table(*group, power_table_kind(*group, edge), energy_unit_)
                   .at(logic.typical_slew(), logic.typical_load()) /
               on_rail[group->text("related_pg_pin")];
      }
    }
    return sum;
  };
  const ByEdge clock_load = capacitance(clock);
  return FlipFlop{cell.number("area", 0), leakage(cell, variables),
                  cycle_energy(clock) + logic.switching_energy(clock_load[0] + clock_load[1]),
                  (cycle_energy(data) + cycle_energy(*outputs[0].group)) / 2};
}

}  // namespace lutra::liberty

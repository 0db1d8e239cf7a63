#include "power/fitted_library.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <iterator>
#include <sstream>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "power/least_squares.h"

namespace lutra {
namespace {

constexpr std::string_view kFittedFormat = "lutra-cells 1";
constexpr std::string_view kFittedLegend =
    R"(# Units: ps, fF, fJ, um^2, uW, V. A fit is a + b*slew + c*load + d*sqrt(slew*load).
# library: name, voltage, typical slew, typical load
# flip-flop: area, leakage, clock energy, toggle energy
# cell: name, output, function, area, leakage
# pin: name, capacitance falling and rising, energy falling and rising while the output rests
# arc: the pin's new value, the output's, then fits of delay, slew and energy
)";

using Coefficients = std::vector<double>;

std::vector<double> fit_terms(double slew, double load) {
  return {1, slew, load, std::sqrt(slew * load)};
}

/// The slews and loads that cells meet in a mapped circuit, around the typical ones.
LookupTable fitting_grid(double slew, double load) {
  LookupTable grid{{}, {}, {}};
  for (const double factor : {0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0}) {
    grid.slews.push_back(factor * slew);
    grid.loads.push_back(factor * load / 4);
  }
  return grid;
}

Coefficients fit_surface(const LookupTable& grid,
                         const std::function<double(double, double)>& figure) {
  LeastSquares fit(4);
  for (const double slew : grid.slews) {
    for (const double load : grid.loads) {
      // Figures grow with both, and it is the relative error that matters.
      const double size = slew / grid.slews[0] + load / grid.loads[0];
      fit.add(fit_terms(slew, load), figure(slew, load), 1 / (size * size));
    }
  }
  return fit.solve();
}

LookupTable read_surface(std::istream& in, LookupTable grid) {
  Coefficients fit(4);
  for (double& coefficient : fit) in >> coefficient;
  for (const double slew : grid.slews) {
    for (const double load : grid.loads) grid.values.push_back(dot(fit, fit_terms(slew, load)));
  }
  return grid;
}

States where(States ones, bool value) {
  return value ? ones : ~ones;
}

States resting_states(const Cell& cell, int pin, bool pin_value) {
  return ~cell.sensitive_to(pin) & where(kPinStates[pin], pin_value);
}

States arc_states(const Cell& cell, int pin, bool pin_value, bool output_value) {
  return cell.sensitive_to(pin) & where(kPinStates[pin], pin_value) &
         where(cell.function, output_value);
}

void append_pin(const Cell& cell, int pin, const LookupTable& grid, std::string& text) {
  const auto out = std::back_inserter(text);
  const auto resting = [&](bool value) {
    return cell.mean_energy(pin, resting_states(cell, pin, value), grid.slews[3], grid.loads[3]);
  };
  fmt::format_to(out, "pin {} {:.4g} {:.4g} {:.4g}\n", cell.inputs[pin].name,
                 fmt::join(cell.inputs[pin].capacitance, " "), resting(false), resting(true));
  for (int edges = 0; edges < 4; ++edges) {
    const States states = arc_states(cell, pin, edges / 2 == 1, edges % 2 == 1);
    if (states == 0) continue;
    const auto worst = [&](LookupTable TimingArc::* table) {
      return fit_surface(grid, [&](double slew, double load) {
        double most = 0;
        for (const TimingArc& arc : cell.arcs) {
          if (arc.pin != pin || (arc.states & states) == 0) continue;
          most = std::max(most, (arc.*table).at(slew, load));
        }
        return most;
      });
    };
    const Coefficients energy = fit_surface(
        grid, [&](double slew, double load) { return cell.mean_energy(pin, states, slew, load); });
    fmt::format_to(out, "arc {} {}  {:.3g}  {:.3g}  {:.3g}\n", edges / 2, edges % 2,
                   fmt::join(worst(&TimingArc::delay), " "),
                   fmt::join(worst(&TimingArc::slew), " "), fmt::join(energy, " "));
  }
}

void read_pin(std::istream& in, Cell& cell) {
  const int pin = cell.pin_count();
  CellPin& input = cell.inputs.emplace_back();
  in >> input.name >> input.capacitance[0] >> input.capacitance[1];
  for (const bool value : {false, true}) {
    cell.energies.push_back({pin, resting_states(cell, pin, value)});
    in >> cell.energies.back().energy.values[0];
  }
}

void read_arc(std::istream& in, const LookupTable& grid, Cell& cell) {
  const int pin = cell.pin_count() - 1;
  bool pin_value = false;
  bool output_value = false;
  in >> pin_value >> output_value;
  const States states = arc_states(cell, pin, pin_value, output_value);
  cell.arcs.push_back({pin, states, read_surface(in, grid), read_surface(in, grid)});
  cell.energies.push_back({pin, states, read_surface(in, grid)});
}

}  // namespace

std::string fit_library(const CellLibrary& library, std::string_view name,
                        std::string_view credit) {
  std::string text = fmt::format("{}\n", kFittedFormat);
  const auto out = std::back_inserter(text);
  for (TextLines lines(credit); lines.next();) fmt::format_to(out, "# {}\n", lines.line());
  fmt::format_to(out, "{}library {:?} {} {:.4g} {:.4g}\n", kFittedLegend, name, library.voltage,
                 library.typical_slew(), library.typical_load());
  if (const auto& ff = library.flip_flop) {
    fmt::format_to(out, "flip-flop {} {:.4g} {:.4g} {:.4g}\n", ff->area, ff->leakage,
                   ff->clock_energy, ff->toggle_energy);
  }
  const LookupTable grid = fitting_grid(library.typical_slew(), library.typical_load());
  for (const Cell& cell : library.cells) {
    fmt::format_to(out, "cell {} {} {:016x} {} {:.4g}\n", cell.name, cell.output, cell.function,
                   cell.area, cell.leakage);
    for (int pin = 0; pin < cell.pin_count(); ++pin) append_pin(cell, pin, grid, text);
  }
  return text;
}

CellLibrary parse_fitted_library(std::string_view text) {
  TextLines lines(text);
  if (!lines.next() || lines.line() != kFittedFormat) {
    throw InputError(fmt::format("a fitted library starts with \"{}\"", kFittedFormat));
  }
  CellLibrary library;
  LookupTable grid;
  while (lines.next()) {
    std::istringstream in{std::string(lines.line())};
    std::string kind;
    if (!(in >> kind) || kind.starts_with('#')) continue;
    const int pins = library.cells.empty() ? -1 : library.cells.back().pin_count();
    if (kind == "library") {
      double slew = 0;
      double load = 0;
      in >> std::quoted(library.name) >> library.voltage >> slew >> load;
      grid = fitting_grid(slew, load);
    } else if (kind == "flip-flop") {
      FlipFlop& ff = library.flip_flop.emplace();
      in >> ff.area >> ff.leakage >> ff.clock_energy >> ff.toggle_energy;
    } else if (kind == "cell") {
      Cell& cell = library.cells.emplace_back();
      in >> cell.name >> cell.output >> std::hex >> cell.function >> cell.area >> cell.leakage;
    } else if (kind == "pin" && pins >= 0 && pins < kMaxCellInputs) {
      read_pin(in, library.cells.back());
    } else if (kind == "arc" && pins > 0) {
      read_arc(in, grid, library.cells.back());
    } else {
      in.setstate(std::ios::failbit);
    }
    if (!in)
      throw InputError(
          fmt::format("line {}: cannot read {}", lines.number(), excerpt(lines.line())));
  }
  return library;
}

CellLibrary built_in_library() {
  return parse_fitted_library(
#include "asap7_cells.inc"
  );
}

}  // namespace lutra

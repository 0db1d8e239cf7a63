#include "power/event_simulation.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <limits>
#include <utility>

namespace lutra {
namespace {

/// The step within a word, above the time in ticks, so that events sort by both.
using Event = std::uint64_t;
constexpr int kStepShift = 48;
constexpr Event kNoMoreEvents = std::numeric_limits<Event>::max() >> 3;

/// A net over 64 steps.
struct Waveform {
  std::uint64_t initial = 0;  ///< Its value at the start of each step.
  std::uint64_t changed = 0;  ///< The steps that it ends with the other value.
  std::vector<Event> toggles{kNoMoreEvents};
};

std::uint64_t evaluate_cell(States function, int pins, const std::uint64_t* inputs) {
  std::array<std::uint64_t, 1 << kMaxCellInputs> values;
  for (int state = 0; state < 1 << pins; ++state)
    values[state] = holds(function, state) ? ~0ULL : 0;
  for (int pin = pins - 1; pin >= 0; --pin) {
    for (int s = 0; s < 1 << pin; ++s)
      values[s] ^= (values[s] ^ values[s + (1 << pin)]) & inputs[pin];
  }
  return values[0];
}

/// Merges the toggles of a cell's inputs into those of its output. Returns the internal energy.
template <int kPins>
double propagate(const CellInstance& instance, const TimedCircuit::Reaction* reactions,
                 const std::vector<Waveform>& nets, Waveform& out) {
  std::array<const Event*, kPins> next;
  std::array<std::uint64_t, kPins> initial;
  for (int pin = 0; pin < kPins; ++pin) {
    next[pin] = nets[instance.inputs[pin]].toggles.data();
    initial[pin] = nets[instance.inputs[pin]].initial;
  }
  out.initial = evaluate_cell(instance.cell->function, kPins, initial.data());
  out.changed = 0;
  out.toggles.clear();

  double energy = 0;
  int flipped = 0;  // The pins that differ from their initial values in this step.
  std::uint64_t last_step = 0;
  Event pending = 0;  // The output's latest toggle, which can be cancelled until it is due.
  float pending_energy = 0;
  while (true) {
    Event earliest = std::numeric_limits<Event>::max();
    for (int pin = 0; pin < kPins; ++pin) earliest = std::min(earliest, *next[pin] << 3 | pin);
    const Event now = earliest >> 3;
    if (now == kNoMoreEvents) break;
    const int pin = static_cast<int>(earliest & 7);
    ++next[pin];
    const std::uint64_t step = now >> kStepShift;
    flipped = (std::exchange(last_step, step) == step ? flipped : 0) ^ (1 << pin);
    int state = flipped;
    for (int p = 0; p < kPins; ++p) state ^= static_cast<int>((initial[p] >> step) & 1) << p;

    const TimedCircuit::Reaction& reaction = reactions[state * kMaxCellInputs + pin];
    if (reaction.delay == 0) {
      energy += reaction.energy;
      continue;
    }
    out.changed ^= std::uint64_t{1} << step;
    if (pending > now) {
      out.toggles.pop_back();
      energy -= pending_energy;
      pending = 0;
    } else {
      pending = out.toggles.emplace_back(now + reaction.delay);
      pending_energy = reaction.energy;
      energy += reaction.energy;
    }
  }
  out.toggles.push_back(kNoMoreEvents);
  return energy;
}

constexpr std::array kPropagateByPins{propagate<1>, propagate<2>, propagate<3>,
                                      propagate<4>, propagate<5>, propagate<6>};

void drive_input(std::uint64_t before, std::uint64_t after, Waveform& net) {
  net.initial = before;
  net.changed = before ^ after;
  net.toggles.clear();
  for (std::uint64_t left = net.changed; left != 0; left &= left - 1) {
    net.toggles.push_back(static_cast<Event>(std::countr_zero(left)) << kStepShift);
  }
  net.toggles.push_back(kNoMoreEvents);
}

}  // namespace

TimedCircuit::TimedCircuit(MappedCircuit circuit, const CellLibrary& library, double output_load)
    : circuit_(std::move(circuit)) {
  const StaticTiming timing = analyse_timing(circuit_, library, output_load);
  delay_ = timing.delay;
  for (const NetTiming& net : timing.nets) {
    edge_energy_.push_back(library.switching_energy((net.load[0] + net.load[1]) / 2));
  }
  for (int net = circuit_.first_cell_net(); const auto& [cell, inputs] : circuit_.instances) {
    const ByEdge& loads = timing.nets[net++].load;
    auto& reactions = reactions_.emplace_back(cell->state_count() * kMaxCellInputs);
    for (int state = 0; state < cell->state_count(); ++state) {
      const double load = loads[holds(cell->function, state) ? 1 : 0];
      const auto slew = [&](int pin) { return timing.nets[inputs[pin]].slew[(state >> pin) & 1]; };
      Reaction* const by_pin = &reactions[state * kMaxCellInputs];
      for (int pin = 0; pin < cell->pin_count(); ++pin) {
        by_pin[pin].energy = static_cast<float>(cell->energy(pin, state, slew(pin), load));
      }
      for (const TimingArc& arc : cell->arcs) {
        if (!holds(arc.states, state)) continue;
        const double ticks = std::clamp(kTicks * arc.delay.at(slew(arc.pin), load), 1.0, 4e9);
        by_pin[arc.pin].delay = std::max<std::uint32_t>(by_pin[arc.pin].delay, std::llround(ticks));
      }
    }
  }
}

Activity TimedCircuit::simulate(const Stimulus& stimulus) const {
  assert(stimulus.input_count() == circuit_.input_count);
  std::vector<Waveform> nets(circuit_.net_count());
  nets[1].initial = ~std::uint64_t{0};
  Activity sum;
  for (int word = 0; 64 * word < stimulus.steps(); ++word) {
    int net = MappedCircuit::kFirstInputNet;
    for (int input = 0; input < circuit_.input_count; ++input, ++net) {
      drive_input(stimulus.before(input)[word], stimulus.after(input)[word], nets[net]);
      sum.switching_energy += edge_energy_[net] * std::popcount(nets[net].changed);
    }
    for (std::size_t i = 0; i < circuit_.instances.size(); ++i, ++net) {
      const CellInstance& instance = circuit_.instances[i];
      sum.internal_energy += kPropagateByPins[instance.cell->pin_count() - 1](
          instance, reactions_[i].data(), nets, nets[net]);
      const auto toggles = static_cast<double>(nets[net].toggles.size() - 1);
      sum.switching_energy += edge_energy_[net] * toggles;
      sum.toggles += toggles;
      sum.settled_toggles += std::popcount(nets[net].changed);
    }
  }
  const double steps = stimulus.steps();
  return {sum.switching_energy / steps, sum.internal_energy / steps, sum.toggles / steps,
          sum.settled_toggles / steps};
}

}  // namespace lutra

#include "power/unit_delay.h"

#include <algorithm>
#include <cassert>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "power/unit_delay.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint64_t;
constexpr hn::CappedTag<Word, Stimulus::kBlockWords> kWords;

/// A node's bit planes: one for the old inputs, then one for each time from `first` to `last`, the
/// only times at which it can change.
struct History {
  int first = 0;
  int last = -1;
  int offset = 0;

  int planes() const { return last - first + 2; }
  int plane_at(int time) const { return offset + std::clamp(time - first + 1, 0, planes() - 1); }
};

std::vector<History> plan_histories(const Netlist& netlist) {
  std::vector<History> histories(netlist.node_count());
  for (int node = 1; node < netlist.node_count(); ++node) {
    History& history = histories[node];
    history = {0, 0, histories[node - 1].offset + histories[node - 1].planes()};
    if (node < netlist.first_gate_node()) continue;
    const Gate& gate = netlist.gates[node - netlist.first_gate_node()];
    history.first = std::numeric_limits<int>::max();
    for (int i = 0; i < gate.input_count(); ++i) {
      history.first = std::min(history.first, histories[gate.inputs[i].node()].first + 1);
      history.last = std::max(history.last, histories[gate.inputs[i].node()].last + 1);
    }
  }
  return histories;
}

std::int64_t count_differences(const Word* a, const Word* b, std::size_t words) {
  auto counts = hn::Zero(kWords);
  for (std::size_t w = 0; w < words; w += hn::Lanes(kWords)) {
    counts = hn::Add(
        counts, hn::PopulationCount(hn::Xor(hn::LoadU(kWords, a + w), hn::LoadU(kWords, b + w))));
  }
  return static_cast<std::int64_t>(hn::ReduceSum(kWords, counts));
}

void evaluate_gate(const Gate& gate, const std::array<const Word*, 3>& in, Word* out,
                   std::size_t words) {
  const auto load = [&](int i, std::size_t w) HWY_ATTR {
    return hn::Xor(hn::LoadU(kWords, in[i] + w),
                   hn::Set(kWords, Word{0} - gate.inputs[i].inverted()));
  };
  for (std::size_t w = 0; w < words; w += hn::Lanes(kWords)) {
    const auto a = load(0, w);
    const auto differ = hn::Xor(a, load(1, w));
    // An AND is a majority whose third input is 0.
    hn::StoreU(gate.kind == GateKind::kXor ? differ : hn::BitwiseIfThenElse(differ, load(2, w), a),
               kWords, out + w);
  }
}

std::vector<Toggles> count_toggles(const Netlist& netlist, const Stimulus& stimulus) {
  const std::vector<History> histories = plan_histories(netlist);
  const std::size_t words = stimulus.words();
  thread_local std::vector<Word> storage;  // Kept, since searches call this in a tight loop.
  storage.resize(
      std::max(storage.size(), words * (histories.back().offset + histories.back().planes())));
  const auto plane = [base = storage.data(), words](int index) { return base + index * words; };
  std::fill_n(plane(0), words, 0);

  std::vector<Toggles> toggles(netlist.node_count());
  for (int node = 1; node < netlist.node_count(); ++node) {
    const History& history = histories[node];
    if (node < netlist.first_gate_node()) {
      std::ranges::copy(stimulus.before(node - 1), plane(history.offset));
      std::ranges::copy(stimulus.after(node - 1), plane(history.offset + 1));
    } else {
      const Gate& gate = netlist.gates[node - netlist.first_gate_node()];
      for (int p = 0; p < history.planes(); ++p) {
        const auto input = [&](int i) {
          return plane(histories[gate.inputs[i].node()].plane_at(history.first + p - 2));
        };
        evaluate_gate(gate, {input(0), input(1), input(2)}, plane(history.offset + p), words);
      }
    }
    const Word* const start = plane(history.offset);
    const std::size_t span = words * (history.planes() - 1);
    toggles[node] = {count_differences(start, start + words, span),
                     count_differences(start, start + span, words)};
  }
  return toggles;
}

}  // namespace
}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lutra {

HWY_EXPORT(count_toggles);

std::vector<Toggles> unit_delay_toggles(const Netlist& netlist, const Stimulus& stimulus) {
  assert(stimulus.input_count() == netlist.input_count);
  return HWY_DYNAMIC_DISPATCH(count_toggles)(netlist, stimulus);
}

}  // namespace lutra
#endif

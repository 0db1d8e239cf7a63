#include "power/unit_delay.h"

#include <random>

#include "circuit/varied_multipliers.h"
#include "kernels/on_each_target.h"

namespace lutra {
namespace {

/// One step and one unit of time after another.
std::vector<std::int64_t> plain_toggles(const Netlist& netlist,
                                        const std::vector<Change>& changes) {
  std::vector<std::int64_t> toggles(netlist.node_count());
  std::vector<int> values(netlist.node_count());
  const auto settle = [&](std::int64_t pattern, int counts) {
    for (std::vector<int> old; old != values;) {
      old = values;
      const auto value = [&](Signal s) { return old[s.node()] ^ (s.inverted() ? 1 : 0); };
      for (int i = 0; i < netlist.input_count; ++i) values[1 + i] = (pattern >> i) & 1;
      for (int node = netlist.first_gate_node(); const auto& [kind, in] : netlist.gates) {
        const int ones = value(in[0]) + value(in[1]) + value(in[2]);
        values[node++] = kind == GateKind::kXor ? ones % 2 : ones / 2;
      }
      for (std::size_t n = 0; n < values.size(); ++n) toggles[n] += counts * (old[n] ^ values[n]);
    }
  };
  for (const Change& change : changes) {
    settle(change.before, 0);
    settle(change.after, 1);
  }
  return toggles;
}

TEST(UnitDelay, MatchesAPlainSimulationOnEveryTarget) {
  std::vector<Change> changes(70);
  std::mt19937 random(1);
  for (Change& change : changes)
    change = {static_cast<std::int64_t>(random()), static_cast<std::int64_t>(random())};
  for (const Netlist& netlist : varied_multipliers(4, 9)) {
    const std::vector<std::int64_t> expected = plain_toggles(netlist, changes);
    test::on_each_target([&] {
      const auto toggles =
          unit_delay_toggles(netlist, Stimulus().add_port(netlist.input_count, changes));
      for (std::size_t n = 0; n < toggles.size(); ++n) ASSERT_EQ(toggles[n].all, expected[n]);
    });
  }
}

}  // namespace
}  // namespace lutra

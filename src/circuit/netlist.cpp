#include "circuit/netlist.h"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

namespace lutra {
namespace {

std::uint64_t scrambled(std::uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return value ^ (value >> 29);
}

std::vector<int> gate_nodes(const Netlist& netlist) {
  std::vector<int> nodes(netlist.gates.size());
  std::iota(nodes.begin(), nodes.end(), netlist.first_gate_node());
  return nodes;
}

/// Adds the gates of `part` in a topological `order`, and returns its outputs.
std::vector<Signal> copy_gates(NetlistBuilder& builder, const Netlist& part,
                               const std::vector<Signal>& inputs, const std::vector<int>& order) {
  assert(std::cmp_equal(inputs.size(), part.input_count));
  std::vector<Signal> copies(part.node_count());
  std::ranges::copy(inputs, copies.begin() + 1);
  const auto copy_of = [&](Signal s) { return copies[s.node()].inverted_if(s.inverted()); };
  for (const int node : order) {
    const auto& [kind, in] = part.gates[node - part.first_gate_node()];
    copies[node] = builder.add({kind, {copy_of(in[0]), copy_of(in[1]), copy_of(in[2])}});
  }
  std::vector<Signal> outputs(part.outputs.size());
  std::ranges::transform(part.outputs, outputs.begin(), copy_of);
  return outputs;
}

}  // namespace

NetlistBuilder::NetlistBuilder(int input_count) : input_count_(input_count), slots_(512) {
  gates_.reserve(slots_.size() / 2);
}

Signal NetlistBuilder::input(int index) const {
  assert(index >= 0 && index < input_count_);
  return Signal(1 + index);
}

std::vector<Signal> NetlistBuilder::inputs(int first, int count) const {
  std::vector<Signal> signals(count);
  for (int i = 0; i < count; ++i) signals[i] = input(first + i);
  return signals;
}

Signal NetlistBuilder::add(const Gate& gate) {
  const auto [a, b, c] = gate.inputs;
  if (gate.kind == GateKind::kMajority) return majority_of(a, b, c);
  return gate.kind == GateKind::kAnd ? and_of(a, b) : xor_of(a, b);
}

Signal NetlistBuilder::and_of(Signal a, Signal b) {
  if (b < a) std::swap(a, b);
  if (a == kZero || a == !b) return kZero;
  if (a == kOne || a == b) return b;
  if (const std::optional<Signal> gate = recognise(a, b)) return *gate;
  return find_or_add({GateKind::kAnd, {a, b, kZero}});
}

Signal NetlistBuilder::xor_of(Signal a, Signal b) {
  if (b < a) std::swap(a, b);
  const bool flip = a.inverted() != b.inverted();
  if (a.node() == b.node()) return kZero.inverted_if(flip);
  if (a.is_constant()) return Signal(b.node(), flip);
  return find_or_add({GateKind::kXor, {Signal(a.node()), Signal(b.node()), kZero}})
      .inverted_if(flip);
}

Signal NetlistBuilder::majority_of(Signal a, Signal b, Signal c) {
  if (b < a) std::swap(a, b);
  if (c < b) std::swap(b, c);
  if (b < a) std::swap(a, b);
  if (a.node() == b.node()) return a == b ? a : c;
  if (b.node() == c.node()) return b == c ? b : a;
  if (a.is_constant()) return a == kOne ? or_of(b, c) : and_of(b, c);
  return find_or_add({GateKind::kMajority, {a, b, c}});
}

Signal NetlistBuilder::select(Signal condition, Signal if_one, Signal if_zero) {
  if (if_one == if_zero) return if_one;
  const Signal chosen_one = and_of(condition, if_one);
  return or_of(chosen_one, and_of(!condition, if_zero));
}

std::vector<Signal> NetlistBuilder::instantiate(const Netlist& part,
                                                const std::vector<Signal>& inputs) {
  return copy_gates(*this, part, inputs, gate_nodes(part));
}

Netlist NetlistBuilder::finish(const std::vector<Signal>& outputs) const {
  Netlist netlist{.input_count = input_count_, .outputs = outputs};
  const int first_gate = netlist.first_gate_node();
  const int nodes = first_gate + static_cast<int>(gates_.size());
  std::vector<std::uint8_t> needed(nodes);
  for (const Signal output : outputs) needed[output.node()] = 1;
  for (int node = nodes - 1; node >= first_gate; --node) {
    if (!needed[node]) continue;
    for (const Signal input : gates_[node - first_gate].inputs) needed[input.node()] = 1;
  }
  std::vector<int> new_node(nodes);
  const auto renumber = [&](Signal& s) { s = Signal(new_node[s.node()], s.inverted()); };
  netlist.gates.reserve(gates_.size());
  for (int node = 0; node < nodes; ++node) {
    new_node[node] = node < first_gate ? node : netlist.node_count();
    if (node < first_gate || !needed[node]) continue;
    std::ranges::for_each(netlist.gates.emplace_back(gates_[node - first_gate]).inputs, renumber);
  }
  std::ranges::for_each(netlist.outputs, renumber);
  return netlist;
}

std::optional<std::array<Signal, 2>> NetlistBuilder::nand_inputs(Signal signal) const {
  if (!signal.inverted() || signal.node() <= input_count_) return std::nullopt;
  const auto& [kind, in] = gates_[signal.node() - input_count_ - 1];
  return kind == GateKind::kAnd ? std::optional(std::array{in[0], in[1]}) : std::nullopt;
}

/// The XOR or majority that `a & b` spells out, if any. Spelt out, it would look cheaper to the
/// power estimate than it is, and a circuit would not come back from Verilog as it was written.
std::optional<Signal> NetlistBuilder::recognise(Signal a, Signal b) {
  const auto first = nand_inputs(a);
  const auto second = nand_inputs(b);
  if (!first || !second) return std::nullopt;
  for (const auto& [both, other] : {std::pair{*first, *second}, std::pair{*second, *first}}) {
    const std::array neither{!both[0], !both[1]};
    if (other == neither) return xor_of(both[0], both[1]);
    for (const int i : {0, 1}) {
      if (nand_inputs(other[i]) != neither) continue;
      std::array inputs{both[0], both[1], other[1 - i]};
      std::ranges::sort(inputs);
      if (std::ranges::adjacent_find(inputs, {}, &Signal::node) != inputs.end()) continue;
      return !find_or_add({GateKind::kMajority, inputs});
    }
  }
  return std::nullopt;
}

Signal NetlistBuilder::find_or_add(const Gate& gate) {
  if (2 * gates_.size() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), 0);
    for (std::uint32_t i = 0; i < gates_.size(); ++i) slot_of(gates_[i]) = i + 1;
  }
  std::uint32_t& slot = slot_of(gate);
  if (slot == 0) {
    gates_.push_back(gate);
    slot = gates_.size();
  }
  return Signal(input_count_ + static_cast<int>(slot));
}

std::uint32_t& NetlistBuilder::slot_of(const Gate& gate) {
  auto hash = static_cast<std::uint64_t>(gate.kind);
  for (const Signal input : gate.inputs) hash = scrambled(hash + input.literal());
  for (std::size_t probe = hash >> 32;; ++probe) {
    std::uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == 0 || gates_[slot - 1] == gate) return slot;
  }
}

Netlist in_canonical_order(const Netlist& netlist) {
  // By depth, and then by a hash of all that is below a gate.
  std::vector<std::pair<int, std::uint64_t>> keys;
  keys.reserve(netlist.node_count());
  for (int node = 0; node < netlist.first_gate_node(); ++node)
    keys.emplace_back(0, scrambled(node + 1));
  for (const Gate& gate : netlist.gates) {
    int depth = 0;
    auto hash = static_cast<std::uint64_t>(gate.kind);
    for (const Signal input : gate.inputs) {
      depth = std::max(depth, keys[input.node()].first + 1);
      hash += scrambled(keys[input.node()].second + (input.inverted() ? 1 : 0));
    }
    keys.emplace_back(depth, scrambled(hash));
  }
  std::vector<int> order = gate_nodes(netlist);
  std::ranges::sort(order, {}, [&](int node) { return keys[node]; });

  NetlistBuilder builder(netlist.input_count);
  return builder.finish(
      copy_gates(builder, netlist, builder.inputs(0, netlist.input_count), order));
}

}  // namespace lutra

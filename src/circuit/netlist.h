#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace lutra {

/// A node's value or its complement. Node 0 is the constant 0; the inputs follow, then the gates.
class Signal {
 public:
  constexpr Signal() = default;
  constexpr explicit Signal(int node, bool inverted = false)
      : literal_(static_cast<std::uint32_t>(node) * 2 + (inverted ? 1 : 0)) {}

  constexpr int node() const { return static_cast<int>(literal_ / 2); }
  constexpr bool inverted() const { return literal_ % 2 != 0; }
  constexpr bool is_constant() const { return node() == 0; }
  constexpr std::uint32_t literal() const { return literal_; }
  constexpr Signal inverted_if(bool flip) const { return Signal(node(), inverted() != flip); }
  constexpr Signal operator!() const { return inverted_if(true); }
  auto operator<=>(const Signal&) const = default;

 private:
  std::uint32_t literal_ = 0;
};

inline constexpr Signal kZero{};
inline constexpr Signal kOne = !kZero;

enum class GateKind : std::uint8_t { kAnd, kXor, kMajority };

struct Gate {
  GateKind kind = GateKind::kAnd;
  std::array<Signal, 3> inputs;  ///< The third is kZero in a two-input gate.

  int input_count() const { return kind == GateKind::kMajority ? 3 : 2; }
  bool operator==(const Gate&) const = default;
};

/// A combinational circuit. Gates are in topological order, and each one reaches an output.
///
/// A multiplier's inputs are the activation's bits and then the weight's, lowest first, so an input
/// pattern is an index into its ProductTable. Its outputs are the product's bits, lowest first.
struct Netlist {
  int input_count = 0;
  std::vector<Gate> gates;
  std::vector<Signal> outputs;

  int first_gate_node() const { return 1 + input_count; }
  int node_count() const { return first_gate_node() + static_cast<int>(gates.size()); }
  bool operator==(const Netlist&) const = default;
};

/// Builds a Netlist, folding constants and merging equal gates on the way.
class NetlistBuilder {
 public:
  explicit NetlistBuilder(int input_count);

  Signal input(int index) const;
  /// `count` consecutive inputs.
  std::vector<Signal> inputs(int first, int count) const;

  /// The gate, on signals of this builder.
  Signal add(const Gate& gate);
  Signal and_of(Signal a, Signal b);
  Signal or_of(Signal a, Signal b) { return !and_of(!a, !b); }
  Signal xor_of(Signal a, Signal b);
  Signal majority_of(Signal a, Signal b, Signal c);
  Signal select(Signal condition, Signal if_one, Signal if_zero);
  /// Copies `part` in, driven by `inputs`, and returns its outputs.
  std::vector<Signal> instantiate(const Netlist& part, const std::vector<Signal>& inputs);

  /// The circuit that computes `outputs`, without the gates that they do not need.
  Netlist finish(const std::vector<Signal>& outputs) const;

 private:
  std::optional<std::array<Signal, 2>> nand_inputs(Signal signal) const;
  std::optional<Signal> recognise(Signal a, Signal b);
  Signal find_or_add(const Gate& gate);
  std::uint32_t& slot_of(const Gate& gate);

  int input_count_;
  std::vector<Gate> gates_;
  std::vector<std::uint32_t> slots_;  ///< Open-addressed hash of gate indices plus one.
};

/// The same gates in an order that depends on the circuit's structure alone, not on how it was
/// built or on the file that it went through.
Netlist in_canonical_order(const Netlist& netlist);

}  // namespace lutra

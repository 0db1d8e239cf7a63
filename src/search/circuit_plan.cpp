#include "search/circuit_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "circuit/generators.h"

namespace lutra {
namespace {

std::span<const int> digits_of(const Row& row) {
  return std::span(row.digits).first(1 << row.bits);
}

/// 1 when the weight bits from `first_bit` up choose `digit`.
Signal chooses(MultiplierBuilder& builder, std::span<const int> digits, int first_bit, int digit) {
  std::array<Signal, 8> choices;
  std::ranges::transform(digits, choices.begin(), [&](int d) { return d == digit ? kOne : kZero; });
  for (std::size_t count = digits.size() / 2; count > 0; count /= 2, ++first_bit) {
    for (std::size_t i = 0; i < count; ++i) {
      choices[i] = builder.select(builder.weight(first_bit), choices[2 * i + 1], choices[2 * i]);
    }
  }
  return choices[0];
}

/// [column][row]; kZero where a row does not reach.
Columns partial_products(MultiplierBuilder& builder, const CircuitPlan& plan) {
  if (plan.is_signed) return builder.partial_products();
  const Operands operands = plan.operands();
  const Signal sign = plan.sign_bit ? builder.weight(operands.weight_bits - 1) : kZero;
  Columns columns(operands.total_bits(), std::vector<Signal>(plan.rows.size(), kZero));
  int first_bit = 0;
  for (std::size_t r = 0; r < plan.rows.size(); first_bit += plan.rows[r++].bits) {
    const std::span<const int> digits = digits_of(plan.rows[r]);
    for (auto digit = digits.begin(); digit != digits.end(); ++digit) {
      if (*digit == 0 || std::find(digits.begin(), digit, *digit) != digit) continue;
      const Signal chosen = chooses(builder, digits, first_bit, *digit);
      const int shift = std::countr_zero(static_cast<unsigned>(*digit));
      for (int j = 0; j < plan.activation_bits; ++j) {
        const Signal bit = builder.xor_of(builder.activation(j), sign).inverted_if(*digit < 0);
        Signal& dot = columns[shift + j][r];
        dot = builder.or_of(dot, builder.and_of(chosen, bit));
      }
    }
  }
  return columns;
}

void replace(NetlistBuilder& builder, CircuitPlan::Replacement rules, Adder& adder) {
  const auto [a, b, c] = adder.inputs;
  switch (rules.carry) {
    case CarryRule::kExact:
      break;
    case CarryRule::kZero:
      adder.carry = kZero;
      break;
    case CarryRule::kA:
      adder.carry = a;
      break;
    case CarryRule::kB:
      adder.carry = b;
      break;
    case CarryRule::kC:
      adder.carry = c;
      break;
    case CarryRule::kAnd:
      adder.carry = builder.and_of(a, b);
      break;
  }
  switch (rules.sum) {
    case SumRule::kExact:
      break;
    case SumRule::kZero:
      adder.sum = kZero;
      break;
    case SumRule::kA:
      adder.sum = a;
      break;
    case SumRule::kB:
      adder.sum = b;
      break;
    case SumRule::kC:
      adder.sum = c;
      break;
    case SumRule::kOr:
      adder.sum = builder.or_of(builder.or_of(a, b), c);
      break;
    case SumRule::kXorThenOr:
      adder.sum = builder.or_of(builder.xor_of(a, b), c);
      break;
    case SumRule::kNotCarry:
      adder.sum = !adder.carry;
      break;
  }
}

}  // namespace

Operands CircuitPlan::operands() const {
  int weight_bits = sign_bit ? 1 : 0;
  for (const Row& row : rows) weight_bits += row.bits;
  return {weight_bits, activation_bits, is_signed};
}

bool CircuitPlan::is_valid() const {
  int reach = 0;
  for (const Row& row : rows) {
    const auto [least, most] = std::ranges::minmax(digits_of(row));
    if (least == most && (most == 0 || !sign_bit)) return false;
    reach += std::max(most, -least);
  }
  const Operands widths = operands();
  return !rows.empty() && widths.weight_bits >= 2 && widths.weight_bits <= 8 &&
         activation_bits >= 2 && activation_bits <= 8 && reach <= widths.weight_codes();
}

bool CircuitPlan::is_binary() const {
  return !sign_bit && rows == binary_plan(operands()).rows;
}

void CircuitPlan::drop_columns(int count) {
  for (int column = 0; column < kColumns; ++column) dropped[column] = column < count ? 0xFF : 0;
}

CircuitPlan binary_plan(const Operands& operands) {
  CircuitPlan plan{.activation_bits = operands.activation_bits, .is_signed = operands.is_signed};
  for (int bit = 0; bit < operands.weight_bits; ++bit) plan.rows.push_back({1, {0, 1 << bit}});
  return plan;
}

Netlist build_circuit(const CircuitPlan& plan, CircuitLayout* layout) {
  MultiplierBuilder builder(plan.operands());
  Columns columns = partial_products(builder, plan);
  for (int column = 0; column < std::ssize(columns); ++column) {
    for (int row = 0; Signal& dot : columns[column]) {
      if (!dot.is_constant()) {
        const bool kept = (plan.dropped[column] >> row & 1) == 0;
        if (layout != nullptr) layout->dots.push_back({column, row, kept});
        if (!kept) dot = kZero;
      }
      ++row;
    }
    std::erase(columns[column], kZero);
  }
  std::array<int, CircuitPlan::kColumns> placed{};
  const auto hook = [&](Adder& adder) {
    const int place = placed[adder.column]++;
    if (place >= CircuitPlan::kPlaces) return;
    const CircuitPlan::Replacement rules = plan.replacements[adder.column][place];
    replace(builder, rules, adder);
    if (layout != nullptr) {
      layout->adders.push_back({adder.column, place, rules != CircuitPlan::Replacement{}});
    }
  };
  return builder.finish(sum_columns(builder, std::move(columns), Tree::kDadda, hook));
}

std::string describe(const CircuitPlan& plan) {
  CircuitLayout layout;
  build_circuit(plan, &layout);
  const auto dropped = std::ranges::count(layout.dots, false, &CircuitLayout::Dot::kept);
  const auto replaced =
      std::ranges::count(layout.adders, true, &CircuitLayout::PlacedAdder::replaced);
  std::string text = plan.operands().name();
  if (!plan.is_binary()) text += " recoded";
  if (dropped > 0) text += fmt::format(", {} of {} dots dropped", dropped, layout.dots.size());
  if (replaced > 0)
    text += fmt::format(", {} of {} adders replaced", replaced, layout.adders.size());
  if (plan.shared_term) text += ", shared term";
  return text == plan.operands().name() ? "exact " + text : text;
}

}  // namespace lutra

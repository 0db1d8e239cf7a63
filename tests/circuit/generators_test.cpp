#include "circuit/generators.h"

#include "circuit/simulation.h"
#include "support/support.h"

namespace lutra {
namespace {

constexpr std::array kAllTrees{Tree::kArray, Tree::kWallace, Tree::kDadda};

/// The definition: the signed sum of the partial products that are kept.
int truncated_product(const Operands& operands, int w, int x, int truncate) {
  int sum = 0;
  for (int i = 0; i < operands.weight_bits; ++i) {
    for (int j = 0; j < operands.activation_bits; ++j) {
      if (i + j < truncate) continue;
      sum += operands.weight_value(w & (1 << i)) * operands.activation_value(x & (1 << j));
    }
  }
  return sum;
}

TEST(Generators, EveryTreeIsExactAtAnyWidths) {
  for (const Tree tree : kAllTrees) {
    for (int shape = 0; shape < 7 * 7 * 2; ++shape) {
      const Operands operands{2 + shape % 7, 2 + shape / 7 % 7, shape >= 49};
      EXPECT_TRUE(generate_multiplier({operands, tree}).table() == exact_table(operands))
          << operands.name() << " signed " << operands.is_signed;
    }
  }
}

TEST(Generators, SixteenBitsReachTheExtremes) {
  const std::vector<std::uint32_t> patterns{0xFFFFFFFF, 0x80008000, 0x7FFF8000};
  for (const Tree tree : kAllTrees) {
    EXPECT_THAT(generate_multiplier({{16, 16}, tree}).products(patterns),
                testing::ElementsAre(4294836225, 1073741824, 1073709056));
    EXPECT_THAT(generate_multiplier({{16, 16, true}, tree}).products(patterns),
                testing::ElementsAre(1, 1073741824, -1073709056));
  }
}

TEST(Generators, TruncationDropsLowPartialProducts) {
  for (int variant = 0; variant < 3 * 2 * 8; ++variant) {
    const Operands operands{4, 5, variant / 3 % 2 == 1};
    const int truncate = variant / 6;
    const ProductTable table =
        generate_multiplier({operands, kAllTrees[variant % 3], truncate}).table();
    for (int at = 0; at < 512; ++at) {
      ASSERT_EQ(table.products[at], truncated_product(operands, at / 32, at % 32, truncate));
    }
  }
  EXPECT_THAT([] { generate_multiplier({.truncate = 15}); }, test::refuses("--truncate 15"));
}

TEST(AdderTree, UsesTheTextbookNumberOfAdders) {
  const auto count = [](Tree tree, bool final_too) {
    MultiplierBuilder builder({8, 8});
    std::array<int, 2> half_and_full{};
    sum_columns(builder, builder.partial_products(), tree, [&](Adder& adder) {
      if (final_too || !adder.is_final) ++half_and_full[adder.input_count - 2];
    });
    return half_and_full;
  };
  EXPECT_THAT(count(Tree::kArray, true), testing::ElementsAre(8, 48));
  EXPECT_THAT(count(Tree::kDadda, false), testing::ElementsAre(7, 35));
}

TEST(AdderTree, AHookReplacesOutputsWithoutMovingOtherAdders) {
  const auto build = [](bool replace, std::vector<int>& columns) {
    MultiplierBuilder builder({2, 2});
    return builder.finish(
        sum_columns(builder, builder.partial_products(), Tree::kDadda, [&](Adder& adder) {
          columns.push_back(adder.column);
          if (!replace || adder.column != 1) return;
          adder.sum = builder.or_of(adder.inputs[0], adder.inputs[1]);
          adder.carry = kZero;
        }));
  };
  std::vector<int> exact_columns;
  std::vector<int> replaced_columns;
  build(false, exact_columns);
  const Netlist replaced = build(true, replaced_columns);
  EXPECT_EQ(replaced_columns, exact_columns);
  ProductTable expected = exact_table({2, 2});
  expected.at(3, 3) = 7;
  EXPECT_EQ(tabulate(replaced, {2, 2}), expected);
  EXPECT_EQ(replaced.gates.size(), 5);
}

TEST(NetlistBuilder, FoldsConstantsAndMergesEqualGates) {
  NetlistBuilder builder(2);
  const Signal a = builder.input(0);
  const Signal b = builder.input(1);
  EXPECT_EQ(builder.and_of(a, !a), kZero);
  EXPECT_EQ(builder.xor_of(a, kOne), !a);
  EXPECT_EQ(builder.majority_of(a, b, !a), b);
  EXPECT_EQ(builder.majority_of(a, kOne, b), builder.or_of(b, a));
  EXPECT_EQ(builder.xor_of(!a, b), !builder.xor_of(b, a));
  EXPECT_EQ(builder.finish({builder.xor_of(a, b)}).gates.size(), 1);
}

TEST(Multiplier, SwappingOperandsTransposesCircuitAndTableAlike) {
  const Multiplier circuit = generate_multiplier({.operands = {3, 5, true}, .truncate = 3});
  const ProductTable swapped = with_swapped_operands(circuit).table();
  EXPECT_EQ(swapped, with_swapped_operands(multiplier_from_table("", circuit.table())).table());
  EXPECT_EQ(swapped, generate_multiplier({.operands = {5, 3, true}, .truncate = 3}).table());
}

}  // namespace
}  // namespace lutra

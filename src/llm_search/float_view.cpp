#include "llm_search/float_view.h"

#include <algorithm>
#include <vector>

#include "gemv/float_kernels.h"

namespace lutra::llm {
namespace {

/// A panel this deep stays in the first-level cache.
constexpr int kPanelDepth = 128;

template <typename Combine>
void combine(const FloatView& from, const FloatView& to, Combine operation) {
  for (int r = 0; r < from.rows; ++r) {
    for (int c = 0; c < from.columns; ++c) operation(to(r, c), from(r, c));
  }
}

}  // namespace

void add_product(const FloatView& left, const FloatView& right, const FloatView& sums) {
  const auto copy = [](float& to, float from) { to = from; };
  std::vector<float> inputs(std::size_t{kPanelDepth} * left.rows);
  std::vector<float> panel(std::size_t{kPanelDepth} * kStripRows);
  std::vector<float> terms(std::size_t{kStripRows} * left.rows);
  for (int k = 0; k < left.columns; k += kPanelDepth) {
    const int depth = std::min(kPanelDepth, left.columns - k);
    combine(left.some_columns(k, depth), FloatView::of(inputs, kPanelDepth), copy);
    for (int first = 0; first < right.columns; first += kStripRows) {
      const int count = std::min(kStripRows, right.columns - first);
      combine(right.some_rows(k, depth).some_columns(first, count),
              FloatView::of(panel, kStripRows), copy);
      multiply_panel({FloatType::kF32, panel.data(), kStripRows, depth}, inputs.data(), kPanelDepth,
                     left.rows, terms.data(), kStripRows);
      combine(FloatView::of(terms, kStripRows).some_columns(0, count),
              sums.some_columns(first, count), [](float& sum, float term) { sum += term; });
    }
  }
}

}  // namespace lutra::llm

#pragma once

#include <cstddef>
#include <span>

namespace lutra::llm {

/// A matrix of floats that something else owns.
struct FloatView {
  float* data;
  int rows;
  int columns;
  std::ptrdiff_t row_step;
  std::ptrdiff_t column_step = 1;

  static FloatView of(std::span<float> values, int columns) {
    return {values.data(), static_cast<int>(values.size() / columns), columns, columns};
  }

  float& operator()(int row, int column) const {
    return data[row * row_step + column * column_step];
  }
  /// Not for a transposed view.
  std::span<float> row(int index) const { return {&(*this)(index, 0), &(*this)(index, columns)}; }
  FloatView transposed() const { return {data, columns, rows, column_step, row_step}; }
  FloatView some_rows(int first, int count) const {
    return {data + first * row_step, count, columns, row_step, column_step};
  }
  FloatView some_columns(int first, int count) const {
    return transposed().some_rows(first, count).transposed();
  }
};

/// sums += left * right, on the calling thread.
void add_product(const FloatView& left, const FloatView& right, const FloatView& sums);

}  // namespace lutra::llm

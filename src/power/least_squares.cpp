#include "power/least_squares.h"

namespace lutra {

void LeastSquares::add(const std::vector<double>& terms, double value, double weight) {
  for (std::size_t r = 0; r < rows_.size(); ++r) {
    for (std::size_t c = 0; c < rows_.size(); ++c) rows_[r][c] += weight * terms[r] * terms[c];
    rows_[r].back() += weight * terms[r] * value;
  }
}

std::vector<double> LeastSquares::solve() const {
  // Normal equations are positive definite, so elimination needs no pivoting.
  auto rows = rows_;
  for (std::size_t pivot = 0; pivot < rows.size(); ++pivot) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      if (r == pivot) continue;
      const double factor = rows[r][pivot] / rows[pivot][pivot];
      for (std::size_t c = pivot; c <= rows.size(); ++c) rows[r][c] -= factor * rows[pivot][c];
    }
  }
  std::vector<double> solution(rows.size());
  for (std::size_t r = 0; r < rows.size(); ++r) solution[r] = rows[r].back() / rows[r][r];
  return solution;
}

}  // namespace lutra

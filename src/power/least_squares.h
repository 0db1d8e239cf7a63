#pragma once

#include <numeric>
#include <vector>

namespace lutra {

inline double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Weighted linear least squares in a few unknowns, whose terms must be independent.
class LeastSquares {
 public:
  explicit LeastSquares(std::size_t unknowns)
      : rows_(unknowns, std::vector<double>(unknowns + 1)) {}

  void add(const std::vector<double>& terms, double value, double weight);
  std::vector<double> solve() const;

 private:
  std::vector<std::vector<double>> rows_;  ///< The normal equations, each with its right side last.
};

}  // namespace lutra

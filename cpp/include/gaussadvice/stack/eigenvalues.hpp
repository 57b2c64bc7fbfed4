// Nonlinear shrinkage: keep the sample's eigenvectors, and estimate the true variance along each.
#pragma once

#include <vector>

#include "gaussadvice/base/spectrum.hpp"

namespace gaussadvice {

// The nearest nondecreasing sequence, by pooling adjacent violators.
inline void make_nondecreasing(VectorOut values) {
  std::vector<Index> starts;
  for (Index end = 1; end <= values.size(); ++end) {
    Index start = end - 1;
    double level = values[start];
    while (!starts.empty() && values[starts.back()] > level) {
      const Index earlier = starts.back();
      level += (values[earlier] - level) * static_cast<double>(start - earlier) /
               static_cast<double>(end - earlier);
      start = earlier, starts.pop_back();
    }
    values[start] = level, starts.push_back(start);
  }
  starts.push_back(values.size());
  for (std::size_t k = 0; k + 1 < starts.size(); ++k)
    values.segment(starts[k], starts[k + 1] - starts[k]).setConstant(double{values[starts[k]]});
}

// Ledoit and Peche's formula, with the Stieltjes transform taken a little off the real axis. The
// monotone fit tames its spikes when the degrees of freedom are near the dimension.
inline Matrix shrink_eigenvalues(const Matrix& sample, double degrees) {
  const Spectrum spectrum = decompose(sample);
  const Index d = sample.rows(),
              rank = static_cast<Index>(std::min(static_cast<double>(d), degrees));
  const Eigen::ArrayXd values = spectrum.values.tail(rank).cwiseMax(1e-13 * spectrum.values[d - 1]);
  const double offset = std::pow(degrees, -0.35), spare = degrees - static_cast<double>(rank);
  Vector variances(d);
  for (Index i = 0; i < rank; ++i) {
    // With z = value (1 + i offset), the variance is value / |(sum of z / (values - z) - spare) /
    // n|^2.
    const auto gap = values / values[i] - 1;
    const Eigen::ArrayXd damping = (gap.square() + square(offset)).inverse();
    const double real = ((gap - square(offset)) * damping).sum() - spare;
    const double imaginary = offset * ((gap + 1) * damping).sum();
    variances[d - rank + i] = values[i] * square(degrees) / (square(real) + square(imaginary));
  }
  if (rank < d)
    variances.head(d - rank).setConstant(degrees / static_cast<double>(d - rank) /
                                         values.inverse().mean());
  make_nondecreasing(variances);
  return spectrum.with_values(variances);
}

}  // namespace gaussadvice

// Nonlinear shrinkage: keep the sample's eigenvectors, and estimate the true variance along each.
#pragma once

#include <vector>

#include "gaussadvice/base/spectrum.hpp"

namespace gaussadvice {

// The nearest nondecreasing sequence, by pooling adjacent violators.
inline void make_nondecreasing(VectorOut values) {
  std::vector<Index> starts;  // Of the pools so far. Each pool's level is stored at its start.
  for (Index end = 1; end <= values.size(); ++end) {
    Index start = end - 1;
    double level = values[start];
    while (!starts.empty() && values[starts.back()] > level) {
      const Index earlier = starts.back();
      const double share =
          static_cast<double>(start - earlier) / static_cast<double>(end - earlier);
      level += (values[earlier] - level) * share;
      start = earlier;
      starts.pop_back();
    }
    values[start] = level;
    starts.push_back(start);
  }
  starts.push_back(values.size());
  for (std::size_t k = 0; k + 1 < starts.size(); ++k)
    values.segment(starts[k], starts[k + 1] - starts[k]).setConstant(double{values[starts[k]]});
}

// Ledoit and Peche's formula, with the Stieltjes transform taken a little off the real axis. The
// monotone fit tames its spikes when the degrees of freedom, at least 1, are near the dimension.
inline Spectrum shrunk_spectrum(const Matrix& sample, double degrees) {
  constexpr double kSmallestShare = 1e-15;  // Of the largest eigenvalue; less is rounding error.
  constexpr double kBandwidthPower = -0.35;
  Spectrum spectrum = decompose(sample);
  const Index d = sample.rows();
  const Index rank = static_cast<Index>(std::min(static_cast<double>(d), degrees));
  const Eigen::ArrayXd values =
      spectrum.values.tail(rank).cwiseMax(kSmallestShare * spectrum.values[d - 1]);
  const double offset = std::pow(degrees, kBandwidthPower);
  const double spare = degrees - static_cast<double>(rank);
  Vector variances(d);
  for (Index i = 0; i < rank; ++i) {
    // With z = value (1 + i offset), the variance is
    // value / |(sum of z / (values - z) - spare) / degrees|^2.
    const auto gap = values / values[i] - 1;
    const Eigen::ArrayXd damping = (gap.square() + square(offset)).inverse();
    const double real = ((gap - square(offset)) * damping).sum() - spare;
    const double imaginary = offset * ((gap + 1) * damping).sum();
    variances[d - rank + i] = values[i] * square(degrees) / (square(real) + square(imaginary));
  }
  if (rank < d) {
    const double unseen = degrees / static_cast<double>(d - rank) / values.inverse().mean();
    variances.head(d - rank).setConstant(unseen);
  }
  make_nondecreasing(variances);
  spectrum.values = variances;
  return spectrum;
}

inline Matrix shrink_eigenvalues(const Matrix& sample, double degrees) {
  const Spectrum spectrum = shrunk_spectrum(sample, degrees);
  return spectrum.with_values(spectrum.values);
}

}  // namespace gaussadvice

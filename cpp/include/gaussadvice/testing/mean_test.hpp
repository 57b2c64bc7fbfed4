// The sequential test that a mean lies within a radius of a candidate.
#pragma once

#include <cmath>
#include <limits>

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// y = n |mean|^2, noncentral chi-square for unit noise.
inline double mean_statistic(double count, VectorIn mean) { return count * mean.squaredNorm(); }

// The log density at y of a chi-square with the given noncentrality, less that of the central one:
// log 0F1(degrees / 2; noncentrality y / 4) - noncentrality / 2, summed outward from the top term.
inline double log_noncentral_ratio(double y, double degrees, double noncentrality) {
  const double a = degrees / 2, x = noncentrality * y / 4;
  if (x == 0) return -noncentrality / 2;
  const double peak = std::floor(std::max(std::sqrt(square(a - 1) + 4 * x) - (a - 1), 0.0) / 2);
  double sum = 1;
  for (double k = peak, term = 1; term > 1e-17; ++k) sum += term *= x / ((k + 1) * (a + k));
  for (double k = peak, term = 1; k > 0 && term > 1e-17; --k) sum += term *= k * (a + k - 1) / x;
  return peak * std::log(x / a) - log_rising_excess(a, peak) - log_rising_excess(1, peak) +
         std::log(sum) - noncentrality / 2;
}

// The log of a test supermartingale against "the squared distance is at least the budget", where
// `boundary` is the count times the budget. It bets mostly that the squared distance is a little
// over `expected` (a fraction of the budget, below 1), and hedges on its being well over.
inline double mean_evidence(double y, double degrees, double boundary, double expected) {
  // Far beyond the boundary's own mean the evidence is nil, and so it is for NaN.
  if (!(y < 4 * (degrees + boundary))) return -std::numeric_limits<double>::infinity();
  const auto bet = [&](double fraction) {
    return log_noncentral_ratio(y, degrees, boundary * (expected + fraction * (1 - expected)));
  };
  const double near = std::log(0.9) + bet(0.05), far = std::log(0.1) + bet(0.6);
  return std::max(near, far) + std::log1p(std::exp(-std::abs(near - far))) - bet(1);
}

}  // namespace gaussadvice

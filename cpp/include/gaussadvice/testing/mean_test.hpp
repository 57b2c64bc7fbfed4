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

// The log density of y under the test's bets, less that of the central law. `boundary` is the count
// times the squared radius. It bets mostly that the squared distance is a little over `expected` (a
// fraction of the squared radius, below 1), and hedges on its being well over.
inline double log_bets(double y, double degrees, double boundary, double expected) {
  const auto bet = [&](double fraction) {
    return log_noncentral_ratio(y, degrees, boundary * (expected + fraction * (1 - expected)));
  };
  const double near = std::log(0.9) + bet(0.05), far = std::log(0.1) + bet(0.6);
  return std::max(near, far) + std::log1p(std::exp(-std::abs(near - far)));
}

// The log of a test supermartingale against "the distance is at least the radius".
inline double mean_evidence(double y, double degrees, double boundary, double expected) {
  // Far beyond the boundary's own mean the evidence is nil, and so it is for NaN.
  if (!(y < 4 * (degrees + boundary))) return -std::numeric_limits<double>::infinity();
  return log_bets(y, degrees, boundary, expected) - log_noncentral_ratio(y, degrees, boundary);
}

// The least noncentrality from `boundary` up that the same bets rule out at the level `share`.
inline double mean_ruled_out(double y, double degrees, double boundary, double expected,
                             double share) {
  constexpr int kHalvings = 40;
  if (!(y < 1e3 * (degrees + boundary))) return HUGE_VAL;
  const double level = log_bets(y, degrees, boundary, expected) + std::log(share);
  const auto is_ruled_out = [&](double x) { return log_noncentral_ratio(y, degrees, x) <= level; };
  // The log likelihood is concave, so from beyond its peak it crosses the level once.
  double low = boundary, high = std::max(boundary, y);
  while (!is_ruled_out(high)) high *= 2;
  for (int k = 0; k < kHalvings; ++k) {
    const double middle = (low + high) / 2;
    const bool is_beyond = is_ruled_out(middle) && middle > y - degrees;
    (is_beyond ? high : low) = middle;
  }
  return high;
}

}  // namespace gaussadvice

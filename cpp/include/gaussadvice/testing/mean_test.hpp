// The sequential test that a mean lies within a radius of a candidate. docs/guarantees.md has the
// proof. Throughout, y is the statistic of n rows, `degrees` is their dimension, and `boundary` is
// n times the squared radius: y's noncentrality when the mean is at that radius.
#pragma once

#include <cmath>
#include <limits>

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// Tuning: any bets whose weights sum to 1 give a valid test. Each is on a squared distance that is
// `excess` of the way from the expected one to the boundary.
struct MeanBet {
  double weight, excess;
};
inline constexpr MeanBet kMainBet{0.9, 0.05};
inline constexpr MeanBet kHedge{0.1, 0.6};

// y = n |mean|^2, noncentral chi-square for unit noise.
inline double mean_statistic(double count, VectorIn mean) { return count * mean.squaredNorm(); }

// The log density at y of a chi-square with the given noncentrality, less that of the central one.
// With a = degrees / 2 and x = noncentrality y / 4, that is
//   log(sum over k of x^k / (k! a (a + 1) ... (a + k - 1))) - noncentrality / 2.
// The series is summed outward from its largest term, in units of that term.
inline double log_noncentral_ratio(double y, double degrees, double noncentrality) {
  constexpr double kNegligible = 1e-17;
  const double a = degrees / 2;
  const double x = noncentrality * y / 4;
  if (x == 0) return -noncentrality / 2;
  const double peak = std::floor(std::max(std::sqrt(square(a - 1) + 4 * x) - (a - 1), 0.0) / 2);
  double sum = 1;
  double term = 1;
  for (double k = peak; term > kNegligible; ++k) {
    term *= x / ((k + 1) * (a + k));
    sum += term;
  }
  term = 1;
  for (double k = peak; k > 0 && term > kNegligible; --k) {
    term *= k * (a + k - 1) / x;
    sum += term;
  }
  const double log_peak_term =
      peak * std::log(x / a) - log_rising_excess(a, peak) - log_rising_excess(1, peak);
  return log_peak_term + std::log(sum) - noncentrality / 2;
}

// The log density of y under the mixture of the bets, less that of the central law. `expected` is
// the predicted squared distance, as a fraction (below 1) of the squared radius.
inline double log_bets(double y, double degrees, double boundary, double expected) {
  const auto log_payoff = [&](const MeanBet& bet) {
    const double noncentrality = boundary * (expected + bet.excess * (1 - expected));
    return std::log(bet.weight) + log_noncentral_ratio(y, degrees, noncentrality);
  };
  const double near = log_payoff(kMainBet);
  const double far = log_payoff(kHedge);
  return std::max(near, far) + std::log1p(std::exp(-std::abs(near - far)));
}

// The log of a test supermartingale against "the distance is at least the radius".
inline double mean_evidence(double y, double degrees, double boundary, double expected) {
  constexpr double kHopeless = 4;  // Times y's mean at the boundary. NaN is hopeless too.
  if (!(y < kHopeless * (degrees + boundary))) return -std::numeric_limits<double>::infinity();
  return log_bets(y, degrees, boundary, expected) - log_noncentral_ratio(y, degrees, boundary);
}

// The least noncentrality from `boundary` up that the same bets rule out at the level `share`.
inline double mean_ruled_out(double y, double degrees, double boundary, double expected,
                             double share) {
  constexpr int kHalvings = 40;
  constexpr double kOutOfReach = 1e3;  // Times y's mean at the boundary: the series gets long.
  if (!(y < kOutOfReach * (degrees + boundary))) return HUGE_VAL;
  const double level = log_bets(y, degrees, boundary, expected) + std::log(share);
  const auto is_ruled_out = [&](double x) { return log_noncentral_ratio(y, degrees, x) <= level; };
  // The log likelihood is concave, so from beyond its peak it crosses the level once.
  double low = boundary;
  double high = std::max(boundary, y);
  while (!is_ruled_out(high)) high *= 2;
  for (int k = 0; k < kHalvings; ++k) {
    const double middle = (low + high) / 2;
    if (is_ruled_out(middle) && middle > y - degrees)
      high = middle;
    else
      low = middle;
  }
  return high;
}

}  // namespace gaussadvice

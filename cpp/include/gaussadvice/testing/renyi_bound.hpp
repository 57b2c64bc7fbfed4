// From a likelihood-ratio statistic to a bound on total variation: (4) in docs/guarantees.md.
#pragma once

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// The proof of gaussian_tv_from_renyi rests on these: tests/test_inequalities.py checks them.
namespace proved {
inline constexpr double kLeastStretch = 1.001, kStretchSlope = 0.78, kMostStretch = 4;
}  // namespace proved

// D_a / a <= this with probability 1 - share, for any statistic whose lower tail obeys
// P(L <= c) <= exp(t c + log_factor(t) - 2 t m D_a), D_a being Renyi's divergence of order
// a = 1 / (1 + 2t). Any t is valid; the best is sought.
template <class LogFactor>
double renyi_bound(double statistic, double count, double share, const LogFactor& log_factor) {
  constexpr double kLeastLogT = -12, kMostLogT = 3;
  constexpr int kSearchSteps = 18;
  if (!std::isfinite(statistic)) return HUGE_VAL;
  const auto bound = [&](double log_t) {
    const double t = std::exp(log_t);
    return (t * statistic + log_factor(t) - std::log(share)) * (1 + 2 * t) / (2 * t * count);
  };
  return std::max(minimise(bound, kLeastLogT, kMostLogT, kSearchSteps).second, 0.0);
}

// Gilardoni's inequality, for any two distributions. `divergence` is D_a / a.
inline double tv_from_renyi(double divergence) { return std::min(std::sqrt(divergence / 2), 1.0); }

// A sharper one between Gaussians, nearly that of a shift of the mean, which has a stretch of 1.
inline double gaussian_tv_from_renyi(double divergence) {
  const double stretch =
      std::min(proved::kLeastStretch + proved::kStretchSlope * divergence, proved::kMostStretch);
  return std::erf(std::sqrt(divergence * stretch) / 2);
}

}  // namespace gaussadvice

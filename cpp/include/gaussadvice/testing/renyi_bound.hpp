// From a likelihood-ratio statistic to a bound on total variation: (1) in docs/guarantees.md.
#pragma once

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// D_a / a <= this with probability 1 - share, for any statistic whose lower tail obeys
// P(L <= c) <= exp(t c + log_factor(t) - 2 t m D_a), D_a being Renyi's divergence of order
// a = 1 / (1 + 2t). Any t is valid; the best is sought.
template <class LogFactor>
double renyi_bound(double statistic, double count, double share, const LogFactor& log_factor) {
  if (!std::isfinite(statistic)) return HUGE_VAL;
  const auto bound = [&](double log_t) {
    const double t = std::exp(log_t);
    return (t * statistic + log_factor(t) - std::log(share)) * (1 + 2 * t) / (2 * t * count);
  };
  return std::max(minimise(bound, -12, 3, 18).second, 0.0);
}

// Gilardoni's inequality, for any two distributions. `divergence` is D_a / a.
inline double tv_from_renyi(double divergence) { return std::min(std::sqrt(divergence / 2), 1.0); }

// A sharper one between Gaussians, nearly that of a shift of the mean. The proof in
// docs/guarantees.md rests on these three numbers: tests/test_inequalities.py checks them.
inline double gaussian_tv_from_renyi(double divergence) {
  constexpr double kFloor = 1.001, kSlope = 0.78, kCeiling = 4;
  return std::erf(std::sqrt(divergence * std::min(kFloor + kSlope * divergence, kCeiling)) / 2);
}

}  // namespace gaussadvice

// From a likelihood-ratio statistic to a bound on total variation: (1) in docs/guarantees.md.
#pragma once

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// TV <= this with probability 1 - share, for any statistic whose lower tail obeys
// P(L <= c) <= exp(t c + log_factor(t) - 2 t m D_a), D_a being Renyi's divergence of order
// a = 1 / (1 + 2t), which is at least 2 a TV^2 (Gilardoni). Any t is valid; the best is sought.
template <class LogFactor>
double renyi_tv_bound(double statistic, double count, double share, const LogFactor& log_factor) {
  if (!std::isfinite(statistic)) return 1;
  const auto squared_bound = [&](double log_t) {
    const double t = std::exp(log_t);
    return (t * statistic + log_factor(t) - std::log(share)) * (1 + 2 * t) / (4 * t * count);
  };
  return std::sqrt(std::clamp(minimise(squared_bound, -12, 3, 18).second, 0.0, 1.0));
}

}  // namespace gaussadvice

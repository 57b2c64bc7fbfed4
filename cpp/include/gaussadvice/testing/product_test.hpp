// The likelihood-ratio statistic of counts against a candidate binary product, and the bound on
// total variation that it gives. docs/guarantees.md has the proof.
#pragma once

#include "gaussadvice/testing/gaussian_test.hpp"

namespace gaussadvice {

// Each coordinate's 2 m KL(ones / m || q), as a square root that has the sign of the difference.
inline void signed_root_deviances(double count, VectorIn ones, VectorIn q, VectorOut out) {
  const auto term = [](double seen, double expected) {
    return seen == 0 ? expected : seen * std::log1p((seen - expected) / expected) - (seen - expected);
  };
  for (Index i = 0; i < q.size(); ++i) {
    const double expected = count * q[i];
    const double half = term(ones[i], expected) + term(count - ones[i], count * (1 - q[i]));
    out[i] = std::copysign(std::sqrt(2 * std::max(half, 0.0)), ones[i] - expected);
  }
}

// A coordinate's deviance is credited with its noise only if both outcomes are expected often.
// A lower cutoff credits more coordinates, but weakens the whole bound.
inline constexpr double kCreditCutoffs[] = {8, 25, 100};

inline double product_tv_bound(double statistic, double count, VectorIn q, double share) {
  const Eigen::ArrayXd spreads = count * q.array() * (1 - q.array());
  double bound = 1;
  for (const double cutoff : kCreditCutoffs) {
    const double credited = static_cast<double>((spreads >= cutoff).count());
    const double scarcity = (spreads >= cutoff).select(2 / spreads, 0).sum();
    const double least = (spreads >= cutoff).select(spreads, HUGE_VAL).minCoeff();
    const auto log_factor = [&](double t) {
      return credited * (std::log1p(t * (1.5 * t - 1))) + scarcity * t * (1.0 / 3 + 3 * t) / (1 + t * (1.5 * t - 1));
    };
    const double own = renyi_tv_bound(statistic, count, share, log_factor) / std::sqrt(1 - 3.26 / least);
    if (own < bound) bound = own;
  }
  return bound;
}

}  // namespace gaussadvice

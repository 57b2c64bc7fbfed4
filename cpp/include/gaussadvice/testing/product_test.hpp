// The likelihood-ratio statistic of counts against a candidate binary product, and the bound on
// total variation that it gives. docs/guarantees.md has the proof.
#pragma once

#include "gaussadvice/testing/renyi_bound.hpp"

namespace gaussadvice {

// Each coordinate's 2 m KL(ones / m || q), as a square root that has the sign of the difference.
inline void signed_root_deviances(double count, VectorIn ones, VectorIn q, VectorOut out) {
  constexpr Index kBlock = 128;
  using Block = Eigen::Array<double, Eigen::Dynamic, 1, 0, kBlock>;
  // seen log(seen / expected) - (seen - expected), in a form that keeps its accuracy near zero.
  const auto term = [](const Block& seen, const Block& expected) -> Block {
    const Block ratio = (seen / expected.max(1e-300)).max(1e-300).min(1e300);
    return seen * (ratio.log() - (ratio - 1) / ratio) + (seen == 0).select(expected, 0);
  };
  for (Index first = 0; first < q.size(); first += kBlock) {
    const Index size = std::min(kBlock, q.size() - first);
    const Block seen = ones.segment(first, size), chance = q.segment(first, size);
    const Block roots =
        (2 * (term(seen, count * chance) + term(count - seen, count * (1 - chance))).max(0.0))
            .sqrt();
    for (Index i = 0; i < size; ++i) {
      const bool impossible =
          (chance[i] == 0 && seen[i] > 0) || (chance[i] == 1 && seen[i] < count);
      out[first + i] = std::copysign(impossible ? HUGE_VAL : roots[i], seen[i] - count * chance[i]);
    }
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
      return credited * (std::log1p(t * (1.5 * t - 1))) +
             scarcity * t * (1.0 / 3 + 3 * t) / (1 + t * (1.5 * t - 1));
    };
    const double own =
        tv_from_renyi(renyi_bound(statistic, count, share, log_factor) / (1 - 3.26 / least));
    if (own < bound) bound = own;
  }
  return bound;
}

}  // namespace gaussadvice

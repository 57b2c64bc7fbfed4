// Empirical Bayes for z ~ N(theta, I): the one routine that shrinks mean coordinates, covariance
// entries and binary frequencies. O(d), and it allocates nothing.
#pragma once

#include "gaussadvice/fits/mixture.hpp"

namespace gaussadvice {

struct Shrinkage {
  double risk = 0;      // The predicted |estimate - theta|^2.
  double evidence = 0;  // Penalised log likelihood, for comparing with other fits of the same z.
  double changed = 0;   // How many of the theta are more likely nonzero than zero.
  double freedom = 0;   // Sum of the factors by which the estimate follows z, from 0 to d.
};

namespace detail {

// Too few values to learn a prior from: James and Stein's estimate is never worse than z.
inline Shrinkage james_stein(VectorIn z, VectorOut estimate) {
  const double size = static_cast<double>(z.size()), energy = z.squaredNorm();
  const double kept = size < 3 ? 1 : std::max(0.0, 1 - (size - 2) / energy);
  const double variance = std::max(energy / size, 1.0);
  estimate = kept * z;
  return {kept * size, -(energy / variance + size * std::log(variance)) / 2 - kParameterPrice,
          kept > 0.5 ? size : 0, kept * size};
}

// Adds up the posterior of theta under a fitted mixture, a register of z at a time.
class Posterior {
 public:
  explicit Posterior(const Mixture& mixture) : mixture_(mixture), odds_of_(mixture) {
    for (int k = 1; k < mixture.size; ++k) kept_[k] = 1 - 1 / mixture.parts[k].variance;
  }

  // Returns the posterior means. `weight` is 1 in the lanes that count, and otherwise 0.
  simd::Pack add(simd::Pack z, simd::Pack weight) {
    using simd::Pack;
    const Pack range = simd::broadcast(Histogram::kRange), one = simd::broadcast(1);
    const auto is_near = simd::abs(z) < range;
    const Pack x = simd::larger(simd::smaller(z, range), -range);
    Pack odds[Mixture::kCapacity];
    odds_of_(x, Pack{}, odds);
    Pack total = odds[0], mean{}, second_moment{};
    for (int k = 1; k < mixture_.size; ++k) {
      const double centre = mixture_.parts[k].mean;
      const Pack given_slab = centre + kept_[k] * (x - centre);
      total += odds[k];
      mean += odds[k] * given_slab;
      second_moment += odds[k] * (given_slab * given_slab + kept_[k]);
    }
    const Pack scale = 1 / total;
    mean *= scale;
    const Pack variance = simd::larger(second_moment * scale - mean * mean, Pack{});
    risk_ += weight * (is_near ? variance : variance + 1);
    freedom_ += weight * simd::smaller(variance, one);
    changed_ += (is_near ? odds[0] * scale : Pack{}) < 0.5 ? weight : Pack{};
    // A value out of range is so far out that shrinking it would gain nothing.
    return is_near ? mean : z;
  }

  void add_to(Shrinkage& result) const {
    result.risk += simd::sum(risk_);
    result.freedom += simd::sum(freedom_);
    result.changed += simd::sum(changed_);
  }

 private:
  const Mixture& mixture_;
  Odds odds_of_;
  std::array<double, Mixture::kCapacity> kept_{};  // The part of z - mean that each slab keeps.
  simd::Pack risk_{}, freedom_{}, changed_{};
};

}  // namespace detail

// Writes the posterior mean of theta. `estimate` may alias z.
inline Shrinkage shrink(VectorIn z, VectorOut estimate) {
  constexpr Index kFewestForAPrior = 8;
  constexpr double kRiskOfAParameter = 0.7;
  const Index d = z.size();
  if (d == 0) return {};
  if (d < kFewestForAPrior) return detail::james_stein(z, estimate);
  const Histogram bins(z);
  const Mixture mixture = fit_mixture(bins);
  Shrinkage result{kRiskOfAParameter * mixture.parameters(), mixture.evidence()};
  if (bins.total < static_cast<double>(d)) {  // The mixture has not paid for those out of range.
    for (const double x : z)
      if (!(std::abs(x) < Histogram::kRange))
        result.evidence -= std::log(std::abs(x) * static_cast<double>(d));
  }

  detail::Posterior posterior(mixture);
  const Index whole = d - d % simd::kLanes;
  for (Index i = 0; i < whole; i += simd::kLanes)
    simd::store(&estimate[i], posterior.add(simd::load(z.data() + i), simd::broadcast(1)));
  simd::Pack rest{}, weight{};
  for (Index i = whole; i < d; ++i) {
    rest[i - whole] = z[i];
    weight[i - whole] = 1;
  }
  rest = posterior.add(rest, weight);
  for (Index i = whole; i < d; ++i) estimate[i] = rest[i - whole];
  posterior.add_to(result);
  return result;
}

}  // namespace gaussadvice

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
  return {kept * size, -(energy / variance + size * std::log(variance)) / 2 - 1.3,
          kept > 0.5 ? size : 0, kept * size};
}

}  // namespace detail

// Writes the posterior mean of theta. `estimate` may alias z.
inline Shrinkage shrink(VectorIn z, VectorOut estimate) {
  if (z.size() == 0) return {};
  if (z.size() < 8) return detail::james_stein(z, estimate);
  const Histogram bins(z);
  const Mixture mixture = fit_mixture(bins);
  Shrinkage result{0.7 * mixture.parameters(), mixture.evidence()};

  constexpr Index kBlock = 128;
  using Block = Eigen::Array<double, Eigen::Dynamic, 1, 0, kBlock>;
  for (Index first = 0; first < z.size(); first += kBlock) {
    const Index size = std::min(kBlock, z.size() - first);
    const Block raw = z.segment(first, size),
                x = raw.min(Histogram::kRange).max(-Histogram::kRange);
    std::array<Block, Mixture::kCapacity> odds;
    Block top = odds[0] = mixture.parts[0].log_density(x, 0.0);
    for (int k = 1; k < mixture.size; ++k)
      top = top.max(odds[k] = mixture.parts[k].log_density(x, 0.0));
    const Block spike = (odds[0] - top).max(-200.0).exp();
    Block total = spike, mean = Block::Zero(size), energy = mean, slope = mean;
    for (int k = 1; k < mixture.size; ++k) {
      const Component& slab = mixture.parts[k];
      const double kept = 1 - 1 / slab.variance;
      const Block weight = (odds[k] - top).max(-200.0).exp();
      const Block centre = slab.mean + kept * (x - slab.mean);
      total += weight, mean += weight * centre, slope += weight * kept;
      energy += weight * centre.square();
    }
    total = total.inverse(), mean *= total;
    const Block variance = ((energy + slope) * total - mean.square()).max(0.0);
    result.risk += variance.sum();
    result.freedom += variance.min(1.0).sum();
    result.changed += static_cast<double>((spike * total < 0.5).count());
    estimate.segment(first, size) = mean;
    if (bins.total == static_cast<double>(z.size())) continue;
    for (Index i = 0; i < size; ++i) {
      if (std::abs(raw[i]) < Histogram::kRange) continue;
      estimate[first + i] = raw[i];  // So far out that shrinking it would gain nothing.
      result.risk += 1, result.changed += spike[i] * total[i] >= 0.5;
      result.evidence -= std::log(std::abs(raw[i]) * static_cast<double>(z.size()));
    }
  }
  return result;
}

}  // namespace gaussadvice

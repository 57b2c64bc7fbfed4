// The marginal law of z-scores as a spike N(0, 1) plus a few normal slabs, fitted on binned values.
// Slabs are added and split for as long as the likelihood pays for their parameters.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "gaussadvice/base/elementary.hpp"

namespace gaussadvice {

// Bins are a quarter wide near zero and widen geometrically. Each keeps its own mean and spread,
// so a coarse bin blurs only which component its values belong to.
struct Histogram {
  static constexpr double kRange = 1e5;  // Values beyond this are left out.
  static constexpr int kBinsPerSide = 240;
  using Column = Eigen::Array<double, Eigen::Dynamic, 1, 0, 2 * kBinsPerSide>;
  Column count, mean, spread;
  double total = 0;

  explicit Histogram(VectorIn z) {
    // The sums of 1, x and x^2. Only the bins that the values reach are cleared or read.
    using Sums = double __attribute__((vector_size(32)));
    std::array<Sums, 2 * kBinsPerSide> sums;
    const double largest = z.cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
    const Index reached = bin_of(largest < kRange ? largest : kRange) + 2;
    std::fill_n(sums.begin(), reached, Sums{});
    for (const double x : z)
      if (std::abs(x) < kRange) sums[bin_of(std::abs(x)) + (x < 0)] += Sums{1, x, x * x, 0};
    const auto is_empty = [](const Sums& bin) { return bin[0] == 0; };
    const Index used =
        std::remove_if(sums.begin(), sums.begin() + reached, is_empty) - sums.begin();
    // Empty bins pad the columns to whole registers, of the widest kind.
    count = mean = spread = Column::Zero(round_up(used, 8));
    for (Index b = 0; b < used; ++b) {
      count[b] = sums[b][0];
      mean[b] = sums[b][1] / count[b];
      spread[b] = std::max(sums[b][2] / count[b] - square(mean[b]), 0.0);
      total += count[b];
    }
  }

 private:
  // Of a positive value; its negative has the next. The exponent and the first four bits of the
  // mantissa of size + 4 give sixteen bins to each doubling.
  static Index bin_of(double size) {
    const auto leading_bits = [](double x) { return simd::bit_cast<std::uint64_t>(x + 4) >> 48; };
    return 2 * static_cast<Index>(leading_bits(size) - leading_bits(0));
  }
};

struct Component {
  double weight = 0, mean = 0;
  double variance = 1;   // Of z: the unit noise plus the prior's variance.
  bool shifted = false;  // Whether the mean is a parameter, rather than zero.
};

inline constexpr double kParameterPrice = 1.3;  // In log likelihood.

struct Mixture {
  static constexpr int kCapacity = 8;
  std::array<Component, kCapacity> parts{{{1}}};  // parts[0] is the spike.
  int size = 1;
  double log_likelihood = 0;  // Without the constant -log(2 pi) / 2 of each value.

  int parameters() const {
    int count = 0;
    for (int k = 1; k < size; ++k) count += 2 + parts[k].shifted;
    return count;
  }
  double evidence() const { return log_likelihood - kParameterPrice * parameters(); }
};

namespace detail {

inline constexpr double kNoWeight = 1e-200;

// The odds that values come from each component of a mixture, a register at a time.
class Odds {
 public:
  explicit Odds(const Mixture& mixture) : size_(mixture.size) {
    for (int k = 0; k < size_; ++k) {
      const Component& part = mixture.parts[k];
      shapes_[k] = {std::log(part.weight / std::sqrt(part.variance)), part.mean,
                    0.5 / part.variance};
    }
  }

  // For groups of values with these means and variances. Sets `odds[k]`, of which the largest is 1,
  // and returns the log density that this stands for.
  simd::Pack operator()(simd::Pack mean, simd::Pack spread, simd::Pack* odds) const {
    constexpr double kLeastLogOdds = -200;  // Smaller odds could make slow subnormal products.
    simd::Pack top = simd::broadcast(-HUGE_VAL);
    for (int k = 0; k < size_; ++k) {
      const simd::Pack gap = mean - shapes_[k].mean;
      odds[k] = shapes_[k].log_peak - (gap * gap + spread) * shapes_[k].curvature;
      top = simd::larger(top, odds[k]);
    }
    const auto from_log = [](simd::Pack x) {
      return simd::exp(simd::larger(x, simd::broadcast(kLeastLogOdds)));
    };
    const simd::Pack one = simd::broadcast(1);
    if (size_ == 1) {
      odds[0] = one;
    } else if (size_ == 2) {  // The commonest case needs only one exponential.
      const auto is_spike = odds[0] >= odds[1];
      const simd::Pack lesser = from_log(simd::smaller(odds[0], odds[1]) - top);
      odds[0] = is_spike ? one : lesser;
      odds[1] = is_spike ? lesser : one;
    } else {
      for (int k = 0; k < size_; ++k) odds[k] = from_log(odds[k] - top);
    }
    return top;
  }

 private:
  struct Shape {
    double log_peak, mean, curvature;
  };

  int size_;
  std::array<Shape, Mixture::kCapacity> shapes_;
};

// The expected number of each bin's values in each component.
using Memberships = std::array<Histogram::Column, Mixture::kCapacity>;

// EM's first step. It also sets the mixture's log likelihood.
inline void expect(const Histogram& bins, Mixture& mixture, Memberships& members) {
  const Odds odds_of(mixture);
  const int size = mixture.size;
  for (int k = 0; k < size; ++k) members[k].resize(bins.count.size());
  simd::Pack log_likelihood{};
  for (Index b = 0; b < bins.count.size(); b += simd::kLanes) {
    simd::Pack odds[Mixture::kCapacity], total{};
    const simd::Pack top = odds_of(simd::load(&bins.mean[b]), simd::load(&bins.spread[b]), odds);
    for (int k = 0; k < size; ++k) total += odds[k];
    const simd::Pack count = simd::load(&bins.count[b]);
    log_likelihood += count * (top + simd::log1p(total - 1));
    const simd::Pack share = count / total;
    for (int k = 0; k < size; ++k) simd::store(&members[k][b], odds[k] * share);
  }
  mixture.log_likelihood = simd::sum(log_likelihood);
}

inline Component fit_slab(const Histogram& bins, const Histogram::Column& members, bool shifted) {
  const double count = members.sum() + kNoWeight;
  const double mean = shifted ? (members * bins.mean).sum() / count : 0;
  const double variance = (members * ((bins.mean - mean).square() + bins.spread)).sum() / count;
  return {count / bins.total, mean, std::max(variance, 1.0), shifted};
}

// EM, until it stalls or its pace cannot bring the evidence up to `rival`.
inline void refine(const Histogram& bins, double rival, Mixture& mixture, Memberships& members) {
  constexpr int kSteps = 40;
  constexpr double kLeastGain = 0.02, kStepsAtThisPace = 12;
  expect(bins, mixture, members);
  for (int step = 1; step <= kSteps; ++step) {
    mixture.parts[0].weight = members[0].sum() / bins.total + kNoWeight;
    for (int k = 1; k < mixture.size; ++k)
      mixture.parts[k] = fit_slab(bins, members[k], mixture.parts[k].shifted);
    const double before = mixture.log_likelihood;
    expect(bins, mixture, members);
    const double gain = mixture.log_likelihood - before;
    if (gain < kLeastGain || (step > 1 && mixture.evidence() + kStepsAtThisPace * gain < rival))
      break;
  }
}

// Moves part of the spike to a new centred slab: the likeliest of several splits of its excess
// variance, from a dense faint change to a few large ones.
inline Mixture with_new_slab(const Histogram& bins, const Mixture& from,
                             const Histogram::Column& spike, Memberships& scratch) {
  const double count = spike.sum() + kNoWeight;
  const double excess = (spike * (bins.mean.square() + bins.spread - 1)).sum();
  Mixture best = from;
  best.log_likelihood = -std::numeric_limits<double>::infinity();
  double share = 1;
  do {
    Mixture trial = from;
    const double weight = from.parts[0].weight, moved = share * count;
    trial.parts[0].weight = weight * (1 - share) + kNoWeight;
    trial.parts[trial.size++] = {weight * share, 0, 1 + std::max(excess, 10.0) / moved};
    expect(bins, trial, scratch);
    if (trial.log_likelihood > best.log_likelihood) best = trial;
    share *= share == 1 ? 0.4 : 0.2;
  } while (share * count >= 0.4);
  return best;
}

// Splits slab k by location if its values are lopsided or flat, and otherwise by scale.
inline Mixture with_split(const Histogram& bins, Mixture mixture, int k,
                          const Histogram::Column& members) {
  const Component whole = fit_slab(bins, members, true), old = mixture.parts[k];
  const Histogram::Column offset = (bins.mean - whole.mean) / std::sqrt(whole.variance);
  const double count = members.sum() + kNoWeight;
  const double skewness = (members * offset.cube()).sum() / count;
  const bool flat = (members * offset.square().square()).sum() / count < 3 + square(skewness);
  const Histogram::Column side =
      flat ? (offset < 0).select(members, 0).eval() : (offset.abs() < 1).select(members, 0).eval();
  mixture.parts[k] = fit_slab(bins, side, flat || old.shifted);
  mixture.parts[mixture.size++] = fit_slab(bins, members - side, flat || old.shifted);
  return mixture;
}

}  // namespace detail

inline Mixture fit_mixture(const Histogram& bins) {
  using namespace detail;
  Mixture best;
  if (bins.total == 0) return best;
  static thread_local Memberships members, scratch;  // Too large for a small stack.
  while (true) {
    const Mixture current = best;
    expect(bins, best, members);
    const double start = best.evidence();
    const auto offer = [&](Mixture trial) {
      refine(bins, best.evidence(), trial, scratch);
      if (trial.evidence() > best.evidence()) best = trial;
    };
    const bool has_room = current.size < Mixture::kCapacity;
    const double in_spike = members[0].sum();
    const double excess = (members[0] * (bins.mean.square() + bins.spread - 1)).sum();
    if (current.size == 1 || (has_room && excess > 1 + std::sqrt(2 * in_spike)))
      offer(with_new_slab(bins, current, members[0], scratch));
    // A common offset shows in the mean long before it shows in the variance.
    if (has_room && square((members[0] * bins.mean).sum()) > 1 + 9 * in_spike) {
      Mixture trial = current;
      trial.parts[0].weight = kNoWeight;
      trial.parts[trial.size++] = fit_slab(bins, members[0], true);
      offer(trial);
    }
    for (int k = 1; k < current.size; ++k) {
      const double count = members[k].sum();
      if (count < 2.5) continue;
      const Component moved = fit_slab(bins, members[k], true);
      if (!current.parts[k].shifted && count * square(moved.mean) > 6 * moved.variance) {
        Mixture trial = current;
        trial.parts[k] = moved;
        offer(trial);
      }
      if (has_room && current.parts[k].variance > 1.2)
        offer(with_split(bins, current, k, members[k]));
    }
    if (!(best.evidence() > start)) return best;
  }
}

}  // namespace gaussadvice

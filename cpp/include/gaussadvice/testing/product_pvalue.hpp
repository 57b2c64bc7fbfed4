// Monte Carlo p-values for independent counts, each with a known null law: binomial when testing
// identity, and hypergeometric, given the pooled count, when testing closeness.
#pragma once

#include <numeric>
#include <vector>

#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// A law's `asymmetry` is its third central moment over its variance.
struct BinomialLaw {
  double trials, chance;

  double mean() const { return trials * chance; }
  double variance() const { return mean() * (1 - chance); }
  double asymmetry() const { return 1 - 2 * chance; }
  double mode() const { return std::min(std::floor((trials + 1) * chance), trials); }
  double next_over_this(double k) const { return (trials - k) * chance / ((k + 1) * (1 - chance)); }
};

// The ones that fall in `trials` rows out of `total`, when there are `ones` in all.
struct HypergeometricLaw {
  double trials, total, ones, chance = ones / total;

  double mean() const { return trials * chance; }
  double variance() const { return mean() * (1 - chance) * (total - trials) / (total - 1); }
  double asymmetry() const {
    return (1 - 2 * chance) * (total - 2 * trials) / std::max(total - 2, 1.0);
  }
  double mode() const { return std::floor((trials + 1) * (ones + 1) / (total + 2)); }
  double next_over_this(double k) const {
    return (trials - k) * (ones - k) / ((k + 1) * (total - trials - ones + k + 1));
  }
};

namespace detail {

// Walker's alias method, over the counts that are not negligibly less likely than the mode.
class CountSampler {
 public:
  template <class Law>
  void prepare(const Law& law) {
    tabulate(law);
    pair_slots();
  }

  double draw(double uniform) const {
    const double position = uniform * static_cast<double>(chance_.size());
    const Index slot = static_cast<Index>(position);
    const Index aliased = position - static_cast<double>(slot) >= chance_[slot];
    // Arithmetic, as a branch here would be mispredicted half of the time.
    return least_ + static_cast<double>(slot + aliased * (alias_[slot] - slot));
  }

 private:
  static constexpr double kNegligible = 1e-16;

  // The chances of the counts from least_ on, scaled to average 1.
  template <class Law>
  void tabulate(const Law& law) {
    chance_.assign(1, 1.0);
    for (least_ = law.mode(); least_ > 0 && chance_.back() > kNegligible; --least_)
      chance_.push_back(chance_.back() / law.next_over_this(least_ - 1));
    std::reverse(chance_.begin(), chance_.end());
    for (double k = law.mode(); chance_.back() > kNegligible; ++k)
      chance_.push_back(chance_.back() * law.next_over_this(k));

    const double total = std::accumulate(chance_.begin(), chance_.end(), 0.0);
    const double scale = static_cast<double>(chance_.size()) / total;
    for (double& chance : chance_) chance *= scale;
  }

  // Tops up each slot that is short of 1 from a tall one, which becomes its alias.
  void pair_slots() {
    alias_.resize(chance_.size());
    std::iota(alias_.begin(), alias_.end(), 0);
    short_.clear();
    tall_.clear();
    for (const Index slot : alias_) {
      std::vector<Index>& kind = chance_[slot] < 1 ? short_ : tall_;
      kind.push_back(slot);
    }
    while (!short_.empty() && !tall_.empty()) {
      const Index slot = short_.back(), donor = tall_.back();
      short_.pop_back();
      alias_[slot] = donor;
      chance_[donor] -= 1 - chance_[slot];
      if (chance_[donor] < 1) {
        short_.push_back(donor);
        tall_.pop_back();
      }
    }
  }

  double least_ = 0;
  std::vector<double> chance_;
  std::vector<Index> alias_, short_, tall_;
};

// How many of `resamples` new resamples score at least as high as the data. Each piece of the
// columns draws from the stream numbered `first_stream` plus its first column.
template <class LawOf>
Index count_as_extreme(const Key& key, Index first_stream, VectorIn observed, const LawOf& law_of,
                       Index resamples, const Interrupt& interrupt) {
  constexpr Index kMostPieces = 256, kLeastDrawsPerPiece = 200'000;
  constexpr double kLeastVariance = 1e-12, kTie = 1e-9;
  const Index d = observed.size();
  const Index grain = std::max(ceil_div(d, kMostPieces), 1 + kLeastDrawsPerPiece / resamples);
  // Row 0 is the data's, and the others are the resamples'.
  std::vector<Eigen::ArrayX2d> sums(ceil_div(d, grain), Eigen::ArrayX2d::Zero(resamples + 1, 2));
  const auto resample = [&](Index begin, Index end) {
    Generator generator(key, static_cast<std::uint64_t>(first_stream + begin));
    CountSampler sampler;
    Eigen::ArrayXd counts(resamples + 1);
    Eigen::ArrayX2d& sum = sums[begin / grain];
    for (Index j = begin; j < end; ++j) {
      const auto law = law_of(j);
      if (!(law.variance() > 0)) continue;
      sampler.prepare(law);
      counts[0] = observed[j];
      for (Index b = 1; b <= resamples; ++b) counts[b] = sampler.draw(generator.uniform());
      counts -= law.mean();
      const double weight = 1 / std::max(law.variance(), kLeastVariance);
      sum.col(0) += (counts * (counts - law.asymmetry()) - law.variance()) * weight;
      sum.col(1) += counts * std::copysign(std::sqrt(weight), 0.5 - law.chance);
    }
  };
  parallel_ranges(d, grain, resample, interrupt);
  for (std::size_t i = 1; i < sums.size(); ++i) sums[0] += sums[i];
  const Eigen::ArrayXd scores = sums[0].col(0).max(sums[0].col(1).abs());
  const double threshold = scores[0] - kTie * (std::abs(scores[0]) + 1);
  return (scores.tail(resamples) >= threshold).count();
}

}  // namespace detail

// The statistic is the larger of two standardised sums over coordinates. One is of each count's
// second orthogonal polynomial, an unbiased estimate of its squared error. The other is of the
// counts of the rarer outcome, which sees a surplus spread too thinly for any count to reach two.
// Returns (1 + the resamples that match or exceed the data) / (1 + resamples).
template <class LawOf>
double count_pvalue(const Key& key, VectorIn observed, const LawOf& law_of, Index resamples,
                    const Interrupt& interrupt = never_interrupt) {
  constexpr Index kRound = 4096;  // Bounds the memory, and the wait for an interrupt.
  Index as_extreme = 0;
  for (Index round = 0; round * kRound < resamples; ++round) {
    interrupt();
    const Index size = std::min(kRound, resamples - round * kRound);
    as_extreme +=
        detail::count_as_extreme(key, round * observed.size(), observed, law_of, size, interrupt);
  }
  return static_cast<double>(as_extreme + 1) / static_cast<double>(resamples + 1);
}

}  // namespace gaussadvice

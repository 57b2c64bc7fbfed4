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

// Walker's alias method, over the counts that are at least 1e-16 times as likely as the mode.
class CountSampler {
 public:
  template <class Law>
  void prepare(const Law& law) {
    chance_.assign(1, 1.0);
    for (least_ = law.mode(); least_ > 0 && chance_.back() > 1e-16; --least_)
      chance_.push_back(chance_.back() / law.next_over_this(least_ - 1));
    std::reverse(chance_.begin(), chance_.end());
    for (double k = law.mode(); chance_.back() > 1e-16; ++k)
      chance_.push_back(chance_.back() * law.next_over_this(k));

    const std::size_t size = chance_.size();
    const double scale =
        static_cast<double>(size) / std::accumulate(chance_.begin(), chance_.end(), 0.0);
    alias_.resize(size), short_.clear(), tall_.clear();
    for (std::size_t i = 0; i < size; ++i)
      alias_[i] = static_cast<Index>(i),
      ((chance_[i] *= scale) < 1 ? short_ : tall_).push_back(alias_[i]);
    while (!short_.empty() && !tall_.empty()) {
      const Index donor = alias_[short_.back()] = tall_.back();
      chance_[donor] -= 1 - chance_[short_.back()];
      short_.pop_back();
      if (chance_[donor] < 1) short_.push_back(donor), tall_.pop_back();
    }
  }

  double draw(double uniform) const {
    const double position = uniform * static_cast<double>(chance_.size());
    const Index slot = static_cast<Index>(position);
    const Index aliased = position - static_cast<double>(slot) >= chance_[slot];
    return least_ + static_cast<double>(slot + aliased * (alias_[slot] - slot));
  }

 private:
  double least_ = 0;
  std::vector<double> chance_;
  std::vector<Index> alias_, short_, tall_;
};

}  // namespace detail

// The statistic is the larger of two standardised sums over coordinates. One is of each count's
// second orthogonal polynomial, an unbiased estimate of its squared error. The other is of the
// counts of the rarer outcome, which sees a surplus spread too thinly for any count to reach two.
// Returns (1 + the resamples that match or exceed the data) / (1 + resamples).
template <class LawOf>
double count_pvalue(const Key& key, VectorIn observed, const LawOf& law_of, Index resamples,
                    const Interrupt& interrupt = never_interrupt) {
  const Index d = observed.size();
  const Index grain = std::max(ceil_div(d, 256), 1 + 200'000 / resamples);
  std::vector<Eigen::ArrayX2d> sums(ceil_div(d, grain), Eigen::ArrayX2d::Zero(resamples + 1, 2));
  const auto resample = [&](Index begin, Index end) {
    Generator generator(key, static_cast<std::uint64_t>(begin));
    detail::CountSampler sampler;
    Eigen::ArrayXd counts(resamples + 1);
    for (Index j = begin; j < end; ++j) {
      const auto law = law_of(j);
      if (!(law.variance() > 0)) continue;
      sampler.prepare(law);
      counts[0] = observed[j];
      for (Index b = 1; b <= resamples; ++b) counts[b] = sampler.draw(generator.uniform());
      counts -= law.mean();
      const double weight = 1 / std::max(law.variance(), 1e-12);
      sums[begin / grain].col(0) += (counts * (counts - law.asymmetry()) - law.variance()) * weight;
      sums[begin / grain].col(1) += counts * std::copysign(std::sqrt(weight), 0.5 - law.chance);
    }
  };
  parallel_ranges(d, grain, resample, interrupt);
  for (std::size_t i = 1; i < sums.size(); ++i) sums[0] += sums[i];
  const Eigen::ArrayXd scores = sums[0].col(0).max(sums[0].col(1).abs());
  const double tie = 1e-9 * (std::abs(scores[0]) + 1);
  return static_cast<double>((scores >= scores[0] - tie).count()) /
         static_cast<double>(resamples + 1);
}

}  // namespace gaussadvice

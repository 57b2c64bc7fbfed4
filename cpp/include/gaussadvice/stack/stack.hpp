// A covariance estimate for fixed data: several members, mixed by cross-validated likelihood.
#pragma once

#include <optional>

#include "gaussadvice/stack/members.hpp"
#include "gaussadvice/stack/weights.hpp"

namespace gaussadvice {

// A covariance with its degrees of freedom, in units where all the rows have variance 1.
struct Sample {
  Matrix covariance;
  double degrees;
};

struct Split {
  Sample training;
  Matrix held_out;  // As in Fold.
  double share;
};

struct Stack {
  Matrix covariance;
  Vector contributions;  // Each member's part of tr(covariance^-1 covariance) / d.
  double gain;           // In held-out log likelihood a row, over the advice-free mix.
  std::optional<MovedCovariance> moved;  // What the last member corrected.
};

// `advice` is in the same units; it is empty if there is none.
inline Stack fit_stack(Sample whole, std::vector<Split> splits, MatrixIn advice,
                       double rank_tolerance, const Interrupt& interrupt = never_interrupt) {
  std::optional<PreparedAdvice> prepared;
  if (advice.size() > 0) prepared.emplace(advice, rank_tolerance);
  const Index d = whole.covariance.rows(), count = static_cast<Index>(splits.size());
  std::vector<Fold> folds(splits.size());
  std::vector<Matrix> members;
  std::optional<MovedCovariance> moved;
  const auto fit = [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) {
      Sample& sample = f < count ? splits[f].training : whole;
      // A column that varies only in the held-out rows must not make the whole fold impossible.
      sample.covariance.diagonal() = sample.covariance.diagonal().cwiseMax(0.1);
      auto fitted = fit_members(sample.covariance, sample.degrees, prepared ? &*prepared : nullptr,
                                f < count ? nullptr : &moved);
      if (f < count)
        folds[f] = {std::move(fitted), std::move(splits[f].held_out), splits[f].share};
      else
        members = std::move(fitted);
    }
  };
  parallel_ranges(count + 1, d < 16 ? count + 1 : 1, fit, interrupt);

  // Starting from the advice-free optimum, bad advice has to earn every bit of its weight.
  Vector weights = Vector::Constant(kAdviceFreeMembers, 0.5);
  weights[0] = 0.01;
  const double unadvised = optimise_weights(folds, weights, interrupt);
  weights.conservativeResizeLike(Vector::Zero(static_cast<Index>(members.size())));
  const double gain = prepared ? unadvised - optimise_weights(folds, weights, interrupt) : 0;
  Stack stack{{}, {}, gain, std::move(moved)};
  mix(members, weights, stack.covariance);
  mirror_lower(stack.covariance);
  const Score last = score_fold({std::move(members), stack.covariance, 1}, weights);
  stack.contributions = weights.cwiseProduct(last.target) / weights.dot(last.target);
  return stack;
}

}  // namespace gaussadvice

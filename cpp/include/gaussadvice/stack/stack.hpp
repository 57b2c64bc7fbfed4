// A covariance estimate for fixed data: several members, mixed by cross-validated likelihood.
#pragma once

#include <optional>

#include "gaussadvice/stack/members.hpp"
#include "gaussadvice/stack/weights.hpp"

namespace gaussadvice {

struct Split {
  Sample training;
  Matrix held_out;  // As in Fold.
  double share;
};

struct StackOptions {
  Vector common_units;                     // As in Ingredients.
  double least_variance = kLeastVariance;  // Of any direction, on the scale of correlations.
  std::vector<Index> scored;  // The columns that choose the weights; all of them if empty.
};

struct Stack {
  Matrix covariance;
  std::vector<Member> members;           // Those that competed.
  Vector weights;                        // Of each of them.
  Vector contributions;                  // Each one's part of tr(covariance^-1 covariance) / d.
  double gain = 0;                       // In held-out log likelihood a row, from the advice.
  std::optional<MovedCovariance> moved;  // What kAdviceParameters corrected.
  std::vector<Matrix> fold_covariances;  // The same mix, of each split's training rows.
};

namespace detail {

inline std::vector<Member> competing_members(const Sample& whole, const Ingredients& shared) {
  // Among columns of about one size, pooled eigenvalues are those of the correlation again.
  constexpr double kUnlikeDeviations = 2;
  const Vector& units = shared.common_units;
  std::vector<Member> members{kVariances, kEigenvalues, kRegressions, kLeadingEigenvalues};
  if (units.size() > 0) members.push_back(kPooled);
  const Index d = whole.covariance.rows();
  const bool is_affordable = d < kLargeStack || whole.degrees < static_cast<double>(d);
  if (is_affordable && units.size() > 0 && units.maxCoeff() > kUnlikeDeviations * units.minCoeff())
    members.push_back(kPooledEigenvalues);
  if (!shared.advice) return members;
  for (int member = kAdvice; member < kMemberCount; ++member)
    members.push_back(static_cast<Member>(member));
  return members;
}

// Moves cost more than all the other members. They change every part of the matrix, so in a large
// one they are first tried on a block, where they must account for much of what is wrong.
inline bool moves_look_promising(const Sample& whole, const PreparedAdvice& advice) {
  constexpr Index kBlock = 100;
  constexpr double kLeastShare = 0.5;
  const Index d = whole.covariance.rows(), first = (d - kBlock) / 2;
  if (d < 2 * kLargeStack) return true;
  const Matrix sample = rescaled(whole.covariance.block(first, first, kBlock, kBlock),
                                 advice.deviations.segment(first, kBlock).cwiseInverse());
  const Matrix advised = advice.correlation.block(first, first, kBlock, kBlock);
  const auto moved = CovarianceMoves(advised, {}).fit(sample, whole.degrees, 1);
  if (!moved) return false;
  // Twice the divergence from each model to the sample, less what sampling alone gives.
  const auto misfit = [&](const Matrix& model) {
    Cholesky cholesky(kBlock);
    if (!cholesky.factor(model)) return HUGE_VAL;
    Matrix relative = relative_to(cholesky, sample);
    relative.diagonal().array() -= 1;
    return (relative.squaredNorm() - kBlock * (kBlock + 1) / whole.degrees) / 2;
  };
  return misfit(moved->covariance) < kLeastShare * misfit(advised);
}

inline std::vector<Fold> fit_folds(std::vector<Split>& splits, const std::vector<Member>& members,
                                   const Ingredients& shared,
                                   std::optional<MovedCovariance>& first_moved,
                                   const Interrupt& interrupt) {
  constexpr Index kSmallestThreaded = 16;
  // A column that varies only in the held-out rows must not make the whole fold impossible.
  constexpr double kLeastTrainingVariance = 0.1;
  std::vector<Fold> folds(splits.size());
  const auto fit = [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) {
      Sample training = std::move(splits[f].training);
      auto variances = training.covariance.diagonal();
      variances = variances.cwiseMax(kLeastTrainingVariance);
      MemberMaker maker(training, shared);
      folds[f] = {{}, std::move(splits[f].held_out), splits[f].share};
      for (const Member member : members) folds[f].members.push_back(maker.make(member));
      if (f == 0) first_moved = std::move(maker.moved);
    }
  };
  const Index count = static_cast<Index>(splits.size());
  const bool is_small = splits[0].held_out.rows() < kSmallestThreaded;
  parallel_ranges(count, is_small ? count : 1, fit, interrupt);
  return folds;
}

inline std::vector<Fold> among_columns(const std::vector<Fold>& folds,
                                       const std::vector<Index>& columns) {
  std::vector<Fold> marginals;
  for (const Fold& fold : folds) {
    marginals.push_back({{}, fold.held_out(columns, columns), fold.share});
    for (const Matrix& member : fold.members)
      marginals.back().members.emplace_back(member(columns, columns));
  }
  return marginals;
}

// Whether a large member may keep its fit to most of the rows. Its extra noise counts by the square
// of its part in the mix, and a few parameters have little.
inline bool fold_is_enough(Member member, double weight, const Matrix& fitted) {
  constexpr double kSlight = 0.3;
  if (fitted.rows() < kLargeStack || member == kVariances) return false;
  return member == kAdviceParameters || weight * fitted.diagonal().mean() < kSlight;
}

// Starting from the advice-free optimum, bad advice has to earn every bit of its weight.
inline void choose_weights(const std::vector<Fold>& folds, double rows, double ridge,
                           const Interrupt& interrupt, Stack& stack) {
  const auto is_free = [](Member member) { return member < kAdvice; };
  const Index count = static_cast<Index>(stack.members.size());
  const Index free = std::count_if(stack.members.begin(), stack.members.end(), is_free);
  stack.weights = Vector::Zero(free);
  stack.weights.head(3) << 0.01, 0.5, 0.5;
  const double unadvised = optimise_weights(folds, stack.weights, ridge, interrupt, rows);
  if (free == count) return;
  stack.weights.conservativeResizeLike(Vector::Zero(count));
  stack.gain = unadvised - optimise_weights(folds, stack.weights, ridge, interrupt, rows);
}

}  // namespace detail

// `advice` is in the same units as the samples; it is empty if there is none. Eigenvalues of its
// correlation up to `rank_tolerance` are rounding error.
inline Stack fit_stack(const Sample& whole, std::vector<Split> splits, MatrixIn advice,
                       double rank_tolerance, const Interrupt& interrupt = never_interrupt,
                       const StackOptions& options = {}) {
  const double ridge = options.least_variance;
  Ingredients shared{{}, options.common_units};
  if (advice.size() > 0) {
    shared.advice.emplace(advice, std::max(rank_tolerance, ridge));
    if (detail::moves_look_promising(whole, *shared.advice))
      shared.advice->moves.emplace(shared.advice->correlation, std::vector<Matrix>{});
  }
  Stack stack;
  stack.members = detail::competing_members(whole, shared);
  std::vector<Fold> folds =
      detail::fit_folds(splits, stack.members, shared, stack.moved, interrupt);
  if (options.scored.empty())
    detail::choose_weights(folds, whole.degrees, ridge, interrupt, stack);
  else
    detail::choose_weights(detail::among_columns(folds, options.scored), whole.degrees, ridge,
                           interrupt, stack);
  for (const Fold& fold : folds)
    stack.fold_covariances.push_back(mix(fold.members, stack.weights, ridge));

  // Only the members that earned a weight are fitted to all the rows.
  std::vector<Matrix> members = std::move(folds[0].members);
  const bool may_keep = folds.size() == 1 && options.scored.empty();
  folds.clear();
  MemberMaker maker(whole, shared);
  for (Index m = 0; m < stack.weights.size(); ++m) {
    interrupt();
    const Member member = stack.members[m];
    if (!(stack.weights[m] > 0)) continue;
    if (may_keep && detail::fold_is_enough(member, stack.weights[m], members[m])) continue;
    members[m] = maker.make(member);
    if (member == kAdviceParameters) stack.moved = std::move(maker.moved);
  }
  stack.covariance = mix(members, stack.weights, ridge);
  mirror_lower(stack.covariance);
  stack.contributions = contributions_of(members, stack.weights, stack.covariance);
  return stack;
}

}  // namespace gaussadvice

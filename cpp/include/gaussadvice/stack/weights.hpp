// The nonnegative mix of covariances with the best held-out Gaussian likelihood.
#pragma once

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/stack/score.hpp"

namespace gaussadvice {

namespace detail {

// The nonnegative minimum of the score's quadratic model, by coordinate descent from `goal`.
inline Vector best_in_model(const Score& score, Vector goal) {
  constexpr int kSweeps = 300;
  for (int sweep = 0; sweep < kSweeps; ++sweep)
    for (Index m = 0; m < goal.size(); ++m) {
      if (!(score.curvature(m, m) > 0)) continue;  // The member is zero.
      const double ascent = score.target[m] - score.curvature.row(m).dot(goal);
      goal[m] = std::max(0.0, goal[m] + ascent / score.curvature(m, m));
    }
  return goal;
}

inline Score score_folds(std::vector<FoldScorer>& folds, Index dimension, VectorIn weights,
                         const Interrupt& interrupt) {
  constexpr Index kSmallestThreaded = 40;
  const Index count = static_cast<Index>(folds.size());
  std::vector<Score> parts(folds.size());
  const auto score = [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) parts[f] = folds[f].score(weights);
  };
  parallel_ranges(count, dimension < kSmallestThreaded ? count : 1, score, interrupt);
  for (Index f = 1; f < count; ++f) parts[0].add(parts[f]);
  return parts[0];
}

}  // namespace detail

// Improves the weights in place, by Fisher scoring with a line search. Returns the loss: minus the
// log likelihood of a row, less a constant. Many `rows` call for closer weights.
inline double optimise_weights(const std::vector<Fold>& folds, Vector& weights, double ridge,
                               const Interrupt& interrupt, double rows = 1) {
  constexpr int kIterations = 30, kBacktracks = 8;
  constexpr double kNegligiblePerColumn = 3e-5, kSufficientDescent = 0.1;
  constexpr double kNegligibleShare = 0.002;  // Of d^2 / rows, the order of a sample's own error.
  constexpr double kShortestCut = 0.3, kLongestCut = 0.7;
  const Index d = folds[0].held_out.rows();
  std::vector<FoldScorer> scorers;
  scorers.reserve(folds.size());
  for (const Fold& fold : folds) scorers.emplace_back(fold, ridge);
  const auto score = [&](const Vector& at) {
    return detail::score_folds(scorers, d, at, interrupt);
  };
  const double columns = static_cast<double>(d);
  const double negligible =
      columns * std::min(kNegligiblePerColumn, kNegligibleShare * columns / rows);
  Score current = score(weights);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Vector step = detail::best_in_model(current, weights) - weights;
    const double descent = step.dot(current.target - current.curvature * weights) / 2;
    if (!(descent > 2 * negligible)) break;
    double length = 1;
    Score next = score(weights + step);
    for (int tries = 0; tries < kBacktracks; ++tries) {
      if (next.loss < current.loss - kSufficientDescent * length * descent) break;
      // The minimum of the parabola through what is known, within limits.
      const double excess = next.loss - current.loss + length * descent;
      const double cut = std::isfinite(excess) ? length * descent / (2 * excess) : 0.5;
      length *= std::clamp(cut, kShortestCut, kLongestCut);
      next = score(weights + length * step);
    }
    const double gained = current.loss - next.loss;
    if (!(gained > 0)) break;
    weights += length * step;
    current = std::move(next);
    if (gained < negligible) break;
  }
  return current.loss;
}

}  // namespace gaussadvice

// The nonnegative mix of covariances with the best held-out Gaussian likelihood.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/stack/regressions.hpp"

namespace gaussadvice {

// out = the first weights.size() members, mixed, and kept definite.
inline void mix(const std::vector<Matrix>& members, VectorIn weights, Matrix& out) {
  out.setZero(members[0].rows(), members[0].cols());
  for (Index m = 0; m < weights.size(); ++m)
    if (weights[m] > 0) out += weights[m] * members[m];
  out.diagonal().array() += kLeastVariance * out.diagonal().array();
}

// Members fitted without some rows, and those rows' second moments about the others' mean.
struct Fold {
  std::vector<Matrix> members;
  Matrix held_out;
  double share;  // Of all the rows.
};

// The loss at some weights, and its Fisher-scoring model w' curvature w / 2 - target' w.
struct Score {
  double loss = 0;
  Vector target;
  Matrix curvature;
};

// Whitened by the mix, the scoring step is least squares of the held-out moments on the members.
inline Score score_fold(const Fold& fold, VectorIn weights) {
  const Index d = fold.held_out.rows(), count = weights.size();
  Matrix mixed;
  mix(fold.members, weights, mixed);
  Cholesky cholesky(d);
  if (!cholesky.factor(mixed)) return {HUGE_VAL, Vector::Zero(count), Matrix::Zero(count, count)};
  Padded map(d, d), input(d, d), half(d, d), whitened(d, d);
  cholesky.invert_root(half);
  map.matrix() = half.matrix().transpose();

  // Column m holds member m's lower triangle, scaled so that dot products are Frobenius ones.
  Eigen::MatrixXd packed(d * (d + 1) / 2, count + 1);
  for (Index m = 0; m <= count; ++m) {
    input.matrix() = m < count ? fold.members[m] : fold.held_out;
    half.clear(), whitened.clear();
    // half is the transpose of (whitening * input); only its upper triangle is needed.
    add_product(
        input, map, false,
        [d](Index i0, Index, Index, Index j1) {
          return std::pair{Index{0}, i0 < j1 ? std::min(j1, d) : 0};
        },
        half);
    add_product(
        half, map, true,
        [d](Index, Index, Index, Index j1) { return std::pair{Index{0}, std::min(j1, d)}; },
        whitened);
    for (Index i = 0, at = 0; i < d; at += ++i) {
      packed.col(m).segment(at, i) = std::sqrt(2.0) * whitened.matrix().row(i).head(i);
      packed(at + i, m) = whitened.row(i)[i];
    }
  }
  Matrix products(count + 1, count);
  for (Index a = 0; a <= count; ++a)
    for (Index b = 0; b <= std::min(a, count - 1); ++b)
      products(a, b) = packed.col(a).dot(packed.col(b));
  mirror_lower(products.topRows(count));
  return {fold.share * (cholesky.log_determinant() + whitened.matrix().trace()) / 2,
          fold.share * products.row(count).transpose(), fold.share * products.topRows(count)};
}

// Improves the weights in place. Returns the loss: minus the log likelihood of a row, less a
// constant.
inline double optimise_weights(const std::vector<Fold>& folds, Vector& weights,
                               const Interrupt& interrupt) {
  const Index d = folds[0].held_out.rows(), count = static_cast<Index>(folds.size());
  const auto score = [&](const Vector& at) {
    std::vector<Score> parts(folds.size());
    parallel_ranges(
        count, d < 40 ? count : 1,
        [&](Index begin, Index end) {
          for (Index f = begin; f < end; ++f) parts[f] = score_fold(folds[f], at);
        },
        interrupt);
    for (Index f = 1; f < count; ++f)
      parts[0].loss += parts[f].loss, parts[0].target += parts[f].target,
          parts[0].curvature += parts[f].curvature;
    return parts[0];
  };
  const double negligible = 3e-5 * static_cast<double>(d);
  Score current = score(weights);
  for (int iteration = 0; iteration < 30; ++iteration) {
    Vector goal = weights;
    for (int sweep = 0; sweep < 300; ++sweep)
      for (Index m = 0; m < goal.size(); ++m)
        goal[m] = std::max(0.0, goal[m] + (current.target[m] - current.curvature.row(m).dot(goal)) /
                                              current.curvature(m, m));
    const Vector step = goal - weights;
    const double descent = step.dot(current.target - current.curvature * weights) / 2;
    if (!(descent > 2 * negligible)) break;
    double length = 1;
    Score next = score(goal);
    for (int tries = 0; tries < 8 && !(next.loss < current.loss - 0.1 * length * descent);
         ++tries) {
      // The minimum of the parabola through what is known, within limits.
      const double excess = next.loss - current.loss + length * descent;
      length *= std::isfinite(excess) ? std::clamp(length * descent / (2 * excess), 0.3, 0.7) : 0.5;
      next = score(weights + length * step);
    }
    if (!(next.loss < current.loss)) break;
    weights += length * step;
    if (std::exchange(current, next).loss - next.loss < negligible) break;
  }
  return current.loss;
}

}  // namespace gaussadvice

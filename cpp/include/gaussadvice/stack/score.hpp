// The held-out Gaussian likelihood of a mix of covariances, and its derivatives in the weights.
#pragma once

#include "gaussadvice/base/definite.hpp"
#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// The first weights.size() members, mixed. The diagonal is raised by the share `ridge`.
inline Matrix mix(const std::vector<Matrix>& members, VectorIn weights, double ridge) {
  Matrix mixed = Matrix::Zero(members[0].rows(), members[0].cols());
  for (Index m = 0; m < weights.size(); ++m)
    if (weights[m] > 0) mixed += weights[m] * members[m];
  mixed.diagonal() *= 1 + ridge;
  return mixed;
}

// Members fitted without some rows, and those rows' second moments about the others' mean.
struct Fold {
  std::vector<Matrix> members;
  Matrix held_out;
  double share;  // Of all the rows.
  // Wide rows are scored within a subspace. Outside it, the first member is the identity and the
  // rest are zero; these are its dimension and the trace of the held-out moments there.
  double outside_dimension = 0, outside_energy = 0;
};

// The loss at some weights, and its Fisher-scoring model w' curvature w / 2 - target' w.
// With P the mix's inverse, target[m] = tr(P M_m P H) and curvature(m, l) = tr(P M_m P M_l).
struct Score {
  double loss = 0;
  Vector target;
  Matrix curvature;

  void add(const Score& other) {
    loss += other.loss;
    target += other.target;
    curvature += other.curvature;
  }
};

namespace detail {

// Whitened by the mix, the scoring step is least squares of the held-out moments on the members.
// `map` is upper triangular, and map' mix map = I. The loss lacks the determinant.
inline Score exact_score(const Fold& fold, const Padded& map, Index count) {
  const Index d = map.rows();
  Padded input(d, d), half(d, d), whitened(d, d);
  // Column m holds member m's lower triangle, scaled so that dot products are Frobenius ones.
  Eigen::MatrixXd packed(d * (d + 1) / 2, count + 1);
  for (Index m = 0; m <= count; ++m) {
    input.matrix() = m < count ? fold.members[m] : fold.held_out;
    upper_sandwich(map, input, half, whitened);
    for (Index i = 0; i < d; ++i) {
      const Index start = i * (i + 1) / 2;
      packed.col(m).segment(start, i) = std::sqrt(2.0) * whitened.matrix().row(i).head(i);
      packed(start + i, m) = whitened.row(i)[i];
    }
  }
  Matrix products(count + 1, count);
  for (Index a = 0; a <= count; ++a)
    for (Index b = 0; b <= std::min(a, count - 1); ++b)
      products(a, b) = packed.col(a).dot(packed.col(b));
  mirror_lower(products.topRows(count));
  return {whitened.matrix().trace() / 2, products.row(count).transpose(), products.topRows(count)};
}

// The same loss and gradient for the price of two members. The curvature, which only shapes the
// steps, is estimated from a few fixed vectors of signs (Hutchinson).
inline Score probed_score(const Fold& fold, const Padded& map, VectorIn weights) {
  constexpr Index kProbes = 8;
  const Index d = map.rows(), count = weights.size();
  Padded half(d, d), residual(d, d), slope(d, d);
  upper_sandwich(map, padded(fold.held_out), half, residual);
  const double loss = residual.matrix().trace() / 2;
  residual.matrix().diagonal().array() -= 1;
  mirror_lower(residual.matrix());
  // slope = map residual map' = P (H - mix) P. In reverse order, the transposed map is upper too.
  const Padded reversed = padded(map.matrix().transpose().reverse());
  upper_sandwich(reversed, padded(residual.matrix().reverse()), half, slope);
  mirror_lower(slope.matrix());
  const Matrix gradient = slope.matrix().reverse();

  Generator fixed({});
  Padded signs(d, kProbes);
  for (Index i = 0; i < d; ++i)
    for (Index k = 0; k < kProbes; ++k) signs.row(i)[k] = fixed.below(2) ? 1 : -1;
  const Matrix probes = (map.matrix() * signs.matrix()).transpose();
  Matrix images(count, kProbes * d);
  Vector ascent(count);
  for (Index m = 0; m < count; ++m) {
    const Matrix image = probes * fold.members[m] * map.matrix();
    images.row(m) = image.reshaped().transpose();
    ascent[m] = gradient.cwiseProduct(fold.members[m]).sum();
  }
  const Matrix curvature = images * images.transpose() / kProbes;
  return {loss, ascent + curvature * weights, curvature};
}

}  // namespace detail

// The loss is minus the log likelihood of a row, less a constant, times the fold's share.
inline Score score_fold(const Fold& fold, VectorIn weights, double ridge) {
  constexpr Index kSmallestProbed = 300;
  const Index d = fold.held_out.rows(), count = weights.size();
  Cholesky cholesky(d);
  const bool lacks_base = fold.outside_dimension > 0 && !(weights[0] > 0);
  if (lacks_base || !cholesky.factor(mix(fold.members, weights, ridge)))
    return {HUGE_VAL, Vector::Zero(count), Matrix::Zero(count, count)};
  const Padded map = padded(inverse_root(cholesky).matrix().transpose());
  Score score = d < kSmallestProbed ? detail::exact_score(fold, map, count)
                                    : detail::probed_score(fold, map, weights);
  score.loss += cholesky.log_determinant() / 2;
  if (fold.outside_dimension > 0) {
    const double base = weights[0];
    score.loss += (fold.outside_dimension * std::log(base) + fold.outside_energy / base) / 2;
    score.target[0] += fold.outside_energy / square(base);
    score.curvature(0, 0) += fold.outside_dimension / square(base);
  }
  return {fold.share * score.loss, fold.share * score.target, fold.share * score.curvature};
}

// Each member's part of tr(mix^-1 mix), as shares that sum to 1.
inline Vector contributions_of(const std::vector<Matrix>& members, VectorIn weights,
                               const Matrix& mixed) {
  const Index d = mixed.rows();
  Cholesky cholesky(d);
  if (!cholesky.factor(mixed)) return weights / weights.sum();
  const Matrix precision = inverse_of(cholesky);
  Vector parts = Vector::Zero(weights.size());
  for (Index m = 0; m < weights.size(); ++m)
    if (weights[m] > 0) parts[m] = weights[m] * precision.cwiseProduct(members[m]).sum();
  parts = parts.cwiseMax(0);
  return parts / parts.sum();
}

}  // namespace gaussadvice

// The held-out Gaussian likelihood of a mix of covariances, and its derivatives in the weights.
#pragma once

#include "gaussadvice/base/definite.hpp"
#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// The first weights.size() members, mixed. The diagonal is raised by the share `ridge`.
template <class Out>
void mix_into(Out&& mixed, const std::vector<Matrix>& members, VectorIn weights, double ridge) {
  for (Index i = 0; i < mixed.rows(); ++i) {  // Row by row, so that the sum stays in the cache.
    mixed.row(i).setZero();
    for (Index m = 0; m < weights.size(); ++m)
      if (weights[m] > 0) mixed.row(i) += weights[m] * members[m].row(i);
    mixed(i, i) *= 1 + ridge;
  }
}

inline Matrix mix(const std::vector<Matrix>& members, VectorIn weights, double ridge) {
  Matrix mixed(members[0].rows(), members[0].cols());
  mix_into(mixed, members, weights, ridge);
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

// Scores one fold at any weights. Its buffers last from call to call, as fresh pages for a large
// matrix cost about as much as a product of them.
class FoldScorer {
 public:
  FoldScorer(const Fold& fold, double ridge)
      : fold_(fold),
        ridge_(ridge),
        d_(fold.held_out.rows()),
        cholesky_(d_),
        map_(d_, d_),
        input_(d_, d_),
        half_(d_, d_),
        output_(d_, d_) {}

  // The loss is minus the log likelihood of a row, less a constant, times the fold's share.
  Score score(VectorIn weights) {
    constexpr Index kSmallestProbed = 120;
    const Index count = weights.size();
    mix_into(input_.matrix(), fold_.members, weights, ridge_);
    const bool lacks_base = fold_.outside_dimension > 0 && !(weights[0] > 0);
    if (lacks_base || !cholesky_.factor(input_.matrix()))
      return {HUGE_VAL, Vector::Zero(count), Matrix::Zero(count, count)};
    half_.clear();
    cholesky_.invert_root(half_);
    map_.matrix() = half_.matrix().transpose();
    Score score = d_ < kSmallestProbed ? exact(count) : probed(weights);
    score.loss += cholesky_.log_determinant() / 2;
    if (fold_.outside_dimension > 0) {
      const double base = weights[0];
      score.loss += (fold_.outside_dimension * std::log(base) + fold_.outside_energy / base) / 2;
      score.target[0] += fold_.outside_energy / square(base);
      score.curvature(0, 0) += fold_.outside_dimension / square(base);
    }
    return {fold_.share * score.loss, fold_.share * score.target, fold_.share * score.curvature};
  }

 private:
  // Puts the lower triangle of map' matrix map in output_.
  void whiten(const Matrix& matrix) {
    input_.matrix() = matrix;
    upper_sandwich(map_, input_, half_, output_);
  }

  // Whitened by the mix, the scoring step is least squares of the held-out moments on the members.
  // The loss lacks the determinant.
  Score exact(Index count) {
    // Column m holds member m's lower triangle, scaled so that dot products are Frobenius ones.
    packed_.resize(d_ * (d_ + 1) / 2, count + 1);
    for (Index m = 0; m <= count; ++m) {
      whiten(m < count ? fold_.members[m] : fold_.held_out);
      for (Index i = 0; i < d_; ++i) {
        const Index start = i * (i + 1) / 2;
        packed_.col(m).segment(start, i) = std::sqrt(2.0) * output_.matrix().row(i).head(i);
        packed_(start + i, m) = output_.row(i)[i];
      }
    }
    Matrix products(count + 1, count);
    for (Index a = 0; a <= count; ++a)
      for (Index b = 0; b <= std::min(a, count - 1); ++b)
        products(a, b) = packed_.col(a).dot(packed_.col(b));
    mirror_lower(products.topRows(count));
    return {output_.matrix().trace() / 2, products.row(count).transpose(), products.topRows(count)};
  }

  // The same loss and gradient for the price of two members.
  Score probed(VectorIn weights) {
    const Matrix curvature = probed_curvature(weights.size());
    whiten(fold_.held_out);
    const double loss = output_.matrix().trace() / 2;
    output_.matrix().diagonal().array() -= 1;
    mirror_lower(output_.matrix());
    // map output map' = P (H - mix) P. In reverse order, the transposed map is upper too.
    input_.matrix() = output_.matrix().reverse();
    half_.matrix() = map_.matrix().transpose();
    map_.matrix() = half_.matrix().reverse();
    upper_sandwich(map_, input_, half_, output_);
    Vector ascent = Vector::Zero(weights.size());
    for (Index i = 0; i < d_; ++i) {
      auto slope = input_.matrix().row(0).head(d_ - i);  // Row i, from the diagonal on.
      slope = 2 * output_.matrix().row(d_ - 1 - i).head(d_ - i).reverse();
      slope[0] /= 2;
      for (Index m = 0; m < weights.size(); ++m)
        ascent[m] += slope.dot(fold_.members[m].row(i).tail(d_ - i));
    }
    return {loss, ascent + curvature * weights, curvature};
  }

  // The curvature only shapes the steps, so a few fixed vectors of signs do for it (Hutchinson).
  Matrix probed_curvature(Index count) const {
    constexpr Index kProbes = 8;
    Generator fixed({});
    Matrix signs(kProbes, d_), images(count, kProbes * d_);
    for (double& sign : signs.reshaped()) sign = fixed.below(2) ? 1 : -1;
    Matrix probes(kProbes, d_), image(kProbes, d_);
    for (Index i = 0; i < d_; ++i)
      probes.col(i) = signs.rightCols(d_ - i) * map_.matrix().row(i).tail(d_ - i).transpose();
    for (Index m = 0; m < count; ++m) {
      for (Index i = 0; i < d_; ++i) image.col(i) = probes * fold_.members[m].row(i).transpose();
      const Padded whitened = transposed_product(padded(image.transpose()), map_);
      images.row(m) = whitened.matrix().reshaped<Eigen::RowMajor>().transpose();
    }
    return images * images.transpose() / kProbes;
  }

  const Fold& fold_;
  double ridge_;
  Index d_;
  Cholesky cholesky_;
  Padded map_;  // Upper triangular, with map' mix map = I.
  Padded input_, half_, output_;
  Eigen::MatrixXd packed_;
};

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
